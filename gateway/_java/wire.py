"""The messages between Java and Python: trees of byte strings. Wire.java is the twin.

A node is "B", a length and that many bytes, or "L", a count and that many nodes. Lengths and counts
are 32-bit big-endian. Text is UTF-8, and a number is its decimal text.
"""

import io
import struct
from typing import Any

_HEAD = struct.Struct(">cI")


def encode(node: Any) -> bytes:
    if isinstance(node, list | tuple):
        return _HEAD.pack(b"L", len(node)) + b"".join(map(encode, node))
    if not isinstance(node, bytes):
        node = str(int(node) if isinstance(node, int) else node).encode("utf-8", "surrogateescape")
    return _HEAD.pack(b"B", len(node)) + bytes(node)


def as_bytes(leaf: str) -> bytes:
    """The bytes that `decode` made this leaf from."""
    return leaf.encode("utf-8", "surrogateescape")


def decode(message: bytes) -> Any:
    """Leaves come back as str. Surrogate escapes keep a file name that is not UTF-8."""
    stream = io.BytesIO(message)

    def read() -> Any:
        kind, size = _HEAD.unpack(stream.read(_HEAD.size))
        if kind == b"L":
            return [read() for _ in range(size)]
        return stream.read(size).decode("utf-8", "surrogateescape")

    return read()
