"""Decides which files go into a new pack, and under which names."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gateway._errors import GatewayError, StatusCode
from gateway._ops import distributions
from gateway._ops.distributions import Distribution
from gateway._ops.index import Library
from gateway._ops.packs.manifest import PackedLibrary
from gateway._pack import dependencies

_LICENSE = re.compile(r"licen[cs]e|copying|notice|copyright|third.?party", re.IGNORECASE)
_CODE = (".py", ".pyc", ".pyi", ".h", ".so")


@dataclass(frozen=True)
class Contents:
    """Lists all that goes into one new pack."""

    libraries: tuple[PackedLibrary, ...]
    files: dict[str, Path]
    """This maps each name in the pack to the file to copy."""
    unlicensed: tuple[str, ...]
    """No licence text was found for these distributions and loose files."""


def plain(name: str) -> str:
    """Makes a file name into one that the manifest allows."""
    return re.sub(r"[^A-Za-z0-9_.+-]|^\.", "_", name)[-150:] or "_"


def add(files: dict[str, Path], folder: str, path: Path) -> str:
    """Gives a file a name of its own in a folder of `files`, and returns that."""
    name, count = f"{folder}/{plain(path.name)}", 1
    while files.setdefault(name, path) != path:
        count += 1
        name = f"{folder}/{count}-{plain(path.name)}"
    return name


def _refuse_repeats(libraries: Sequence[Library]) -> None:
    first: dict[str, Library] = {}
    for library in libraries:
        for op in library.ops:
            if first.setdefault(op, library) is not library:
                raise GatewayError(
                    f"{first[op]} and {library} both define the op {op}, and only one can be "
                    "loaded. Choose the libraries with --library.",
                    StatusCode.ALREADY_EXISTS,
                )


def _linked(closures: Iterable[dict[str, str]]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for closure in closures:
        for name, path in closure.items():
            if files.setdefault(f"lib/{name}", Path(path)) != Path(path):
                raise GatewayError(
                    f"The libraries link to two different files named {name}: {path} and "
                    f"{files[f'lib/{name}']}. A process can hold only one. Link them to the same.",
                    StatusCode.FAILED_PRECONDITION,
                )
    return files


def is_license(path: Path) -> bool:
    is_named_so = _LICENSE.match(path.name) or ".dist-info/licenses/" in str(path)
    return bool(is_named_so) and path.suffix not in _CODE


def license_texts(paths: Iterable[Path]) -> list[Path]:
    return sorted(path for path in paths if is_license(path) and path.is_file())


def _add_licenses(files: dict[str, Path], owners: dict[Path, Distribution | None]) -> list[str]:
    """Adds each licence text to `files`, and returns the names of what has none."""
    lacking = []
    for owner in dict.fromkeys(owner or path for path, owner in owners.items()):
        if isinstance(owner, Distribution):
            name, texts = owner.name, license_texts(map(Path, owner.files()))
            add(files, f"licenses/{plain(name)}", owner.info / "METADATA")  # it names the licence
        else:
            name, texts = owner.name, license_texts(owner.parent.iterdir())
        for text in texts:
            add(files, f"licenses/{plain(name)}", text)
        if not texts:
            lacking.append(name)
    return lacking


def gather(libraries: Sequence[Library], licenses: Iterable[str] = ()) -> Contents:
    """Lists a pack's files. `licenses` are texts to carry besides the libraries' own."""
    _refuse_repeats(libraries)
    closures = [dependencies.closure(library.path) for library in libraries]
    files = _linked(closures)
    owners = {path: distributions.owner_of(str(path)) for path in files.values()}
    # One op library may link to another, and must then find the very file that is loaded as such.
    linked_as = {path: name for name, path in files.items()}
    packed = []
    for library, closure in zip(libraries, closures, strict=True):
        path = Path(library.path)
        owner = owners[path] = library.distribution or distributions.owner_of(library.path)
        name = linked_as.get(Path(os.path.realpath(path))) or add(files, "lib", path)
        needs = tuple(f"lib/{needed}" for needed in closure)
        packed.append(PackedLibrary(name, library.ops, needs, str(owner or path.name)))
    lacking = _add_licenses(files, owners)
    given = [add(files, "licenses/given", Path(text)) for text in licenses]
    return Contents(tuple(packed), dict(sorted(files.items())), () if given else tuple(lacking))
