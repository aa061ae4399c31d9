"""Keeps fetched files in the cache, each under a key that changes with its content.

A model gets hard links to those files. The cache may therefore drop a file at any time.

A load does not wait for a file to reach the disk. Until it has, the file's name ends in the id of
this boot, since a power cut could damage it.
"""

import contextlib
import functools
import os
import re
import shutil
import time
from pathlib import Path

from gateway._files import cache, room

LIMIT_VARIABLE = "GATEWAY_MAX_CACHED_BYTES"
MOST_BYTES = 10 << 30
OLDEST = 7 * 24 * 3600  # seconds
_WRITTEN_BACK = 60  # seconds, after which a flush finds nothing left to do
_NAME = re.compile(r"[0-9a-f]{64}(\.[0-9a-f-]{36})?")


@functools.cache
def _boot() -> str:
    return "." + Path("/proc/sys/kernel/random/boot_id").read_text().strip()


class Kept:
    """Stands for this user's part of the cache. Any number of processes may use it at once.

    It is only a cache, so a failure to read or write it is no error.
    """

    def __init__(self) -> None:
        self._limit = room.limit(LIMIT_VARIABLE, MOST_BYTES)
        self.folder: Path | None = None
        """This is None where there is no cache to write. It is private, since models are."""
        with contextlib.suppress(OSError):
            if found := cache.find():
                folder = found.make(found.folder) / f"received-{os.geteuid()}"
                folder.mkdir(mode=0o700, exist_ok=True)
                if found.trusts(folder) and os.access(folder, os.W_OK):
                    self.folder = folder

    def lend(self, key: str, size: int, into: Path) -> bool:
        """Says whether it had the file, and has linked `into` to it."""
        for path in self._paths(key):
            with contextlib.suppress(OSError):
                if size < 0 or path.stat().st_size == size:
                    into.hardlink_to(path)
                    return True
                path.unlink()
        return False

    def keep(self, key: str, file: Path) -> None:
        with contextlib.suppress(OSError):  # another process was first, or there are no hard links
            if (paths := self._paths(key)) and file.stat().st_size <= self._limit:
                paths[-1].hardlink_to(file)

    def _paths(self, key: str) -> list[Path]:
        if self.folder and _NAME.fullmatch(key):
            with contextlib.suppress(OSError):
                return [self.folder / key, self.folder / (key + _boot())]
        return []

    def trim(self, *, wanted_free: int = 0) -> None:
        """Removes what is old or past the limit, and unused files until that much is free."""
        if not self.folder:
            return
        with contextlib.suppress(OSError):
            files, now = [], time.time()
            for path in self.folder.iterdir():
                with contextlib.suppress(FileNotFoundError):
                    if _NAME.fullmatch(path.name):
                        status = path.stat()  # linking and unlinking set its ctime
                        files.append((status.st_nlink > 1, status.st_ctime, path, status))
            total = sum(status.st_size for *_, status in files)
            for is_used, last_used, path, status in sorted(files):
                is_short = wanted_free > 0 and shutil.disk_usage(self.folder).free < wanted_free
                is_spare = not is_used and (is_short or last_used < now - OLDEST)
                if is_spare or total > self._limit or path.suffix not in ("", _boot()):
                    path.unlink(missing_ok=True)
                    total -= status.st_size
                elif path.suffix and status.st_mtime < now - _WRITTEN_BACK:
                    with path.open("rb") as file:
                        os.fsync(file.fileno())
                    path.rename(path.with_suffix(""))
