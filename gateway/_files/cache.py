"""Finds the cache folder, and keeps JSON files there that several processes use.

Whoever can write to the cache can run code in this process. So what is in it is trusted only if its
owner alone can write it, and if that is this user or root, or the user has named the folder.
Cache.java has the same rules.
"""

import contextlib
import json
import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gateway._files import locks, places

FOLDER_VARIABLE = "GATEWAY_CACHE_DIR"
CURE = f"Set {FOLDER_VARIABLE} to a writable folder of your own."

_NAME = "savedmodel-gateway"
_OTHERS_WRITE = 0o022


@dataclass(frozen=True)
class Cache:
    """Stands for a cache folder, which need not exist."""

    folder: Path
    is_named: bool = False

    def trusts(self, path: Path) -> bool:
        """Judges a file or folder in it, and those between. A link counts as open to all."""
        between = (each for each in (path, *path.parents) if each.is_relative_to(self.folder))
        return all(
            not found.st_mode & _OTHERS_WRITE
            and (self.is_named or found.st_uid in (0, os.geteuid()))
            for found in map(os.lstat, between)
        )

    def make(self, folder: Path) -> Path:
        """Makes a folder in it, which others may read as far as the umask allows."""
        if folder != self.folder:
            self.make(folder.parent)
        is_own = folder.name == _own_name()
        folder.mkdir(mode=0o700 if is_own else 0o755, parents=True, exist_ok=True)
        return folder


def _own_name() -> str:
    return f"{_NAME}-{os.geteuid()}"


def own_in(shared: Path) -> Cache:
    """Returns this user's private cache inside a folder that others can write to."""
    return Cache(shared / _own_name())


def _chosen() -> tuple[Path | None, bool]:
    if places.given.cache:
        return places.given.cache, places.given.cache_is_named
    if named := os.environ.get(FOLDER_VARIABLE):
        return Path(named).absolute(), True
    import platformdirs

    try:
        return platformdirs.user_cache_path(_NAME), False
    except RuntimeError:
        return None, False


def find() -> Cache | None:
    """Returns the cache, or None where there is no home folder to speak of."""
    chosen, is_named = _chosen()
    if chosen is None or not chosen.is_absolute():
        return None
    folder = Path(os.path.realpath(chosen))
    with contextlib.suppress(OSError):
        if folder.stat().st_mode & _OTHERS_WRITE:  # as is a volume that Kubernetes makes
            return own_in(folder)
    return Cache(folder, is_named)


def runs_code(folder: Path) -> bool:
    """Says whether a library could be loaded from the folder, which a noexec mount forbids."""
    return not os.statvfs(folder).f_flag & os.ST_NOEXEC


def opener(path: str, flags: int) -> int:
    """Lets `open` make a file that others cannot write, whatever the umask."""
    return os.open(path, flags | os.O_NOFOLLOW, 0o644)


class SharedFile:
    """Keeps one JSON value in the cache folder, for any number of threads and processes.

    It is only a cache, so a file that is missing, damaged, not trusted or cannot be written is no
    error.
    """

    def __init__(self, name: str) -> None:
        self._cache = find()
        self._name = name

    @property
    def folder(self) -> str:
        return str(self._cache.folder) if self._cache else "/"

    def read(self) -> Any:
        """Returns the value, or None unless the file is exactly what `write` wrote."""
        try:
            if not (self._cache and self._cache.trusts(path := self._cache.folder / self._name)):
                return None
            checksum, _, body = path.read_bytes().partition(b"\n")
        except OSError:
            return None
        return json.loads(body) if checksum == b"%08x" % zlib.crc32(body) else None

    def write(self, content: Any) -> None:
        """Replaces the file whole, so that a reader needs no lock. Call it inside `locked`."""
        if self._cache is None:
            return
        body, path = json.dumps(content).encode(), self._cache.folder / self._name
        draft = path.with_suffix(f".{os.getpid()}")
        try:
            if self._cache.trusts(self._cache.folder):
                with open(draft, "wb", opener=opener) as file:
                    file.write(b"%08x\n%s" % (zlib.crc32(body), body))
                draft.replace(path)
        except OSError:
            with contextlib.suppress(OSError):
                draft.unlink()

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError):
                if self._cache and self._cache.trusts(self._cache.make(self._cache.folder)):
                    stack.enter_context(locks.exclusive(self._cache.folder / f".{self._name}.lock"))
            yield
