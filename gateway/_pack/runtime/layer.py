"""Writes one set of a runtime's files into a jar, with its list of contents.

Layer.java reads it. Each file is compressed apart from the jar, so that a build which merges jars
copies it, and does not compress 660 MB again.
"""

import hashlib
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from gateway._java import environment
from gateway._ops.packs import manifest
from gateway._pack import contents, jar
from gateway._pack.runtime import calls
from gateway._tf import machine

FORMAT = 1
ROOT = f"{manifest.ROOT}runtime/"

_GZIP_HEAD = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_LAST_BLOCK = b"\3\0"
_PIECE = 16 * calls.BLOCK

Content: TypeAlias = Sequence[bytes | memoryview]
"""A file is given in parts, so that a large one can be edited without a copy."""


@dataclass(frozen=True)
class Component:
    """Holds what one project adds to a runtime."""

    name: str
    version: str
    files: dict[str, Content]
    licenses: Sequence[Path]
    binaries: Sequence[Path] = ()
    """Its files of machine code were made from these."""


def _line(word: str, path: str, content: Content) -> str:
    digest, crc = hashlib.sha256(), 0
    for part in content:
        digest.update(part)
        crc = zlib.crc32(part, crc)
    return f"{word} {digest.hexdigest()} {crc:08x} {sum(map(len, content))} {path}"


def _between(content: Content, start: int, end: int) -> bytes:
    found = []
    for part in content:
        found.append(part[max(start, 0) : max(end, 0)])
        start, end = start - len(part), end - len(part)
    return b"".join(found)


def _code_in(content: Content) -> range:
    return calls.blocks_of_code(_between(content, 0, calls.BLOCK))


def _gzipped(content: Content, pool: Executor) -> Iterator[bytes]:
    """Compresses in pieces that follow on as one stream, the same on any number of threads."""
    size, code = sum(map(len, content)), _code_in(content)

    def block(at: int) -> bytes:
        found = _between(content, at, at + calls.BLOCK)
        return calls.rewritten(found, at) if at // calls.BLOCK in code else found

    def piece(start: int) -> tuple[bytes, bytes]:
        plain = b"".join(map(block, range(start, min(start + _PIECE, size), calls.BLOCK)))
        deflater = zlib.compressobj(wbits=-zlib.MAX_WBITS)
        return plain, deflater.compress(plain) + deflater.flush(zlib.Z_SYNC_FLUSH)

    yield _GZIP_HEAD
    checksum = 0
    for plain, deflated in pool.map(piece, range(0, size, _PIECE)):
        checksum = zlib.crc32(plain, checksum)
        yield deflated
    yield _LAST_BLOCK + struct.pack("<2I", checksum, size % 2**32)


class Layer:
    """Stands for the base of a runtime, for its engine, or for its tools."""

    def __init__(
        self,
        kind: str,
        glibc: tuple[int, ...],
        facts: Iterable[str],
        components: Sequence[Component],
    ) -> None:
        self.glibc = glibc
        self.components = components
        self._kind = kind
        self._files = dict(sorted(x for each in components for x in each.files.items()))
        self._licenses: dict[str, Path] = {}
        for each in components:
            folder = f"licenses/{contents.plain(each.name)}"
            for text in each.licenses:
                # TensorFlow has one of the same name in the folder of each project that it uses.
                is_alone = sum(other.name == text.name for other in each.licenses) == 1
                inner = "" if is_alone else f"/{contents.plain(text.parent.name)}"
                contents.add(self._licenses, folder + inner, text)
        lines = [
            f"build {environment.build()}",
            f"platform {machine.PLATFORM}",
            f"glibc {'.'.join(map(str, glibc))}",
            *facts,
            *(f"component {each.name} {each.version}" for each in components),
            *(_line("license", name, [text.read_bytes()]) for name, text in self._licenses.items()),
            *(_line("file", path, content) for path, content in self._files.items()),
        ]
        for path, content in self._files.items():
            if code := _code_in(content):
                lines.append(f"calls {code.start} {code.stop} {path}")
        head, rest = f"format {FORMAT}\n", "".join(f"{line}\n" for line in lines)
        digest = hashlib.sha256((head + rest).encode()).hexdigest()[:16]
        self.name = f"{kind}-{digest}"
        self.listing = f"{head}id {digest}\n{rest}".encode()

    @property
    def size(self) -> int:
        return sum(len(part) for content in self._files.values() for part in content)

    def write(self, output: zipfile.ZipFile, pool: Executor) -> None:
        folder = f"{ROOT}{self.name}/"
        jar.add(output, {f"{ROOT}{machine.PLATFORM}/{self._kind}.txt": self.listing})
        jar.add(output, {folder + name: text for name, text in self._licenses.items()})
        for path, content in self._files.items():
            entry = jar.entry(f"{folder}files/{path}.gz", zipfile.ZIP_STORED)
            with output.open(entry, "w") as file:
                file.writelines(_gzipped(content, pool))
