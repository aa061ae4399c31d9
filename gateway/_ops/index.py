"""Remembers on disk which library provides which ops, for each build of TensorFlow."""

import functools
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gateway._files import places
from gateway._files.facts import Facts
from gateway._ops import distributions, elf, probe
from gateway._ops.distributions import Distribution
from gateway._tf import wheel

_FORMAT = 2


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


@functools.cache
def _facts(subject: str) -> Facts:
    found = wheel.find()
    build = (
        places.given.runtime or str(found.framework),
        found.version,
        found.framework.stat().st_size,
    )
    name = f"{subject}-v{_FORMAT}-{zlib.crc32(ascii(build).encode()):08x}.index"
    # Most libraries are large and define no op. Their first page says how they are laid out.
    return Facts(name, sampled=4096 if subject == "links" else None)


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
    if places.given.runtime:
        return []  # its ops are in op packs
    found = distributions.installed(outside)
    listed = _facts("files").get([str(each.info / "RECORD") for each in found], _read_records)
    owners = {
        path: each
        for each, paths in zip(found, listed, strict=True)
        for path in (each.libraries() if paths is None else paths)
    }
    return [Library(x.path, x.ops, x.error, owners[x.path]) for x in op_libraries(list(owners))]
