"""Chooses a library for each missing op, and loads it, at most once and one thread at a time."""

import filecmp
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from gateway._errors import GatewayError, StatusCode
from gateway._ops import advice, distributions, elf, index
from gateway._ops.index import Library
from gateway._tf.runtime import mapped_files, runtime

if TYPE_CHECKING:
    from gateway._ops.packs.pack import Pack

_loaded: list[Library] = []


@dataclass(frozen=True)
class Needs:
    """Says who needs ops, and where they may come from besides the installed packages."""

    title: str
    folder: Path | None = None
    exported_by: str = ""
    allow_model_libraries: bool = False
    packs: Sequence["Pack"] = ()


def _is_loaded(path: str) -> bool:
    """Says whether this file, or a copy, is in the process. An `import` may have loaded it."""
    if any(library.path == path for library in _loaded):
        return True
    return any(
        os.path.isfile(other) and filecmp.cmp(path, other, shallow=False)
        for other in mapped_files()
    )


def _load(library: Library) -> None:
    if library.error:
        raise GatewayError(advice.cannot_load(library), StatusCode.FAILED_PRECONDITION)
    taken = [op for op in library.ops if runtime().has_op(op)]
    if taken or not library.ops:
        if _is_loaded(library.path):
            return
        if taken:
            raise GatewayError(
                f"{library} defines ops that another library has already registered in this "
                f"process: {', '.join(taken)}. An op cannot be replaced or unloaded. Use one of "
                "the two libraries, or separate processes.",
                StatusCode.ALREADY_EXISTS,
            )
    runtime().load_library(library.path)
    _loaded.append(library)


def loaded() -> list[Library]:
    """Returns the libraries that the gateway has loaded into this process."""
    return list(_loaded)


def existing(path: str | os.PathLike[str]) -> str:
    """Returns the absolute path of a library that the user named, or raises if there is none."""
    file = os.path.abspath(path)
    if not os.path.isfile(file):
        raise GatewayError(
            f'The op library "{file}" does not exist. Give the path of its .so file.',
            StatusCode.NOT_FOUND,
        )
    return file


def load_library(path: str | os.PathLike[str]) -> None:
    """Loads an op library for the life of the process. Loading it again, or a copy, does nothing.

    Libraries of installed packages need no such call: `load` finds them.
    """
    file = existing(path)
    with runtime().lock:
        (library,) = index.probed([file])
        if library.error:  # its cause may have been fixed since
            (library,) = index.probed([file], again=True)
        _load(library)


def providers(ops: Collection[str], libraries: Iterable[Library]) -> dict[str, Library]:
    """Maps each op that has one to the first library that registers it."""
    chosen: dict[str, Library] = {}
    for library in libraries:
        for op in library.ops:
            if op in ops:
                chosen.setdefault(op, library)
    return chosen


def _suspects(ops: Collection[str], libraries: Iterable[Library]) -> list[Library]:
    """Probes again the libraries that failed their probe and seem to hold one of the ops."""
    found = [x for x in libraries if x.error and any(elf.mentions(x.path, op) for op in ops)]
    fresh = index.probed([library.path for library in found], again=True)
    return [
        replace(new, distribution=old.distribution) for new, old in zip(fresh, found, strict=True)
    ]


def packs(named: Sequence[str | os.PathLike[str]]) -> Sequence["Pack"]:
    """Returns the op packs in the files that the user named."""
    if not named:
        return ()  # without the time that the imports take
    from gateway._ops.packs import offers

    return offers.named(named)


def _from_packs(ops: Collection[str], needs: Needs) -> tuple[list[Library], list[GatewayError]]:
    if not needs.packs:
        return [], []
    from gateway._ops.packs import offers

    return offers.libraries_for(ops, needs.packs)


def choose(missing: set[str], needs: Needs) -> dict[str, Library]:
    """Returns a library for each op, or else raises. It loads none.

    An installed package comes before a pack, because `import` may load its libraries at any time,
    and a second copy of an op breaks the process.
    """
    folder = needs.folder
    libraries = index.installed(outside=folder)
    packed, refusals = _from_packs(missing - providers(missing, libraries).keys(), needs)
    libraries += packed
    in_model = distributions.libraries_under(folder) if folder else []
    if needs.allow_model_libraries:
        libraries += index.op_libraries(in_model)
    suspects = _suspects(missing - providers(missing, libraries).keys(), libraries)
    chosen = providers(missing, libraries + suspects)
    if absent := missing - chosen.keys():
        withheld = [] if needs.allow_model_libraries else in_model
        message = advice.missing_ops(
            needs.title,
            absent,
            [library for library in suspects if library.error],
            [os.path.relpath(path, folder) for path in withheld],
            needs.exported_by,
        )
        code = refusals[0].code if refusals else StatusCode.NOT_FOUND
        raise GatewayError("\n".join([*map(str, refusals), message]), code)
    return chosen


def _refuse_rivals(ops: set[str], chosen: Mapping[str, Library], needs: Needs) -> None:
    """Raises if an op of a pack comes, or is to come, from another library with other contents."""
    from gateway._ops.packs import offers

    named = providers(ops, (each for each in _loaded if not (each.distribution or each.pack)))
    for op, (pack, packed) in offers.first_offers(ops - named.keys(), needs.packs).items():
        rival = chosen.get(op) or providers([op], _loaded).get(op)
        # The user did not choose the packs that a runtime jar brings along.
        if pack.manifest.proven_with or (rival and rival.pack == str(pack)):
            continue
        if not offers.has_copy(pack, packed, [rival.path] if rival else mapped_files()):
            rival = rival or providers([op], index.installed()).get(op)
            raise GatewayError(
                f"{needs.title} needs the op {op}, of which there are two builds that differ: "
                f"{packed.file} of the {pack}, and {rival or 'a library that is already loaded'}. "
                "A process can hold only one. Uninstall the package or leave out the pack, or use "
                "separate processes.",
                StatusCode.ALREADY_EXISTS,
            )


def provide(ops: Iterable[str], needs: Needs) -> None:
    """Registers the ops. If one has no library, it raises and has loaded none."""
    with runtime().lock:
        wanted = set(ops)
        missing = {op for op in wanted if not runtime().has_op(op)}
        chosen = choose(missing, needs) if missing else {}
        if needs.packs:
            _refuse_rivals(wanted, chosen, needs)
        for op, library in chosen.items():
            if not runtime().has_op(op):
                _load(library)
