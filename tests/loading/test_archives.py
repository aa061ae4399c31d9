"""Unpacking stays in its folder, keeps to its limits, and cleans up."""

import io
import tarfile
import tempfile
import zipfile

import pytest

import gateway
from support.models import model


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert list(folder.iterdir()) == []


def zip_of(path, entries):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return path


def files_of(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_the_unpacked_folder_lasts_as_long_as_the_model(scratch):
    with gateway.load(model("basic/archives/wrapped.tar.gz")) as loaded:
        assert len(list(scratch.iterdir())) == 1
        assert loaded(word=[])["file"].item() == b"zero\none\ntwo\n"


@pytest.mark.parametrize(
    "rename", [lambda name: "m\\7\\" + name.replace("/", "\\"), lambda name: f"./m/{name}"]
)
def test_archives_from_windows_and_macos_load(tmp_path, rename):
    entries = {rename(name): data for name, data in files_of(model("basic/counter")).items()}
    with gateway.load(zip_of(tmp_path / "m.zip", entries | {"__MACOSX/m/._x": ""})) as loaded:
        assert loaded()["count"] == 1


@pytest.mark.parametrize(
    "name", ["../../escaped", "a/../../../escaped", "..\\..\\escaped", "{}/escaped"]
)
def test_an_entry_outside_the_folder_is_refused(tmp_path, name):
    with pytest.raises(gateway.GatewayError, match="lies outside its folder"):
        gateway.load(zip_of(tmp_path / "m.zip", {name.format(tmp_path): "x"}))
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE])
def test_a_link_or_device_is_refused(tmp_path, kind):
    with tarfile.open(tmp_path / "m.tar", "w") as archive:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = kind, str(tmp_path)
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo("link/escaped"), io.BytesIO())
    with pytest.raises(gateway.GatewayError, match="a link or a device"):
        gateway.load(tmp_path / "m.tar")
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize("name", ["bare.zip", "wrapped.tar.gz"])
def test_more_than_the_limit_is_refused(monkeypatch, name):
    monkeypatch.setenv("GATEWAY_MAX_UNPACKED_BYTES", "1000")
    with pytest.raises(gateway.GatewayError, match="more than the limit of 1000 bytes"):
        gateway.load(model(f"basic/archives/{name}"))


@pytest.mark.parametrize("name", ["bare.zip", "wrapped.tar", "wrapped.tar.gz"])
def test_a_truncated_archive_is_refused(tmp_path, name):
    (tmp_path / name).write_bytes(model(f"basic/archives/{name}").read_bytes()[:2500])
    with pytest.raises(gateway.GatewayError, match=r"damaged archive|nor a whole zip or tar"):
        gateway.load(tmp_path / name)


@pytest.mark.parametrize("name", ["broken/no_assets", "broken/cut_variables", "broken/checkpoint"])
def test_a_failed_load_cleans_up(tmp_path, name):
    with pytest.raises(gateway.GatewayError, match=r"m\.zip"):
        gateway.load(zip_of(tmp_path / "m.zip", files_of(model(name))))
