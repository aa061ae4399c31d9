"""Writes the folders of the plans under trial, and the one that the user gets."""

import shutil
from pathlib import Path

from gateway._api.model import Model
from gateway._load import settings
from gateway._load.read.saved_model import SavedModel
from gateway._load.read.source import MODEL_FILES
from gateway._tune.freeze import Freezer
from gateway._tune.search import Candidate

_OF_THE_GRAPH = (*MODEL_FILES, "fingerprint.pb")


def frozen_graph(model: SavedModel, loaded: Model) -> bytes | None:
    """Freezes `model` in place, and returns its saved_model.pb, or None for nothing or too much."""
    freezer = Freezer(model)
    readers = freezer.readers()
    values = dict(zip(readers, loaded.run(readers.values()), strict=True)) if readers else {}
    numbers = {name: value for name, value in values.items() if value.dtype.kind != "O"}
    try:
        freezer.freeze(numbers)
    except OverflowError:
        return None
    return bytes(model.file.SerializeToString()) if numbers else None


def write(
    original: Path, frozen: bytes | None, plan: Candidate, folder: Path, *, link: bool
) -> Path:
    """Makes `folder`, of links to the original's files if it is only for a trial."""
    left_out = [Path(settings.FILE), *(map(Path, _OF_THE_GRAPH) if plan.frozen else ())]
    for path in sorted(original.rglob("*")):
        relative = path.relative_to(original)
        if relative in left_out:
            continue
        target = folder / relative
        target.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir() and not path.is_symlink():
            target.mkdir()
        elif link and not path.is_dir():
            target.symlink_to(path)
        elif path.is_dir():
            shutil.copytree(path, target, ignore=shutil.ignore_patterns(Path(settings.FILE).name))
        else:
            shutil.copyfile(path, target)
    if plan.frozen and frozen is not None:
        (folder / "saved_model.pb").write_bytes(frozen)
    settings.write(plan.settings, folder)
    return folder
