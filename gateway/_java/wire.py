"""Encodes the messages between Java and Python. Wire.java is the other end.

A message is a tree. Each node begins with a letter and a 32-bit big-endian size:

- "B" is a leaf of that many bytes. Text is UTF-8, a number is decimal text, and a flag is 0 or 1.
- "L" is a list of that many nodes, all of one meaning.
- "R" is a record of that many fields, each a leaf for its name and then a node.

Fields are read by name, so one side may add a field without moving the others. A field that has no
value is left out.
"""

import io
import struct
from typing import Any, TypeAlias

Record: TypeAlias = dict[str, Any]

_HEAD = struct.Struct(">cI")


def encode(node: Any) -> bytes:
    if isinstance(node, dict):
        fields = [encode(name) + encode(value) for name, value in node.items() if value is not None]
        return _HEAD.pack(b"R", len(fields)) + b"".join(fields)
    if isinstance(node, list | tuple):
        return _HEAD.pack(b"L", len(node)) + b"".join(map(encode, node))
    if not isinstance(node, bytes):
        node = as_bytes(str(int(node) if isinstance(node, int) else node))
    return _HEAD.pack(b"B", len(node)) + bytes(node)


def decode(message: bytes) -> Any:
    """Gives each leaf as a str. Surrogate escapes keep the bytes that are not UTF-8."""
    stream = io.BytesIO(message)

    def read() -> Any:
        kind, size = _HEAD.unpack(stream.read(_HEAD.size))
        if kind == b"R":
            return {read(): read() for _ in range(size)}
        if kind == b"L":
            return [read() for _ in range(size)]
        return stream.read(size).decode("utf-8", "surrogateescape")

    return read()


def as_bytes(leaf: str) -> bytes:
    """Returns the bytes that `decode` made this leaf from."""
    return leaf.encode("utf-8", "surrogateescape")


def as_flag(leaf: str) -> bool:
    return leaf == "1"
