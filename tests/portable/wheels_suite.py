"""native/portable/build makes the same wheels anywhere, and its audit refuses an unfit one."""

import shutil
import zipfile
from pathlib import Path

import pytest

from portable import parts
from support.paths import ROOT
from support.processes import run


def contents(wheel: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("processor", ["x86_64", "aarch64"])
@pytest.mark.parametrize(
    ("python", "tag", "suffix"),
    [("3.11", "cp311-cp311", "cpython-311-{}-linux-gnu"), ("3.12", "cp312-abi3", "abi3")],
)
def test_a_wheel_is_named_for_its_pythons_and_its_platform(
    processor: str, python: str, tag: str, suffix: str
) -> None:
    wheel = parts.wheel(processor, python)
    assert wheel.name.endswith(f"-{tag}-manylinux_2_28_{processor}.whl")
    assert f"gateway/_native.{suffix.format(processor)}.so" in contents(wheel)


def test_another_checkout_gives_the_same_bytes(tmp_path: Path) -> None:
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(None, listed.stdout.split("\0")):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    here, there = parts.wheel("x86_64", "3.12"), parts.wheel("x86_64", "3.12", tmp_path)
    theirs = contents(there)
    assert [name for name, data in contents(here).items() if theirs[name] != data] == []
    assert here.read_bytes() == there.read_bytes()


def faults(wheel: Path) -> str:
    python = parts.FOLDER / "build-3.12/bin/python"
    done = run(python, ROOT / "native/portable/audit.py", wheel, check=False)
    assert done.returncode == 1
    return done.stderr


def test_the_audit_refuses_a_tag_that_promises_too_much(tmp_path: Path) -> None:
    wheel = parts.wheel("x86_64", "3.12")
    renamed = Path(shutil.copy(wheel, tmp_path / wheel.name.replace("_2_28_", "_2_17_")))
    assert "auditwheel allows only the tag manylinux_2_2" in faults(renamed)


def test_the_audit_finds_what_auditwheel_overlooks(tmp_path: Path) -> None:
    source, library = tmp_path / "unfit.cc", tmp_path / "unfit.so"
    source.write_text(f'void absent(const char*); void call() {{ absent("{ROOT}/native/a.cc"); }}')
    run("c++", "-shared", "-fPIC", "-Wl,-rpath,/opt/tools", source, "-o", library)
    wheel = Path(shutil.copy(parts.wheel("x86_64", "3.12"), tmp_path))
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.write(library, "gateway/unfit.so")
    said = faults(wheel)
    assert "unfit.so holds the path of the checkout" in said
    assert "unfit.so looks for libraries in '/opt/tools'" in said
    assert "unfit.so needs _Z6absentPKc, which is undefined" in said
