"""Tells whether the files of a version have changed."""

import contextlib
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gateway._errors import GatewayError
from gateway._load.read import files

_MOST_ENTRIES = 100_000


class _File(NamedTuple):
    path: str
    size: int
    modified: int
    inode: int
    changed: int
    """The kernel sets this, so no copy can keep it."""


@dataclass(frozen=True)
class Stamp:
    """Describes a version's files, without reading them. Any change to one changes the stamp."""

    files: frozenset[_File] = frozenset()
    problem: str = ""

    def check(self) -> None:
        if self.problem:
            raise GatewayError(self.problem)

    def looks_like(self, other: "Stamp") -> bool:
        """Says whether they may differ by no more than a new owner, mode or link."""
        return {file[:3] for file in self.files} == {file[:3] for file in other.files}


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


def of(folder: Path) -> Stamp:
    found = set()
    for count, (name, status) in enumerate(_entries(folder)):
        if count == _MOST_ENTRIES:
            return Stamp(
                problem=f'"{folder}" holds over {_MOST_ENTRIES:,} files and folders, which is the '
                "most that a watch follows. Remove the files or links that the model does not need."
            )
        if not stat.S_ISDIR(status.st_mode):
            times = status.st_mtime_ns, status.st_ino, status.st_ctime_ns
            found.add(_File(name, status.st_size, *times))
    return Stamp(frozenset(found))


def digest(folder: Path, stamp: Stamp) -> int:
    """Returns a CRC of the contents. A checkpoint's index has CRCs, and stands for its data."""
    paths = (Path(file.path) for file in sorted(stamp.files))
    wanted = (path for path in paths if not path.name.startswith("variables.data-"))
    return files.crc(folder, (path for path in wanted if os.path.isfile(folder / path)))
