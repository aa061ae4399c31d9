"""Tells whether the files of a version have changed."""

import contextlib
import os
import re
import stat
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

from gateway._backends import TUNING_FILES
from gateway._errors import GatewayError
from gateway._graph import files, sizes
from gateway._load import warmup
from gateway._load.scheduling import parameters
from gateway._sources import layouts
from gateway._sources.layouts import MODEL_FILES, Location
from gateway._sources.remote import FOLDER, MOST_ENTRIES, Entry, Parts, Remote

_CHECKPOINT = re.compile(r"variables/variables(\.index|(\.data)?-\d+-of-\d+)?")
EXTRAS = frozenset({*TUNING_FILES, warmup.FILE, parameters.FILE})
"""A load reads these too, but they change only how quickly the model answers."""

LONG_QUIET = 10.0
"""The seconds for which a version must not change, if a load could miss that it is not whole."""

Contents: TypeAlias = Mapping[str, int]
"""This has a checksum of each file that a load reads. For a checkpoint's data it has the size,
since the index has CRCs of that."""


class File(NamedTuple):
    path: str
    """This is empty if the file is the whole model: an archive, or a frozen graph."""
    size: int
    modified: int
    inode: int
    changed: int
    """The kernel sets this, so no copy can keep it."""

    @classmethod
    def of(cls, path: str, entry: Entry) -> Self:
        return cls(path, entry.size, entry.modified, entry.inode, entry.changed or entry.modified)

    @property
    def is_asset(self) -> bool:
        return self.path.startswith("assets/")

    @property
    def is_data(self) -> bool:
        return self.path.startswith("variables/variables.data-")

    @property
    def is_read(self) -> bool:
        """This says that a load may read it."""
        is_checkpoint = _CHECKPOINT.fullmatch(self.path) is not None
        return is_checkpoint or self.is_asset or self.path in ("", *MODEL_FILES, *EXTRAS)


@dataclass(frozen=True)
class Stamp:
    """Describes a version's files, without reading them. Any change to one changes the stamp."""

    files: frozenset[File] = frozenset()
    problem: str = ""
    inode: int = field(default=0, compare=False)
    """This is the folder's own, which is another once a rename has replaced it."""
    may_be_cut: bool = field(default=False, compare=False)
    """This says that it has assets, and that no recorded sizes show them to be whole."""
    is_written_in_place: bool = field(default=False, compare=False)
    """This says that an asset has changed since the folder got its name."""
    inner: Parts = ()
    """The model lies there in the version, and the files' paths begin there."""
    is_piecemeal: bool = field(default=False, compare=False)
    """This says that it is in a store, where no rename can replace a whole folder."""

    @property
    def is_file(self) -> bool:
        return any(not file.path for file in self.files)

    def may_be_copying(self, wall_time: float) -> bool:
        is_fresh = any(wall_time - file.changed / 1e9 < LONG_QUIET for file in self.read)
        return self.may_be_cut and self.is_written_in_place and is_fresh

    def quiet_period(self, before: "Stamp | None") -> float:
        """Returns the least time for which it must stay as it is, now that it has changed."""
        is_growing = before is not None and before.inode == self.inode
        kept = [file in self.files for file in before.read] if before else []
        is_mixed = self.is_piecemeal and any(kept) and not all(kept)
        is_doubtful = self.may_be_cut and (is_growing or self.is_written_in_place)
        return LONG_QUIET * (is_doubtful or is_mixed)

    def check(self) -> None:
        if self.problem:
            raise GatewayError(self.problem)

    @property
    def read(self) -> list[File]:
        """Lists the files that a load may read."""
        return [file for file in self.files if file.is_read]

    @property
    def identity(self) -> Hashable:
        """This survives a rename of the folder, but neither a copy nor a change of the model."""
        return frozenset(file[:4] for file in self.read if file.path not in EXTRAS)


def _entries(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Follows links, but enters no folder twice, and none that the version lies in."""
    real = Path(os.path.realpath(folder))
    seen = set(map(str, (real, *real.parents)))
    pending = [""]
    while pending:
        parent, names = pending.pop(), []
        with contextlib.suppress(OSError):  # the load will say so, if it matters
            names = sorted(os.listdir(folder / parent))
        for name in (os.path.join(parent, name) for name in names):
            with contextlib.suppress(OSError):
                status = os.stat(path := os.path.join(folder, name))
                if stat.S_ISDIR(status.st_mode) and (inner := os.path.realpath(path)) not in seen:
                    seen.add(inner)
                    pending.append(name)
                yield name, status


def _of_remote(version: Remote, inner: Parts) -> Stamp:
    """The recorded sizes are not read here. A load compares them."""
    is_on_network, folder = bool(version.store.address), version.joinpath(*inner)
    own = FOLDER if is_on_network else version.store.describe(version.parts)
    entries = {path: entry for path, entry in folder.walk() if not entry.is_folder}
    found = frozenset(File.of(path, entry) for path, entry in entries.items())
    assets = [file for file in found if file.is_asset and not entries[file.path].is_atomic]
    may_be_cut = bool(assets) and sizes.FILE not in entries
    is_later = any(file.changed > own.changed for file in assets)
    return Stamp(found, "", own.inode, may_be_cut, is_later, inner, is_on_network)


def _of_file(file: Location) -> Stamp:
    if isinstance(file, Remote):
        return Stamp(frozenset({File.of("", file.store.describe(file.parts))}))
    return Stamp(frozenset({_file("", file.stat())}))


def _file(name: str, status: os.stat_result) -> File:
    return File(name, status.st_size, status.st_mtime_ns, status.st_ino, status.st_ctime_ns)


def of_version(version: Location) -> Stamp:
    """Stamps the model in a version's folder, or else all that is there.

    It raises OSError only if a store does not answer.
    """
    try:
        if layouts.version_number(version.name, is_folder=False) is not None:
            return _of_file(version)
        found = layouts.Found(())
        with contextlib.suppress(OSError if isinstance(version, Path) else PermissionError):
            found = layouts.Search(version, f'"{version}"').only() or found
        if found.kind == layouts.Kind.FOLDER:
            return of(version, found.steps)
        return replace(_of_file(version.joinpath(*found.steps)), inner=found.steps)
    except GatewayError as error:
        return Stamp(problem=str(error))
    except OSError as error:
        is_lasting = isinstance(error, FileNotFoundError | PermissionError)
        if layouts.is_on_network(version) and not is_lasting:
            raise
        return Stamp()  # the load will say why


def of(version: Location, inner: Parts = ()) -> Stamp:
    if isinstance(version, Remote):
        return _of_remote(version, inner)
    found, folder = set(), version.joinpath(*inner)
    for count, (name, status) in enumerate(_entries(folder)):
        if count == MOST_ENTRIES:
            return Stamp(
                problem=f'"{folder}" holds over {MOST_ENTRIES:,} files and folders, which is the '
                "most that a watch follows. Remove the files or links that the model does not need."
            )
        if not stat.S_ISDIR(status.st_mode):
            found.add(_file(name, status))
    try:
        status, link = os.stat(version), os.lstat(version)
    except OSError:
        return Stamp(frozenset(found))
    assets = [file for file in found if file.is_asset]
    recorded = sizes.recorded(folder) if assets else {}
    is_whole = not assets or (recorded and recorded.items() <= {file[:2] for file in assets})
    named = max(status.st_ctime_ns, link.st_ctime_ns)  # a rename sets this too
    is_later = any(file.changed > named for file in assets)
    return Stamp(frozenset(found), "", status.st_ino, not is_whole, is_later, inner)


def _crc(file: Location) -> int:
    if isinstance(file, Path):
        return files.crc(file, [Path()])
    from gateway._sources import received

    with received.borrowed(file) as local:
        return _crc(local)


def contents(folder: Location, wanted: Iterable[File]) -> Contents:
    """Any change to an archive counts, since reading one takes as long as a load."""
    found: dict[str, int] = {}
    for file in wanted:
        place = folder.joinpath(file.path)
        if not file.path:
            found[file.path] = hash(file)
        elif isinstance(place, Remote) or place.is_file():
            found[file.path] = file.size if file.is_data else _crc(place)
    return found
