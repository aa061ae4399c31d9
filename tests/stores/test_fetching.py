"""The cache of fetched files, and the hiding of credentials. The store is fsspec's in memory."""

import errno
import gc
import os
import shutil
import time
import uuid

import fsspec
import pytest

import gateway
from gateway._sources import kept, urls
from stores.clients import packed, scaled
from support.models import model
from support.waiting import until

MEMORY = fsspec.filesystem("memory")
MB = 1_000_000


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GATEWAY_CACHE_DIR", str(tmp_path / "cache"))
    folder = tmp_path / "cache" / f"received-{os.geteuid()}"
    yield folder
    until(lambda: not list(folder.glob(".gateway*")))
    MEMORY.store.clear()


@pytest.fixture
def stored(tmp_path):
    def put(factor, padding=0):
        url = f"memory://{uuid.uuid4()}/m"
        MEMORY.put(str(scaled(tmp_path / str(factor), factor, padding)), url, recursive=True)
        return url

    return put


def answer(url):
    with gateway.load(url) as loaded:
        return loaded(x=[1])["y"][0]


def large(cache):
    return sorted(size for path in cache.iterdir() if (size := path.stat().st_size) >= MB)


def test_the_cache_keeps_to_its_limit_and_drops_the_least_recently_used(cache, stored, monkeypatch):
    monkeypatch.setenv(kept.LIMIT_VARIABLE, str(7 * MB))
    first, second, third = stored(1, MB), stored(2, 2 * MB), stored(3, 5 * MB)
    assert [answer(url) for url in (first, second, first, third)] == [1, 2, 1, 3]
    assert large(cache) == [MB, 5 * MB]
    assert answer(stored(4, 8 * MB)) == 4
    assert large(cache) == [MB, 5 * MB]


def test_a_model_in_use_outlives_its_cached_files(cache, stored, monkeypatch, tmp_path):
    with gateway.load(stored(1, MB)) as loaded:
        monkeypatch.setenv(kept.LIMIT_VARIABLE, "0")
        assert answer(stored(2)) == 2
        assert [path for path in cache.iterdir() if path.is_file()] == []
        loaded.save(tmp_path / "saved")
    assert answer(tmp_path / "saved") == 1


def test_files_that_are_old_or_that_a_power_cut_may_have_damaged_are_removed(
    cache, stored, monkeypatch
):
    answer(url := stored(1, MB))
    for path in list(cache.iterdir()):  # the machine starts again
        path.write_bytes(bytes(path.stat().st_size))
        path.rename(path.with_suffix(f".{uuid.uuid4()}"))
    assert answer(url) == 1
    assert large(cache) == [MB]
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 3600)
    assert answer(url) == 1
    assert {path.suffix for path in cache.iterdir()} == {""}
    monkeypatch.setattr(time, "time", lambda: now + 8 * 24 * 3600)
    assert answer(stored(2, 2 * MB)) == 2
    assert large(cache) == [2 * MB]


def test_a_disk_without_room_is_cleared_and_then_refused_at_once(cache, stored, monkeypatch):
    answer(stored(1, MB))
    usage = shutil.disk_usage(cache)._replace(free=MB)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(gateway.GatewayError, match=r"It needs 2,0\d\d,\d+ bytes.*Make room") as no:
        answer(stored(2, 2 * MB))
    assert no.value.code == gateway.StatusCode.RESOURCE_EXHAUSTED
    assert list(cache.iterdir()) == []


def test_a_disk_that_fills_leaves_nothing(cache, stored, monkeypatch):
    def fill(_, __, path, **___):
        with open(path, "wb") as file:
            file.write(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    url = stored(1)
    monkeypatch.setattr(type(MEMORY), "get_file", fill)
    with pytest.raises(gateway.GatewayError, match=r"No space left on device.*Make room"):
        answer(url)
    until(lambda: list(cache.iterdir()) == [])


def test_a_file_that_changes_during_the_fetch_is_fetched_again(stored, monkeypatch):
    url, get_file, changes = stored(1), type(MEMORY).get_file, [b"2\n"]

    def racing(self, path, *arguments, **options):
        get_file(self, path, *arguments, **options)
        if path.endswith("factor.txt") and changes:
            MEMORY.pipe(path, changes.pop())

    monkeypatch.setattr(type(MEMORY), "get_file", racing)
    assert answer(url) == 2


@pytest.mark.parametrize("refusal", [PermissionError, RuntimeError])
def test_an_archive_is_read_although_it_cannot_be_listed(refusal, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise refusal

    MEMORY.pipe("memory://closed/m.tar.gz", packed(scaled(tmp_path / "m", 3)))
    monkeypatch.setattr(type(MEMORY), "ls", refuse)
    assert answer("memory://closed/m.tar.gz") == 3


def test_without_a_cache_it_fetches_into_the_temporary_folder(stored, monkeypatch):
    monkeypatch.setenv("GATEWAY_CACHE_DIR", "/proc/no cache")
    assert answer(stored(3)) == 3


@pytest.mark.parametrize("unload_first", [False, True])
def test_a_watch_keeps_a_version_that_its_store_has_lost(unload_first):
    MEMORY.put(str(model("basic/counter")), "memory://w/1", recursive=True)

    def check(candidate):
        return candidate()["count"] == 1 and candidate.version == 1

    with gateway.watch("memory://w", interval=0.01, check=check, unload_first=unload_first) as seen:
        assert seen()["count"] == 1  # although the check has counted too
        MEMORY.rm("memory://w/1", recursive=True)
        MEMORY.put(str(model("basic/counter")), "memory://w/2", recursive=True)
        until(lambda: "failed its check" in seen.status().rejected.get(2, ""))
        gc.collect()
        assert seen()["count"] == 2


@pytest.mark.parametrize(
    ("url", "wanted"),
    [
        ("s3://KEYID:ab/cd+efgh@bucket/m", "s3://bucket/m"),
        ("s3://bucket/m@2/a:b", "s3://bucket/m@2/a:b"),
        ("https://me:p@ssword@host:8443/m.zip?sig=a/b@c", "https://host:8443/m.zip"),
        ("https://token123@host/m.zip", "https://host/m.zip"),
        ("http://host:80/a@b", "http://host:80/a@b"),
        ("http://[::1]:80/a@b", "http://[::1]:80/a@b"),
        ("/local/a?b@c", "/local/a?b@c"),
    ],
)
def test_a_url_is_shown_without_its_credentials(url, wanted):
    assert urls.shown(url) == wanted
    assert urls.scrubbed(f"Cannot get {url} today", url) == f"Cannot get {wanted} today"


def test_a_secret_is_hidden_where_a_client_quotes_a_piece_of_it():
    said = 'Bad bucket "KEYID123:secret/" at https://cdn/m?Signature=other'
    hidden = 'Bad bucket "***:***/" at https://cdn/m'
    assert urls.scrubbed(said, "s3://KEYID123:secret/rest@bucket/m") == hidden
