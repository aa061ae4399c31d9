"""Defines a pack's layout and manifest. Users store packs, so every format must stay readable."""

import json
import re
from typing import Annotated

import msgspec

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


class File(msgspec.Struct, frozen=True, omit_defaults=True):
    """Says what one file of a pack must hold."""

    size: Annotated[int, msgspec.Meta(ge=0)]
    sha256: str


class PackedLibrary(msgspec.Struct, frozen=True, omit_defaults=True):
    """Describes one op library in a pack."""

    file: str
    ops: tuple[str, ...]
    needs: tuple[str, ...]
    """It links to these files of the pack, directly or not."""
    source: str


class Manifest(msgspec.Struct, frozen=True, omit_defaults=True):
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
        fields = {"format": FORMAT, **msgspec.to_builtins(self)}
        return json.dumps(fields, indent=2).encode() + b"\n"

    def __post_init__(self) -> None:
        for path in self.files:
            if not _PATH.fullmatch(path):
                raise ValueError(f"{path!r:.200} is not a file in lib/ or licenses/")
        for path in (path for each in self.libraries for path in (each.file, *each.needs)):
            if path not in self.files or not path.startswith("lib/"):
                raise ValueError(f"{path!r:.200} is not one of its files in lib/")


class NewerFormatError(ValueError):
    """Says that a later release wrote the manifest. Its argument is the format's number."""


class _Version(msgspec.Struct):
    format: int


def decode(content: bytes) -> Manifest:
    """Reads a manifest, or raises ValueError. Fields that it does not know are ignored."""
    if len(content) > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES} bytes")
    try:
        found = json.loads(content)
        if (version := msgspec.convert(found, _Version).format) != FORMAT:
            raise NewerFormatError(version)
        return msgspec.convert(found, Manifest)
    except (RecursionError, msgspec.ValidationError) as error:
        raise ValueError(str(error)) from None
