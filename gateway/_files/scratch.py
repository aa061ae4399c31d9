"""Makes temporary folders, and removes those that killed processes have left behind.

Each user of a folder shares a lock on the file "lock" in it. Scratch.java makes the same kind of
folder, and native/core/session/scratch.cc shares the lock while a model reads from one.
"""

import contextlib
import functools
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from gateway._files import locks, places

_PREFIX, _HIDDEN_PREFIX = "gateway-tmp-", ".gateway-scratch-"
_LOCK = "lock"


def _process() -> str:
    """Names this process by its id and its start time, since containers reuse ids."""
    started = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[19]
    return f"{os.getpid()}-{int(started)}-"


def _lock_of(folder: Path) -> IO[bytes]:
    """Makes it where it is missing, as it is after a kill early in making or late in removing."""
    return (folder / _LOCK).open("a+b")


def _is_in_place(lock: IO[bytes]) -> bool:
    return os.fstat(lock.fileno()).st_nlink > 0


def _remove_abandoned(parent: Path, prefix: str) -> None:
    """Skips this process's folders: Java loses its lock when the process closes that file."""
    for folder in set(parent.glob(f"{prefix}*")) - set(parent.glob(f"{prefix}{_process()}*")):
        with contextlib.suppress(OSError):
            if not folder.is_symlink() and folder.stat().st_uid == os.geteuid():
                with _lock_of(folder) as lock:
                    locks.take(lock.fileno(), locks.EXCLUSIVE, waits=False)
                    if _is_in_place(lock):
                        remove(folder)
                folder.rmdir()  # NFS keeps a folder that has an open file


_remove_abandoned_once = functools.cache(_remove_abandoned)


def parent() -> Path:
    return places.given.temporary or Path(tempfile.gettempdir())


def _locked(where: Path, prefix: str) -> tuple[Path, IO[bytes]]:
    """Tries again where another process has taken the new folder for abandoned."""
    while True:
        folder = Path(tempfile.mkdtemp(prefix=prefix + _process(), dir=where))
        with contextlib.suppress(FileNotFoundError):
            lock = _lock_of(folder)
            with contextlib.suppress(OSError):  # some file systems have no locks
                locks.take(lock.fileno(), locks.SHARED)
            if _is_in_place(lock):
                return folder, lock
            lock.close()


@contextlib.contextmanager
def held(inside: Path | None = None) -> Iterator[Path]:
    """Yields a new folder, and removes it if the block raises. Else it is the caller's.

    It lies in the temporary folder, or else is a hidden one `inside` another. It has a file named
    "lock", so what a user names must go into a folder below it.
    """
    where, prefix = (inside, _HIDDEN_PREFIX) if inside else (parent(), _PREFIX)
    (_remove_abandoned if inside else _remove_abandoned_once)(where, prefix)
    folder, lock = _locked(where, prefix)
    try:
        with lock:
            yield folder
    except BaseException:
        remove(folder)
        raise


def around(path: Path) -> Path:
    """Returns the temporary folder that a path lies in."""
    return next(each for each in path.parents if each.name.startswith((_PREFIX, _HIDDEN_PREFIX)))


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def temporary(inside: Path | None = None) -> Iterator[Path]:
    """Yields a new folder for the length of the block."""
    with held(inside) as folder:
        yield folder
    remove(folder)
