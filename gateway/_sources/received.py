"""Fetches a remote file or folder through the cache, as it was at one moment."""

import contextlib
import errno
import hashlib
import os
import shutil
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from gateway._errors import GatewayError, StatusCode
from gateway._files import scratch
from gateway._sources import transfers
from gateway._sources.kept import Kept
from gateway._sources.remote import Entry, Remote
from gateway._sources.transfers import Check, Transfer

_ROUNDS = 3
_SECOND = 1_000_000_000


@contextlib.contextmanager
def held() -> Iterator[Path]:
    """Yields a folder to fetch into, as `scratch.held` does, on the cache's file system."""
    with scratch.held(Kept().folder) as folder:
        yield folder


def _key(file: Remote, entry: Entry) -> str:
    """Returns "" if nothing would show that the file has changed."""
    if not (address := file.store.address):
        return file.store.checksum(file.parts)
    if not (entry.inode or entry.modified):
        return ""
    path = "/".join((address.rstrip("/"), *file.parts))
    return hashlib.sha256(
        ascii((path, entry.size, entry.modified, entry.inode)).encode()
    ).hexdigest()


def _await_distinct_times(entries: Collection[Entry]) -> None:
    """A file that has no ETag could change unnoticed within the second of its last change."""
    times = [each.modified for each in entries if not each.inode and not each.modified % _SECOND]
    if 0 < (left := max(times, default=0) + _SECOND - time.time_ns()) <= _SECOND:
        time.sleep(left / _SECOND)


def _make_room(kept: Kept, folder: Path, size: int) -> None:
    kept.trim(wanted_free=size)
    if (free := shutil.disk_usage(folder).free) < size:
        raise OSError(errno.ENOSPC, f'It needs {size:,} bytes, and "{folder}" has {free:,} free')


def _listed(remote: Remote, is_folder: bool) -> Mapping[str, Entry]:
    """A file lists itself, by the empty path."""
    if is_folder:
        return {path: entry for path, entry in remote.walk() if not entry.is_folder}
    if entry := remote.describe():
        return {"": entry}
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))


def fetch(remote: Remote, into: Path, *, is_folder: bool, check: Check = lambda: None) -> None:
    """Fetches a file, or a folder with all that is in it. If that changes, it fetches the changes.

    `into` lies in a temporary folder, which is of no more use after an error.
    """
    kept, files = Kept(), _listed(remote, is_folder)
    (top := into if is_folder else into.parent).mkdir(parents=True, exist_ok=True)
    here: dict[str, Entry] = {}
    for _ in range(_ROUNDS):
        missing, keys = [], {}
        for path, entry in files.items() - here.items():
            file, local = remote.joinpath(path), into / path
            local.parent.mkdir(parents=True, exist_ok=True)
            if not kept.lend(key := _key(file, entry), entry.size, local):
                missing.append(Transfer(file, entry.size, local))
                keys[path] = key
        if not missing:
            return kept.trim()
        _make_room(kept, top, sum(each.size for each in missing))
        _await_distinct_times([files[path] for path in keys])
        transfers.run(str(remote), missing, check)
        before, files = files, _listed(remote, is_folder)
        here = dict(before.items() & files.items())
        for path in before.keys() - here.keys():
            (into / path).unlink()
        for path in here.keys() & keys.keys():
            kept.keep(keys[path], into / path)
        if before == files:
            return kept.trim()
    raise GatewayError(
        f'"{remote}" kept changing while it was fetched. Load it once it is complete.',
        StatusCode.UNAVAILABLE,
    )


@contextlib.contextmanager
def borrowed(file: Remote) -> Iterator[Path]:
    """Yields a local copy for the length of the block."""
    with scratch.temporary(Kept().folder) as folder:
        fetch(file, folder / "file", is_folder=False)
        yield folder / "file"
