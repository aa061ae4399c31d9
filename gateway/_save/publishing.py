"""Makes a model's folder appear, or replace an earlier one, in one step."""

import contextlib
import ctypes
import errno
import os
import shutil
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from gateway._backends import TUNING_FILES
from gateway._errors import GatewayError, StatusCode
from gateway._files import room, scratch
from gateway._graph import files, sizes
from gateway._sources import urls
from gateway._sources.layouts import MODEL_FILES, is_model
from gateway._sources.remote import Destination, Remote
from gateway._sources.source import Place

Announce: TypeAlias = Callable[[Path | Remote], None]

EXTRA_ASSETS = "assets.extra"
_MODEL_ENTRIES = frozenset(
    {
        *MODEL_FILES,
        EXTRA_ASSETS,
        sizes.FILE,
        "assets",
        "debug",
        "fingerprint.pb",
        "keras_metadata.pb",
        "variables",
    }
)
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
_CODES: dict[int | None, StatusCode] = {
    **dict.fromkeys((errno.EACCES, errno.EPERM), StatusCode.PERMISSION_DENIED),
    **dict.fromkeys(room.FULL, StatusCode.RESOURCE_EXHAUSTED),
}


def _strays(target: Path, copied: Collection[Path] | None) -> list[str]:
    """Lists what replacing the folder would lose, other than an earlier model."""
    entries = set(os.listdir(target))
    if not is_model(target):
        return sorted(entries)
    if copied is None:
        return sorted(entries - _MODEL_ENTRIES)
    others = (path for name in entries - _MODEL_ENTRIES for path in files.under(target, name))
    found = [path for path in others if path not in copied]
    own = ("variables", "checkpoint")
    found += (p for p in files.under(target, "variables") if not p.parts[1].startswith(own))
    return sorted(map(str, found))


def _check_replaceable(target: Path | Remote, copied: Collection[Path] | None) -> None:
    if isinstance(target, Path):
        return _check_names(target, target, copied)
    if entry := target.describe():
        with scratch.temporary() as folder:
            outline = folder / "names"
            target.outline(outline) if entry.is_folder else outline.touch()
            _check_names(outline, target, copied)
    return None


def _check_names(local: Path, target: object, copied: Collection[Path] | None) -> None:
    if not local.exists():
        return
    if not local.is_dir():
        raise GatewayError(f'"{target}" is a file. Give a folder.', StatusCode.ALREADY_EXISTS)
    if others := _strays(local, copied):
        raise GatewayError(
            f'"{target}" holds what is not part of a SavedModel, and the whole folder would be '
            f"replaced: {', '.join(others[:5])}. Give a folder of the model's own.",
            StatusCode.ALREADY_EXISTS,
        )


def _flush(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _exchange(staged: Path, target: Path) -> None:
    """Swaps two folders. os.rename cannot replace a full one, and two renames leave a gap."""
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.renameat2(_AT_FDCWD, bytes(staged), _AT_FDCWD, bytes(target), _RENAME_EXCHANGE):
        raise GatewayError(
            f'"{target}" cannot be replaced in one step: {os.strerror(ctypes.get_errno())}. It is '
            "unchanged. Write to a new folder, such as the next version number.",
            StatusCode.FAILED_PRECONDITION,
        )


def copy_extra_assets(source: Path, folder: Path) -> None:
    """Carries over assets.extra, where users put warm-up requests and the like by hand.

    A tuning is left behind, since it belongs to the old graph.
    """
    if (source / EXTRA_ASSETS).is_dir():
        stale = shutil.ignore_patterns(*(Path(name).name for name in TUNING_FILES))
        shutil.copytree(source / EXTRA_ASSETS, folder / EXTRA_ASSETS, ignore=stale)


def unwritable(target: object, error: Exception, code: StatusCode) -> GatewayError:
    is_full = code == StatusCode.RESOURCE_EXHAUSTED
    cure = (
        "Make room, or give another." if is_full else "Give a folder whose parent can be written."
    )
    cause = str(error).partition("\n")[0]  # TensorFlow adds a hint about memory to a full disk
    return GatewayError(f'"{target}" cannot be written: {cause}. It is as it was. {cure}', code)


@contextlib.contextmanager
def writing(target: object, source: Path | None = None) -> Iterator[None]:
    """Blames the target for an OSError, unless a file of `source` could not be opened."""
    try:
        yield
    except OSError as error:
        code = _CODES.get(error.errno, StatusCode.UNAVAILABLE)
        is_source = source and error.filename and Path(error.filename).is_relative_to(source)
        if is_source and code != StatusCode.RESOURCE_EXHAUSTED:
            raise
        raise unwritable(target, error, code) from error


@contextlib.contextmanager
def _staged_for(
    target: Remote, copied: Collection[Path] | None, announce: Announce | None
) -> Iterator[Path]:
    assert isinstance(target.store, Destination)
    with writing(target), scratch.temporary() as workspace:
        _check_replaceable(target, copied)
        yield (folder := workspace / "model")
        sizes.record(folder)
        copy = replace(target, store=target.store.stage(folder))
        _check_replaceable(target, copied)
        if announce:
            announce(copy)
        target.store.publish()


@contextlib.contextmanager
def staged(
    path: Place,
    copied: Collection[Path] | None = None,
    announce: Announce | None = None,
) -> Iterator[Path]:
    """Yields where to write. That folder becomes `path` if the block ends without an error.

    `copied` lists the files, relative to it, that are written beyond a SavedModel's own.
    `announce` is given the finished folder, just before it is moved into place.
    """
    given = str(path) if isinstance(path, Remote) else os.fspath(path)
    if "://" in given or not given:
        raise GatewayError(
            f'"{urls.shown(given)}" is not a local folder. Write to one, and then copy it.'
        )
    if "\0" in given:
        raise GatewayError(f"{given!r} has a NUL character, which no folder's name can.")
    if isinstance(path, Remote):
        with _staged_for(path, copied, announce) as folder:
            yield folder
        return
    target = Path(os.path.realpath(path))
    with writing(target):
        _check_replaceable(target, copied)
        target.parent.mkdir(parents=True, exist_ok=True)
        # It is written beside the target, since a rename cannot leave its file system.
        with scratch.temporary(target.parent) as workspace:
            folder = workspace / "model"
            yield folder
            _check_replaceable(target, copied)
            sizes.record(folder)
            _flush(*folder.rglob("*"), folder)
            if announce:
                announce(folder)
            if is_model(target):
                shutil.copymode(target, folder)
                _exchange(folder, target)
            else:
                folder.rename(target)
            _flush(target.parent)
