"""Writes a running model as a SavedModel: a copy of its folder, with a new checkpoint."""

import contextlib
import fnmatch
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from gateway import _log, _native
from gateway._errors import GatewayError, StatusCode
from gateway._load import planner, warmup
from gateway._load.plan import Plan
from gateway._load.read import files, saved_model
from gateway._load.read.saved_model import NO_TAGS, SavedModel
from gateway._load.read.source import Source, is_model
from gateway._load.warmup import records, requests
from gateway._ops import distributions
from gateway._save import checkpoint, publishing
from gateway._tf.runtime import runtime

_COPIED_FOLDERS = ("assets", publishing.EXTRA_ASSETS, "debug")
_FINGERPRINT = Path("fingerprint.pb")  # it covers the old checkpoint, and is optional


@dataclass(frozen=True)
class Origin:
    """Says where a running model came from. A model keeps no copy of its graph or its assets."""

    name: str
    directory: str
    tags: Sequence[str]
    checksum: int

    @classmethod
    def of(cls, plan: Plan) -> Self:
        return cls(plan.name, plan.directory, plan.tags, plan.checksum)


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


def _drop_writing_records(file: Path, plan: Plan) -> None:
    """Their effect is in the state that is being saved, and each later load would add it again."""
    writers: set[str | None] = {each.key for each in plan.signatures if each.writes_state}
    if plan.default_signature >= 0 and plan.signatures[plan.default_signature].writes_state:
        writers.add(None)
    if not writers or not file.exists():
        return
    try:
        found = list(records.read(file))
        kept = [
            record
            for record in found
            if writers.isdisjoint(request.signature for request in requests.of_record(record))
        ]
        if dropped := len(found) - len(kept):
            message = f"is saved without {dropped} warm-up records, which write state."
            _log.log("INFO", f'Model "{plan.name}" {message}')
    except GatewayError as error:
        _log.log("WARNING", f'Model "{plan.name}" is saved without {warmup.FILE}. {error}')
        kept = []
    file.unlink()
    if kept:
        records.write(file, kept)


def _read(origin: Origin) -> tuple[SavedModel, Plan]:
    """Parses and repairs the model again, which gives the graph that is running."""
    source = Path(origin.directory)
    if not is_model(source) or files.checksum(source) != origin.checksum:
        raise _moved(origin)
    model = saved_model.read(Source(origin.name, source), origin.tags or NO_TAGS)
    return model, planner.make_plan(model, runtime())


def save(hold: int, version: int, origin: Origin, target: str | os.PathLike[str]) -> None:
    """Saves one version of the model that has that hold. A swap or a close does not disturb it."""
    with contextlib.closing(_native.hold_version(hold, version)) as held:
        source = Path(origin.directory)
        model, plan = _read(origin)
        names = _to_copy(source)
        with publishing.staged(target, names) as folder:
            _refuse_pattern(Path(os.path.realpath(target)), target)
            _copy(source, names, folder)
            if files.checksum(folder) != origin.checksum:
                raise _moved(origin)
            _drop_writing_records(folder / warmup.FILE, plan)
            try:
                checkpoint.write(held, model, plan, folder)
            except GatewayError as error:
                if error.code == StatusCode.RESOURCE_EXHAUSTED:
                    raise publishing.unwritable(target, error, error.code) from None
                raise GatewayError(
                    f'{model.title} cannot be saved, and "{target}" is as it was. TensorFlow says: '
                    f"{error}",
                    error.code,
                ) from None
        checkpoint.warn_of_unsaved(model, plan)
