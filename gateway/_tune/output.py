"""Writes the folders of the plans under trial, and the one that the user gets."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from gateway._backends import GRAPHS_FILE, TUNING_FILES, settings
from gateway._backends.settings import Settings
from gateway._load.tuned import checks
from gateway._load.tuned.calls import Answer, Call

_OURS = tuple(map(Path, TUNING_FILES))


def copy(original: Path, folder: Path, *, link: bool) -> Path:
    """Copies a model without its tuning. For a trial, links to its files will do."""
    for path in sorted(original.rglob("*")):
        relative = path.relative_to(original)
        if relative in _OURS:
            continue
        target = folder / relative
        target.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir() and not path.is_symlink():
            target.mkdir()
        elif link and not path.is_dir():
            target.symlink_to(path)
        elif path.is_dir():
            shutil.copytree(path, target, ignore=shutil.ignore_patterns(*(p.name for p in _OURS)))
        else:
            shutil.copyfile(path, target)
    return folder


def add_tuning(folder: Path, chosen: Settings, answered: Iterable[tuple[Call, Answer]]) -> None:
    settings.write(chosen, folder)
    if chosen.checked:
        checks.write(folder, answered)


def add_graphs(folder: Path, sources: Iterable[Path]) -> None:
    """Joins the graphs that those folders have. TFRecord files need only be put end to end."""
    for source in sources:
        with (source / GRAPHS_FILE).open("rb") as own, (folder / GRAPHS_FILE).open("ab") as joined:
            shutil.copyfileobj(own, joined)
