"""Defines where a watch finds its versions, and implements that for a local folder."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Protocol

from gateway._sources import source
from gateway._watch import stamps, unfinished
from gateway._watch.stamps import Contents, File, Stamp


class Storage(Protocol):
    """Lists and reads versions. A method may hang, so it is never called under a lock."""

    name: str
    """The name of the model."""
    label: str
    """What messages call the storage."""

    def versions(self) -> Collection[int]:
        """Raises OSError if the storage cannot be read."""

    def stamp(self, number: int) -> Stamp:
        """Describes a version's files without reading them."""

    def contents(self, number: int, files: Iterable[File]) -> Contents:
        """Reads these files, and returns their checksums."""

    def fetch(self, number: int, stamp: Stamp) -> Path:
        """Returns a local folder with the version. Raises if its files are still being written."""


class LocalFolder:
    """Is a folder whose sub-folders have numbers for names."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._folder = Path(folder).absolute()
        self._found: dict[int, Path] = {}
        self.name, self.label = self._folder.name, f'"{os.fspath(folder)}"'

    def _path(self, number: int) -> Path:
        return self._found.get(number) or self._folder / str(number)

    def versions(self) -> Collection[int]:
        self._found = source.versions(self._folder)
        return self._found.keys()

    def stamp(self, number: int) -> Stamp:
        return stamps.of(self._path(number))

    def contents(self, number: int, files: Iterable[File]) -> Contents:
        return stamps.contents(self._path(number), files)

    def fetch(self, number: int, stamp: Stamp) -> Path:
        stamp.check()
        unfinished.refuse(self._path(number), stamp)
        return self._path(number)
