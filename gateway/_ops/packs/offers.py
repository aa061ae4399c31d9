"""Offers the libraries in op packs to the resolver, unpacking those that it needs."""

import contextlib
import functools
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from gateway._errors import GatewayError, StatusCode
from gateway._files import places
from gateway._ops import index
from gateway._ops.index import Library
from gateway._ops.packs import store
from gateway._ops.packs.manifest import File, PackedLibrary
from gateway._ops.packs.pack import Pack, packs_in


def found_in(path: str | os.PathLike[str]) -> list[Pack]:
    """Returns the packs in a jar or folder, and raises if there is none."""
    if found := packs_in(path):
        return found
    raise GatewayError(
        f'"{os.path.abspath(path)}" holds no op pack. Give a jar that `gateway ops pack` wrote, or '
        "one that it was merged into.",
        StatusCode.NOT_FOUND,
    )


def named(paths: Iterable[str | os.PathLike[str]]) -> list[Pack]:
    """Returns the packs that the user asked for. Each must be sound, even if it is not needed."""
    packs = [pack for path in paths for pack in found_in(path)]
    for pack in packs:
        store.unpack(pack)
    return packs


def _unpacked(pack: Pack, ops: Collection[str]) -> list[Library]:
    wanted = [x for x in pack.manifest.libraries if any(op in ops for op in x.ops)]
    paths = store.unpack(pack, wanted)
    if places.given.runtime and pack.manifest.proven_with == places.given.runtime:
        pairs = zip(paths, wanted, strict=True)
        return [Library(path, packed.ops, "", pack=str(pack)) for path, packed in pairs]
    # They are probed like a wheel's libraries, so that a crash happens in another process.
    found = index.probed(paths)
    if any(library.error for library in found):  # its cause may have been fixed since
        found = index.probed(paths, again=True)
    return _sound(pack, wanted, found)


def check(pack: Pack) -> None:
    """Reads all of a pack's cached libraries, and tries each anew in a child process."""
    _sound(pack, pack.manifest.libraries, index.probed(store.repair(pack), again=True))


def _sound(pack: Pack, wanted: Sequence[PackedLibrary], found: list[Library]) -> list[Library]:
    for library, packed in zip(found, wanted, strict=True):
        if library.error:
            raise GatewayError(
                f"{packed.file} of the {pack} cannot be loaded: {library.error}. Build the pack "
                "again, on a system like this one and with the TensorFlow that runs here.",
                StatusCode.FAILED_PRECONDITION,
            )
    return [replace(library, pack=str(pack)) for library in found]


def first_offers(
    ops: Collection[str], packs: Iterable[Pack]
) -> dict[str, tuple[Pack, PackedLibrary]]:
    """Maps each op to the first pack that has it, and that fits this TensorFlow."""
    found: dict[str, tuple[Pack, PackedLibrary]] = {}
    for pack in packs:
        with contextlib.suppress(GatewayError):
            offered = {op: each for each in pack.manifest.libraries for op in each.ops if op in ops}
            if offered:
                pack.check_fit()
                found = {op: (pack, each) for op, each in offered.items()} | found
    return found


@functools.cache
def _is_copy(path: str, modified: int, wanted: File) -> bool:
    return os.path.getsize(path) == wanted.size and store.matches(Path(path), wanted)


def has_copy(pack: Pack, packed: PackedLibrary, paths: Iterable[str]) -> bool:
    for path in paths:
        with contextlib.suppress(OSError):
            if _is_copy(path, os.stat(path).st_mtime_ns, pack.manifest.files[packed.file]):
                return True
    return False


def libraries_for(
    ops: Collection[str], packs: Iterable[Pack]
) -> tuple[list[Library], list[GatewayError]]:
    """Unpacks the first pack that has each op, and loads nothing.

    Also returns why packs that might have served were passed over, for the caller to report if no
    other source has the ops. An application may carry packs for several TensorFlows.
    """
    left = set(ops)
    libraries: list[Library] = []
    refusals = []
    for pack in packs:
        if not left:
            break
        try:
            if not any(left.intersection(library.ops) for library in pack.manifest.libraries):
                continue
            pack.check_fit()
        except GatewayError as refusal:
            refusals.append(refusal)
            continue
        libraries += _unpacked(pack, left)
        left -= {op for library in libraries for op in library.ops}
    return libraries, refusals
