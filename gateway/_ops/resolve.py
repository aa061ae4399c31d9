"""Chooses the libraries for a model's ops, and loads each op at most once."""

import filecmp
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gateway._errors import GatewayError, StatusCode
from gateway._load.read.saved_model import SavedModel
from gateway._ops import advice, distributions, elf, index
from gateway._ops.index import Library
from gateway._tf.runtime import mapped_files, runtime

if TYPE_CHECKING:
    from gateway._ops.packs.pack import Pack

_loaded: list[Library] = []


@dataclass(frozen=True)
class Needs:
    """Who needs ops, and where they may come from besides the installed packages."""

    title: str
    folder: Path | None = None
    exported_by: str = ""
    allow_model_libraries: bool = False
    packs: Sequence["Pack"] = ()

    @staticmethod
    def of(model: SavedModel) -> "Needs":
        return Needs(model.title, model.source.folder, model.meta.meta_info_def.tensorflow_version)


def _is_loaded(path: str) -> bool:
    """Whether this file, or a copy of it, is in the process: `import` may have loaded it too."""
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
    """The libraries that the gateway has loaded into this process."""
    return list(_loaded)


def load_library(path: str | os.PathLike[str]) -> None:
    """Loads an op library for the life of the process. Loading it again, or a copy, does nothing.

    Libraries of installed packages need no such call: `load` finds them.
    """
    file = os.path.abspath(path)
    if not os.path.isfile(file):
        raise GatewayError(
            f'The op library "{file}" does not exist. Give the path of its .so file.',
            StatusCode.NOT_FOUND,
        )
    with runtime().lock:
        (library,) = index.probed([file])
        if library.error:  # its cause may have been mended since
            (library,) = index.probed([file], again=True)
        _load(library)


def providers(ops: Collection[str], libraries: Iterable[Library]) -> dict[str, Library]:
    """For each op that has one, the first library that registers it."""
    chosen: dict[str, Library] = {}
    for library in libraries:
        for op in library.ops:
            if op in ops:
                chosen.setdefault(op, library)
    return chosen


def available(model: SavedModel) -> list[Library]:
    """The installed libraries that may be loaded for the model unasked."""
    return index.installed(outside=model.source.folder)


def _suspects(ops: Collection[str], libraries: Iterable[Library]) -> list[Library]:
    """The libraries that failed their probe and seem to hold one of the ops, probed once more."""
    found = [x for x in libraries if x.error and any(elf.mentions(x.path, op) for op in ops)]
    fresh = index.probed([library.path for library in found], again=True)
    return [
        replace(new, distribution=old.distribution) for new, old in zip(fresh, found, strict=True)
    ]


def packs(
    named: Sequence[str | os.PathLike[str]], classpath: Sequence[Any] = ()
) -> Sequence["Pack"]:
    """The op packs in the files that the user named, then those that Java found."""
    if not (named or classpath):
        return ()  # without the time that the imports take
    from gateway._ops.packs import offers, pack

    return offers.named(named) + pack.on_classpath(classpath)


def _from_packs(ops: Collection[str], needs: Needs) -> tuple[list[Library], list[GatewayError]]:
    if not needs.packs:
        return [], []
    from gateway._ops.packs import offers

    return offers.libraries_for(ops, needs.packs)


def choose(missing: set[str], needs: Needs) -> dict[str, Library]:
    """A library for each op, or else it raises. It loads none.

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


def provide_ops(ops: Iterable[str], needs: Needs) -> None:
    """Registers the ops. If one has no library, it raises and has loaded none."""
    with runtime().lock:
        missing = {op for op in ops if not runtime().has_op(op)}
        if not missing:
            return
        for op, library in choose(missing, needs).items():
            if not runtime().has_op(op):
                _load(library)


def provide(
    model: SavedModel, *, allow_model_libraries: bool, packs: Sequence["Pack"] = ()
) -> None:
    """The same, for a model's ops."""
    needs = replace(Needs.of(model), allow_model_libraries=allow_model_libraries, packs=packs)
    provide_ops(model.graph.ops, needs)
