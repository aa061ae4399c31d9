"""Makes temporary folders, and removes those that killed processes have left behind.

Each user of a folder shares a lock on it, which the kernel frees when the process ends. The core
does so too, in native/core/engine/scratch.cc, for as long as a model reads from the folder.
"""

import contextlib
import fcntl
import functools
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from gateway._files import places

_PREFIX = "gateway-scratch-"


@contextlib.contextmanager
def _opened(folder: str | Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@functools.cache
def _remove_abandoned(parent: Path, prefix: str) -> None:
    for folder in parent.glob(f"{prefix}*"):
        with contextlib.suppress(OSError), _opened(folder) as descriptor:
            if os.fstat(descriptor).st_uid == os.geteuid():
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)


def parent() -> Path:
    return places.given.temporary or Path(tempfile.gettempdir())


@contextlib.contextmanager
def held(inside: Path | None = None) -> Iterator[Path]:
    """Yields a new folder, and removes it if the block raises. Else it is the caller's.

    It lies in the temporary folder, or else is a hidden one `inside` another.
    """
    where, prefix = (inside, f".{_PREFIX}") if inside else (parent(), _PREFIX)
    _remove_abandoned(where, prefix)
    with contextlib.ExitStack() as stack:
        folder = None
        # Until it is locked, another process can take it for abandoned.
        while folder is None or not folder.exists():
            folder = Path(tempfile.mkdtemp(prefix=prefix, dir=where))
            with contextlib.suppress(OSError):  # some file systems have no locks
                fcntl.flock(stack.enter_context(_opened(folder)), fcntl.LOCK_SH)
        try:
            yield folder
        except BaseException:
            remove(folder)
            raise


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def temporary(inside: Path | None = None) -> Iterator[Path]:
    """Yields a new folder for the length of the block."""
    with held(inside) as folder:
        yield folder
        remove(folder)
