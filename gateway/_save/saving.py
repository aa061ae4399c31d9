"""Writes a running model as a SavedModel: a copy of its folder, with a new checkpoint."""

import contextlib
import fnmatch
import os
import shutil
from pathlib import Path

from gateway import _native
from gateway._errors import GatewayError, StatusCode
from gateway._graph import files
from gateway._load import loader
from gateway._load.plan import Origin
from gateway._ops import distributions
from gateway._save import checkpoint, publishing, unsaved
from gateway._sources.layouts import is_model
from gateway._sources.remote import Remote
from gateway._sources.source import Place

_COPIED_FOLDERS = ("assets", publishing.EXTRA_ASSETS, "debug")
_FINGERPRINT = Path("fingerprint.pb")  # it covers the old checkpoint, and is optional


def _moved(origin: Origin) -> GatewayError:
    return GatewayError(
        f'Model "{origin.name}" cannot be saved: its graph and assets are copied from '
        f'"{origin.directory}", which has been removed or changed since the load. Put the model '
        "back there, and save again. Its state is still in memory.",
        StatusCode.FAILED_PRECONDITION,
    )


def _to_copy(source: Path) -> set[Path]:
    """Lists the model's files but for its checkpoint, with any op libraries that it brings."""
    graphs = (name for name in os.listdir(source) if name.endswith((".pb", ".pbtxt")))
    found = {path for name in (*graphs, *_COPIED_FOLDERS) for path in files.under(source, name)}
    for library in map(Path, distributions.libraries_under(source)):
        path = library.relative_to(source)
        if not any(is_model(source / parent) for parent in path.parents[:-1]):
            found.add(path)
    return found - {_FINGERPRINT}


def _copy(source: Path, names: set[Path], folder: Path) -> None:
    """Copies contents alone: the original may be read-only, and the copy is to be replaceable."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, folder / name)


def _refuse_pattern(folder: Path, target: object) -> None:
    """TensorFlow reads a checkpoint's path as a pattern, which must then match itself."""
    if "\\" in str(folder) or not fnmatch.fnmatchcase(str(folder), str(folder)):
        raise GatewayError(
            f'TensorFlow could not read variables back from "{target}", since it takes brackets '
            "and backslashes in a path for a pattern. Give a path without them."
        )


def save(
    ref: int,
    origin: Origin,
    target: Place,
    announce: publishing.Announce | None = None,
    *,
    partial: bool,
) -> None:
    """Saves the model that `ref` refers to. A swap or a close does not disturb the save.

    `announce` is given the finished folder, just before that is moved into place.
    """
    with contextlib.closing(_native.ref_to_version(ref)) as held:
        source = Path(origin.directory)
        if not (read := loader.read_again(origin)):
            raise _moved(origin)
        model, plan = read
        if not partial:
            unsaved.refuse(model, plan, _native.writes(held.id))
        names = _to_copy(source)
        with publishing.staged(target, names, announce) as folder:
            if not isinstance(target, Remote):
                _refuse_pattern(Path(os.path.realpath(target)), target)
            _copy(source, names, folder)
            if files.checksum(folder) != origin.checksum:
                raise _moved(origin)
            try:
                checkpoint.write(held, model, plan, folder)
            except GatewayError as error:
                if error.code == StatusCode.RESOURCE_EXHAUSTED:
                    raise publishing.unwritable(target, error, error.code) from None
                raise GatewayError(
                    f'{model.title} cannot be saved, and "{target}" is as it was: {error}',
                    error.code,
                ) from None
            if not partial:  # a call may have come since
                unsaved.refuse(model, plan, _native.writes(held.id))
