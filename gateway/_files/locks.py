"""Locks files. Java's FileChannel takes the same kind of lock, so each sees the other's.

A lock belongs to the open file, and the kernel frees it when the process ends.
"""

import contextlib
import fcntl
import functools
import os
import struct
from collections.abc import Iterator
from pathlib import Path

SHARED, EXCLUSIVE = fcntl.F_RDLCK, fcntl.F_WRLCK


def take(file: int, kind: int, *, byte: int | None = None, waits: bool = True) -> None:
    """Locks one byte of the file, or else all of it. Raises OSError if it cannot."""
    lock = struct.pack("hhqqi", kind, os.SEEK_SET, byte or 0, byte is not None, 0)
    fcntl.fcntl(file, fcntl.F_OFD_SETLKW if waits else fcntl.F_OFD_SETLK, lock)


@contextlib.contextmanager
def exclusive(path: Path, *, byte: int | None = None, waits: bool = True) -> Iterator[None]:
    """Makes the file if it is missing, so that other users cannot open it to block its owner."""
    file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        take(file, EXCLUSIVE, byte=byte, waits=waits)
        try:
            yield
        finally:
            take(file, fcntl.F_UNLCK, byte=byte)  # a fork may share the file
    finally:
        os.close(file)


@functools.cache
def share_until_exit(path: Path, byte: int) -> None:
    with contextlib.suppress(OSError):  # a read-only cache may lack the file
        take(os.open(path, os.O_RDONLY | os.O_NOFOLLOW), SHARED, byte=byte)
