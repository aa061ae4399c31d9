"""Remembers on disk which library provides which ops, for each build of TensorFlow."""

import functools
import os
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gateway._files import cache
from gateway._ops import distributions, elf, probe
from gateway._ops.distributions import Distribution
from gateway._tf import wheel

_FORMAT = 1


@dataclass(frozen=True)
class Library:
    """Describes one op library, as probing found it."""

    path: str
    ops: tuple[str, ...]
    error: str
    """This says why it cannot be loaded, if it cannot."""
    distribution: Distribution | None = None
    pack: str = ""
    """This names the op pack that it was unpacked from, if any."""

    def __str__(self) -> str:
        origin = self.distribution or self.pack
        return f"{self.path} ({origin})" if origin else self.path


def _stamp(path: str | Path) -> list[int] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return [found.st_size, found.st_mtime_ns, found.st_ino]


class _Facts:
    """Remembers one fact about each of many files, for as long as the file stays the same.

    Processes that start together take turns under a file lock, so only one does the work.
    """

    def __init__(self, name: str) -> None:
        self._file = cache.SharedFile(name)
        self._known: dict[str, list[Any]] = self._file.read() or {}

    def _stale(self, stamps: dict[str, Any]) -> list[str]:
        return [
            p for p, stamp in stamps.items() if p not in self._known or self._known[p][0] != stamp
        ]

    def get(
        self,
        paths: Sequence[str],
        learn: Callable[[list[str]], Sequence[Any]],
        *,
        again: bool = False,
    ) -> list[Any]:
        stamps = {path: _stamp(path) for path in paths}
        if (again and paths) or self._stale(stamps):
            with self._file.locked():
                self._known |= self._file.read() or {}  # another process may have done the work
                if stale := list(paths) if again else self._stale(stamps):
                    for path, fact in zip(stale, learn(stale), strict=True):
                        self._known[path] = [stamps[path], fact]
                    self._file.write(
                        {p: v for p, v in self._known.items() if p in stamps or os.path.exists(p)}
                    )
        return [self._known[path][1] for path in paths]


@functools.cache
def _facts(subject: str) -> _Facts:
    library = wheel.find().framework
    build = zlib.crc32(ascii((str(library), _stamp(library))).encode())
    return _Facts(f"{subject}-v{_FORMAT}-{build:08x}.index")


def _read_records(records: list[str]) -> list[list[str] | None]:
    """Lists the libraries of each. An editable install gives None, as its RECORD can be stale."""
    found = [Distribution(Path(record).parent) for record in records]
    return [None if each.is_editable() else each.libraries() for each in found]


def probed(paths: Sequence[str], *, again: bool = False) -> list[Library]:
    """Runs code from each file, in a child process, unless it has been probed before."""

    def learn(stale: list[str]) -> list[Any]:
        return [[found.ops, found.error] for found in probe.probe(stale)]

    facts = _facts("ops").get(paths, learn, again=again)
    return [
        Library(path, tuple(ops), error) for path, (ops, error) in zip(paths, facts, strict=True)
    ]


def op_libraries(paths: Sequence[str]) -> list[Library]:
    """Probes those of the files that look like op libraries."""
    likely = _facts("links").get(paths, lambda stale: list(map(elf.may_register_ops, stale)))
    found = probed([path for path, wanted in zip(paths, likely, strict=True) if wanted])
    return [library for library in found if library.ops or library.error]


def installed(outside: Path | None = None) -> list[Library]:
    """Returns the op libraries of all installed distributions, in the order of sys.path."""
    found = distributions.installed(outside)
    listed = _facts("files").get([str(each.info / "RECORD") for each in found], _read_records)
    owners = {
        path: each
        for each, paths in zip(found, listed, strict=True)
        for path in (each.libraries() if paths is None else paths)
    }
    return [Library(x.path, x.ops, x.error, owners[x.path]) for x in op_libraries(list(owners))]
