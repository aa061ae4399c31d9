"""Keeps unpacked files in the cache, in folders that are named by their content.

Store.java keeps a runtime's layers in the same place, by the same rules:

    unpacked/KIND-ID/        one set of files. ID is 16 hex digits of a SHA-256 of its listing
    unpacked/KIND-ID.part/   the same while it is written. It is renamed once it is complete
    unpacked/.lock           is locked by the one process that writes
    unpacked/.uses           has a byte for each folder, on which its users share a lock

A folder's content never changes, although a damaged file is replaced. The time of a folder says
when it was last used.
"""

import contextlib
import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

from gateway._errors import GatewayError, StatusCode
from gateway._files import cache, locks, scratch
from gateway._files.cache import Cache

_ROOT, _USES, _LOCK, _MARK, _DRAFT = "unpacked", ".uses", ".lock", ".checked", ".part"
_NAME = re.compile(r"\w+-([0-9a-f]{16})(\.part)?")
_KEPT_SECONDS = 7 * 24 * 3600

IsIntact: TypeAlias = Callable[[Cache, Path], bool]
Write: TypeAlias = Callable[[Cache, Path], None]
"""It adds to a folder each file that is missing or damaged, and forces those to the disk."""


def _byte(name: str) -> int | None:
    found = _NAME.fullmatch(name)
    return int(found[1], 16) >> 2 if found else None


def _use(folder: Path) -> None:
    locks.share_until_exit(folder.with_name(_USES), _byte(folder.name) or 0)


def _writable() -> Cache:
    """Returns the cache or, since a container often has no home to write to, a temporary one."""
    found = cache.find()
    with contextlib.suppress(OSError):
        if found and found.trusts(found.make(found.folder)):
            root = found.make(found.folder / _ROOT)
            if os.access(root, os.W_OK) and cache.runs_code(root):
                return found
    found = cache.own_in(Path(os.path.realpath(scratch.parent())))
    if not cache.runs_code(found.folder.parent):
        raise GatewayError(
            "Op packs have no folder to run from: the cache cannot be written or is mounted "
            f'noexec, and the temporary folder "{found.folder.parent}" is mounted noexec. Set '
            f"{cache.FOLDER_VARIABLE} to a writable folder that allows code to run.",
            StatusCode.FAILED_PRECONDITION,
        )
    return found


def _in_read_only_cache(name: str, is_intact: IsIntact) -> Path | None:
    with contextlib.suppress(OSError):
        if found := cache.find():
            folder = found.folder / _ROOT / name
            if not os.access(folder, os.W_OK) and cache.runs_code(folder):
                _use(folder)
                return folder if is_intact(found, folder) else None
    return None


def _remove_unused(root: Path) -> None:
    for folder in root.iterdir():
        if (byte := _byte(folder.name)) is not None:
            with (
                contextlib.suppress(OSError),
                locks.exclusive(root / _USES, byte=byte, waits=False),
            ):
                if folder.suffix == _DRAFT or folder.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    (folder / _MARK).unlink(missing_ok=True)
                    scratch.remove(folder)


def _complete(found: Cache, folder: Path, write: Write) -> None:
    """Repairs an existing folder file by file, since other processes may be running from it."""
    draft = folder.with_name(folder.name + _DRAFT)
    target = folder if folder.exists() else draft
    scratch.remove(draft)
    try:
        write(found, found.make(target))
        with open(target / _MARK, "w", opener=cache.opener) as mark:
            mark.write("durable")
        target.rename(folder)
    finally:
        scratch.remove(draft)


def provide(name: str, is_intact: IsIntact, write: Write) -> Path:
    """Returns the folder of that name, and keeps it in the cache until this process ends."""
    if ready := _in_read_only_cache(name, is_intact):
        return ready
    found = _writable()
    root = found.make(found.folder / _ROOT)
    folder = root / name
    refusal = GatewayError(
        f'Nothing is unpacked into "{root}", because it or a folder in it is a link, or another '
        f"user owns it or can write to it. Delete it. Or: {cache.CURE}",
        StatusCode.PERMISSION_DENIED,
    )
    if not found.trusts(folder if os.path.lexists(folder) else root):
        raise refusal
    os.close(cache.opener(str(root / _USES), os.O_RDONLY | os.O_CREAT))
    _use(folder)
    if not is_intact(found, folder):
        with locks.exclusive(root / _LOCK):
            if not is_intact(found, folder):  # another process may have done the work
                _remove_unused(root)
                _complete(found, folder, write)
        if not is_intact(found, folder):
            raise refusal
    os.utime(folder)
    return folder
