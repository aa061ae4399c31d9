"""Fetches remote files through the cache, which keeps each under its checksum.

A model gets hard links to those files. The cache may therefore drop a file at any time.
"""

import contextlib
import hashlib
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from gateway._errors import GatewayError, StatusCode
from gateway._files import cache, scratch
from gateway._sources.remote import Remote

MOST_UNUSED_BYTES = 10 << 30
OLDEST = 7 * 24 * 3600  # seconds
_CHECKSUM = re.compile("[0-9a-f]{64}")


def _folder() -> Path | None:
    """Returns None where there is no cache to write. It is private, since models are."""
    with contextlib.suppress(OSError):
        if found := cache.find():
            folder = found.make(found.folder) / f"received-{os.geteuid()}"
            folder.mkdir(mode=0o700, exist_ok=True)
            if found.trusts(folder) and os.access(folder, os.W_OK):
                return folder
    return None


def _trim(folder: Path) -> None:
    """Removes the files that no model uses, if they are old or past the limit."""
    unused = []
    for path in folder.iterdir():
        with contextlib.suppress(OSError):
            if _CHECKSUM.fullmatch(path.name) and (status := path.stat()).st_nlink == 1:
                unused.append((status.st_ctime, status.st_size, path))  # unlinking sets that time
    total = 0
    for last_used, size, path in sorted(unused, reverse=True):
        if (total := total + size) > MOST_UNUSED_BYTES or last_used < time.time() - OLDEST:
            path.unlink(missing_ok=True)


@contextlib.contextmanager
def held() -> Iterator[Path]:
    """Yields a folder to fetch into, as `scratch.held` does, on the cache's file system."""
    with scratch.held(_folder()) as folder:
        yield folder


def _fetch(remote: Remote, into: Path, folder: Path | None) -> None:
    checksum = remote.store.checksum(remote.parts)
    kept = folder / checksum if folder and _CHECKSUM.fullmatch(checksum) else None
    into.unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        if kept:
            return into.hardlink_to(kept)
    remote.store.copy(remote.parts, into)
    with into.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != checksum:
            raise GatewayError(
                f'"{remote}" changed while it was fetched. Load it once it is complete.',
                StatusCode.UNAVAILABLE,
            )
        os.fsync(file.fileno())  # the cache must hold no file that a power cut could shorten
    with contextlib.suppress(OSError):  # another process was first, or there are no hard links
        if kept:
            kept.hardlink_to(into)
    return None


def fetch(remote: Remote, into: Path) -> None:
    """Fetches a file, or a folder with all that is in it."""
    folder = _folder()
    if remote.store.describe(remote.parts).is_folder:
        into.mkdir(parents=True, exist_ok=True)
        for path, entry in remote.walk():
            if entry.is_folder:
                (into / path).mkdir(exist_ok=True)
            elif entry.is_file:
                _fetch(remote / path, into / path, folder)
    else:
        into.parent.mkdir(parents=True, exist_ok=True)
        _fetch(remote, into, folder)
    if folder:
        _trim(folder)
