"""Tells whether the files of a version have changed."""

import contextlib
import os
import re
import stat
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeAlias

from gateway._backends import TUNING_FILES
from gateway._errors import GatewayError
from gateway._graph import files, sizes
from gateway._load import warmup
from gateway._load.scheduling import parameters
from gateway._sources.remote import MOST_ENTRIES, Remote
from gateway._sources.source import MODEL_FILES

_CHECKPOINT = re.compile(r"variables/variables(\.index|(\.data)?-\d+-of-\d+)?")
EXTRAS = frozenset({*TUNING_FILES, warmup.FILE, parameters.FILE})
"""A load reads these too, but they change only how quickly the model answers."""

Contents: TypeAlias = Mapping[str, int]
"""This has a checksum of each file that a load reads. For a checkpoint's data it has the size,
since the index has CRCs of that."""


class File(NamedTuple):
    path: str
    size: int
    modified: int
    inode: int
    changed: int
    """The kernel sets this, so no copy can keep it."""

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
        return is_checkpoint or self.is_asset or self.path in MODEL_FILES or self.path in EXTRAS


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


def _of_remote(folder: Remote) -> Stamp:
    """The recorded sizes are not read here. A fetch compares them."""
    try:
        own = folder.store.describe(folder.parts)
        found = frozenset(
            File(path, entry.size, entry.modified, entry.inode, entry.changed or entry.modified)
            for path, entry in folder.walk()
            if not entry.is_folder
        )
    except OSError:
        return Stamp()
    except GatewayError as error:
        return Stamp(problem=str(error))
    assets = [file for file in found if file.is_asset]
    may_be_cut = bool(assets) and all(file.path != sizes.FILE for file in found)
    is_later = any(file.changed > own.changed for file in assets)
    return Stamp(found, "", own.inode, may_be_cut, is_later)


def of(folder: Path | Remote) -> Stamp:
    if isinstance(folder, Remote):
        return _of_remote(folder)
    found = set()
    for count, (name, status) in enumerate(_entries(folder)):
        if count == MOST_ENTRIES:
            return Stamp(
                problem=f'"{folder}" holds over {MOST_ENTRIES:,} files and folders, which is the '
                "most that a watch follows. Remove the files or links that the model does not need."
            )
        if not stat.S_ISDIR(status.st_mode):
            times = status.st_mtime_ns, status.st_ino, status.st_ctime_ns
            found.add(File(name, status.st_size, *times))
    try:
        status, link = os.stat(folder), os.lstat(folder)
    except OSError:
        return Stamp(frozenset(found))
    assets = [file for file in found if file.is_asset]
    recorded = sizes.recorded(folder) if assets else {}
    is_whole = not assets or (recorded and recorded.items() <= {file[:2] for file in assets})
    named = max(status.st_ctime_ns, link.st_ctime_ns)  # a rename sets this too
    is_later = any(file.changed > named for file in assets)
    return Stamp(frozenset(found), "", status.st_ino, not is_whole, is_later)


def contents(folder: Path, wanted: Iterable[File]) -> Contents:
    def summary(file: File) -> int:
        return file.size if file.is_data else files.crc(folder, [Path(file.path)])

    return {file.path: summary(file) for file in wanted if (folder / file.path).is_file()}
