"""Remembers what has been learnt about files, in a way that survives copying them into an image."""

import os
import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from gateway._files import cache

_SECOND = 10**9
_CHUNK = 1 << 20
_REAL_TIMES = 631_152_000 * _SECOND
"""Reproducible builds give all files one time before this, in 1990, which then tells nothing."""


def _stamp(path: str) -> list[int] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return [found.st_size, found.st_mtime_ns, found.st_ino * (found.st_mtime_ns < _REAL_TIMES)]


def _is_unchanged(then: list[int] | None, now: list[int] | None) -> bool:
    """An image keeps no inodes, and only the whole seconds of times."""
    return then == now or (then is not None and now == [then[0], then[1] // _SECOND * _SECOND, 0])


class Facts:
    """Remembers one fact about each of many files, for as long as the file stays the same.

    A file whose time has changed is compared by checksum: of its first `sampled` bytes, or of all.
    Processes that start together take turns under a file lock, so only one does the work.
    """

    def __init__(self, name: str, sampled: int | None = None) -> None:
        self._file = cache.SharedFile(name)
        self._sampled = sampled
        self._known: dict[str, list[Any]] = self._read()
        """For each path, this has its stamp, its checksum and the fact."""

    def _read(self) -> dict[str, list[Any]]:
        stored = self._file.read() or {}
        return {os.path.join(self._file.folder, path): known for path, known in stored.items()}

    def _write(self, paths: Iterable[str]) -> None:
        """Names a file inside the cache from there, since an image may have it at another path."""
        inside = os.path.join(self._file.folder, "")
        self._file.write({path.removeprefix(inside): self._known[path] for path in paths})

    def _checksum(self, path: str) -> int | None:
        try:
            with open(path, "rb") as file:
                found = zlib.crc32(file.read(self._sampled or 0))
                while self._sampled is None and (chunk := file.read(_CHUNK)):
                    found = zlib.crc32(chunk, found)
                return found
        except OSError:
            return None

    def _doubtful(self, stamps: dict[str, Any]) -> list[str]:
        return [
            path
            for path, stamp in stamps.items()
            if path not in self._known or not _is_unchanged(self._known[path][0], stamp)
        ]

    def _renew(
        self, stamps: dict[str, Any], learn: Callable[[list[str]], Sequence[Any]], again: bool
    ) -> None:
        stale = {}
        for path, stamp in stamps.items():
            then, checksum, fact = self._known.get(path, (None, None, None))
            now = self._checksum(path)
            if not again and then and stamp and (then[0], checksum) == (stamp[0], now):
                self._known[path] = [stamp, now, fact]
            else:
                stale[path] = now
        if stale:
            for (path, checksum), fact in zip(stale.items(), learn(list(stale)), strict=True):
                self._known[path] = [stamps[path], checksum, fact]

    def get(
        self,
        paths: Sequence[str],
        learn: Callable[[list[str]], Sequence[Any]],
        *,
        again: bool = False,
    ) -> list[Any]:
        stamps = {path: _stamp(path) for path in paths}
        if (again and paths) or self._doubtful(stamps):
            with self._file.locked():
                self._known |= self._read()  # another process may have done the work
                if doubtful := list(paths) if again else self._doubtful(stamps):
                    self._renew({path: stamps[path] for path in doubtful}, learn, again)
                    self._write(p for p in self._known if p in stamps or os.path.exists(p))
        return [self._known[path][2] for path in paths]
