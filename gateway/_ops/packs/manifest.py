"""Defines a pack's layout and manifest. Users store packs, so every format must stay readable."""

import json
import re
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

FORMAT = 1
MAX_BYTES = 16 << 20

# Each pack has a folder of its own, and the marker is the same in all, so that jars can be merged
# without a rule for it. OpPacks.java has these names too.
ROOT = "META-INF/savedmodel-gateway/"
MARKER = f"{ROOT}op-packs"
FILE_NAME = "manifest.json"

NAME = r"[A-Za-z0-9_+-][A-Za-z0-9_.+-]{0,199}"
"""This matches one part of a path that stays in its folder and means nothing to the linker."""
_PATH = re.compile(rf"lib/{NAME}|licenses/{NAME}/{NAME}")

_T = TypeVar("_T")


@dataclass(frozen=True)
class File:
    """Says what one file of a pack must hold."""

    size: int
    sha256: str


@dataclass(frozen=True)
class PackedLibrary:
    """Describes one op library in a pack."""

    file: str
    ops: tuple[str, ...]
    needs: tuple[str, ...]
    """It links to these files of the pack, directly or not."""
    source: str


@dataclass(frozen=True)
class Manifest:
    """Lists what a pack holds, and what it was built for."""

    name: str
    """These are its Maven coordinates."""
    tensorflow: str
    platform: str
    libraries: tuple[PackedLibrary, ...]
    files: dict[str, File]
    proven_with: str = ""
    """This names a runtime in which its libraries have loaded, and so need no trial."""

    def encode(self) -> bytes:
        fields = {name: value for name, value in asdict(self).items() if value != ""}
        return json.dumps({"format": FORMAT, **fields}, indent=2).encode() + b"\n"


class NewerFormatError(ValueError):
    """Says that a later release wrote the manifest. Its argument is the format's number."""


def _typed(value: Any, kind: type[_T]) -> _T:
    if type(value) is not kind:
        raise ValueError(f"{value!r:.40} is not of type {kind.__name__}")
    return value


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(_typed(item, str) for item in _typed(value, list))


def _file(path: str, entry: Any) -> File:
    if not _PATH.fullmatch(path):
        raise ValueError(f"{path!r:.200} is not a file in lib/ or licenses/")
    if _typed(entry["size"], int) < 0:
        raise ValueError(f"{path} has a negative size")
    return File(entry["size"], _typed(entry["sha256"], str))


def _library(entry: Any, files: dict[str, File]) -> PackedLibrary:
    library = PackedLibrary(
        _typed(entry["file"], str),
        _texts(entry["ops"]),
        _texts(entry["needs"]),
        _typed(entry["source"], str),
    )
    for path in (library.file, *library.needs):
        if path not in files or not path.startswith("lib/"):
            raise ValueError(f"{path!r:.200} is not one of its files in lib/")
    return library


def decode(content: bytes) -> Manifest:
    """Reads a manifest, or raises ValueError. Fields that it does not know are ignored."""
    if len(content) > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES} bytes")
    try:
        found = json.loads(content)
        if _typed(found["format"], int) != FORMAT:
            raise NewerFormatError(found["format"])
        files = {path: _file(path, entry) for path, entry in _typed(found["files"], dict).items()}
        return Manifest(
            _typed(found["name"], str),
            _typed(found["tensorflow"], str),
            _typed(found["platform"], str),
            tuple(_library(entry, files) for entry in _typed(found["libraries"], list)),
            files,
            _typed(found.get("proven_with", ""), str),
        )
    except KeyError as error:
        raise ValueError(f"it lacks the field {error}") from None
    except (TypeError, RecursionError) as error:
        raise ValueError(str(error)) from None
