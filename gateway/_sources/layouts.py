"""Finds the one model in a folder, local or remote, from the names in it."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path
from typing import TypeAlias

from gateway._errors import GatewayError, StatusCode
from gateway._sources import graph_files
from gateway._sources.remote import Parts, Remote

Location: TypeAlias = Path | Remote
Names: TypeAlias = Mapping[str, bool]
"""This lists a folder. A value is true for a sub-folder."""

MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")
MOST_FOLDERS = 1000
_DEEPEST = 64
_MOST_LISTED = 10

_ARCHIVE = r"\.(?:zip|tar|tgz|tar\.(?:gz|bz2|xz))"
_VERSION = re.compile(rf"([0-9]{{1,40}})({_ARCHIVE})?", re.IGNORECASE)
_MODEL_ARCHIVE = re.compile(rf"(saved_?)?model{_ARCHIVE}", re.IGNORECASE)
_OWN_FOLDERS = frozenset({"assets", "assets.extra", "debug", "variables"})
_NO_GRAPHS = ("fingerprint.pb", "keras_metadata.pb")
# MLflow writes its MLmodel in YAML's block style. Each flavor of it has one of these two keys.
_MLFLOW_FOLDER = re.compile(
    r"^( +)(?:tensorflow|keras): *\n(?:\1 .*\n)*?\1 +(?:saved_model_dir|data): *['\"]?"
    r"(?!null$)([^'\"\n]+)",
    re.MULTILINE,
)


class Kind(IntEnum):
    """Says what a candidate is. One of a later kind counts only where there is no earlier kind."""

    FOLDER = 0
    ARCHIVE = 1
    BINARY_GRAPH = 2
    TEXT_GRAPH = 3


@dataclass(frozen=True)
class Found:
    """Says where a model lies, below the folder that was searched."""

    steps: Parts
    kind: Kind = Kind.FOLDER
    versions: Parts | None = None
    """The model is a version in this folder."""
    version: int | None = None
    older: int | None = None
    """This is the next version down, which may or may not hold a model."""


def version_number(name: str, *, is_folder: bool) -> int | None:
    """Reads a folder's name as TensorFlow Serving does, and an archive's by the same rule."""
    found = _VERSION.fullmatch(name)
    is_version = found and is_folder == (found[2] is None) and int(found[1]) < 2**63
    return int(found[1]) if found and is_version else None


def versions(names: Names) -> dict[int, str]:
    """A folder wins over an archive of the same number."""
    return {
        number: name
        for is_folder, name in sorted(zip(names.values(), names, strict=True))
        if (number := version_number(name, is_folder=is_folder)) is not None
    }


def is_model(folder: Path) -> bool:
    return any((folder / name).is_file() for name in MODEL_FILES)


def is_on_network(place: Location) -> bool:
    return isinstance(place, Remote) and bool(place.store.address)


def names_in(folder: Location) -> Names:
    if isinstance(folder, Remote):
        return folder.names()
    found = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            try:
                if entry.is_dir() or entry.is_file():
                    found[entry.name] = entry.is_dir()
            except OSError:  # one link that cannot be followed must not hide the other versions
                found[entry.name] = True
    return found


def _mlflow_folder(file: Location) -> Parts:
    from gateway._sources import received

    reading = received.borrowed(file) if isinstance(file, Remote) else contextlib.nullcontext(file)
    with reading as local, local.open(encoding="utf-8-sig", errors="replace") as text:
        found = _MLFLOW_FOLDER.search(text.read(1 << 20))
    return tuple(re.findall(r"[^/\\]+", found[2].strip())) if found else ()


def _searchable(names: Names) -> list[str]:
    """Leaves out what tools hide, unless the folder holds nothing else."""
    unwanted = ("__MACOSX", ".gateway-scratch-")
    folders = [name for name in sorted(names) if names[name] and not name.startswith(unwanted)]
    shown = [name for name in folders if not name.startswith(".")]
    return folders if len(names) == 1 else shown


class Search:
    """Stands for one search below a root. `check` raises to end it.

    `listed` is the root's listing, if the caller already has it.
    """

    def __init__(
        self,
        root: Location,
        shown: str,
        check: Callable[[], None] = lambda: None,
        listed: Names | None = None,
    ) -> None:
        self._root, self._shown, self._check = root, shown, check
        self._entered: set[str] = set()
        self.seen: dict[Parts, Names] = {} if listed is None else {(): listed}
        """This has each folder that was listed."""

    def _list(self, steps: Parts) -> Names:
        self._check()
        if steps in self.seen:
            return self.seen[steps]
        if len(self.seen) == MOST_FOLDERS:
            raise GatewayError(
                f"{self._shown} is no model itself, and holds over {MOST_FOLDERS:,} folders, which "
                "is the most that is searched. Give the folder that holds saved_model.pb.",
                StatusCode.NOT_FOUND,
            )
        try:
            self.seen[steps] = names_in(self._root.joinpath(*steps))
        except (FileNotFoundError, NotADirectoryError):
            if not steps:
                raise
            self.seen[steps] = {}
        return self.seen[steps]

    def _newest(self, steps: Parts, names: Names, wanted: int | None) -> list[Found]:
        numbered = versions(names)
        for number in sorted(numbered, key=lambda each: (each == wanted, each), reverse=True):
            inner = (*steps, name := numbered[number])
            if found := self._below(inner, None) if names[name] else [Found(inner, Kind.ARCHIVE)]:
                older = max((each for each in numbered if each < number), default=None)
                return [
                    replace(each, versions=steps, version=number, older=older) for each in found
                ]
        return []

    def _files(self, steps: Parts, names: Names) -> Iterator[Found]:
        """Yields archives and frozen graphs. In a store, any .pb file counts as a graph, unread."""
        # The text graphs beside a checkpoint are for training, and have no weights.
        suffixes = (".pb",) if "checkpoint" in names else (".pb", ".pbtxt")
        for name in (name for name in sorted(names) if not names[name] and name[0] != "."):
            if _MODEL_ARCHIVE.fullmatch(name):
                yield Found((*steps, name), Kind.ARCHIVE)
            elif name.endswith(suffixes) and name not in _NO_GRAPHS:
                file, is_binary = self._root.joinpath(*steps, name), name.endswith(".pb")
                if graph_files.is_graph(file) if isinstance(file, Path) else is_binary:
                    yield Found((*steps, name), Kind.BINARY_GRAPH if is_binary else Kind.TEXT_GRAPH)

    def _below(self, steps: Parts, wanted: int | None) -> list[Found]:
        folder = self._root.joinpath(*steps)
        if isinstance(folder, Path):
            if (real := os.path.realpath(folder)) in self._entered:
                return []  # a link has led here again
            self._entered.add(real)
            if is_model(folder):
                return [Found(steps)]
        names = self._list(steps) if len(steps) <= _DEEPEST else {}
        if any(names.get(name) is False for name in MODEL_FILES):
            return [Found(steps)]
        named = _mlflow_folder(folder.joinpath("MLmodel")) if names.get("MLmodel") is False else ()
        if ".." in named:
            return []
        if named:
            for count in range(1, len(named)):  # a store knows only what it has listed
                self._list((*steps, *named[:count]))
            return self._below((*steps, *named), wanted)
        if found := self._newest(steps, names, wanted):
            return found
        if _OWN_FOLDERS.isdisjoint(steps) and not names.get("variables"):
            found += self._files(steps, names)
        for name in _searchable(names):
            if version_number(name, is_folder=True) is None:
                with contextlib.suppress(PermissionError):
                    found += self._below((*steps, name), wanted)
        best = min((each.kind for each in found), default=None)
        return [each for each in found if each.kind == best]

    def only(self, version: int | None = None) -> Found | None:
        """Takes that version if it is there, and else the newest. Raises if there are several."""
        found = self._below((), version)
        if len(found) <= 1:
            return found[0] if found else None
        is_one_set = len({each.versions for each in found}) == 1
        paths = [
            "/".join(each.steps if is_one_set or each.versions is None else each.versions)
            for each in found
        ]
        paths = list(dict.fromkeys(paths))
        more = f", and {len(paths) - _MOST_LISTED} more" * (len(paths) > _MOST_LISTED)
        raise GatewayError(
            f"{self._shown} holds several models. Give one of these paths in it: "
            f"{', '.join(paths[:_MOST_LISTED])}{more}.",
            StatusCode.NOT_FOUND,
        )

    def required(self, version: int | None = None) -> Found:
        """Is like `only`, but raises if there is none, and says what the folder has instead."""
        if found := self.only(version):
            return found
        from gateway._sources import mistakes

        raise GatewayError(f"{self._shown} {mistakes.of_folder(self.seen)}", StatusCode.NOT_FOUND)
