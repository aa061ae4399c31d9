"""Finds the arguments that a StableHLO module returns unchanged, by reading its MLIR bytecode.

It reads only which values each function's ops take and give. The format is described at
https://mlir.llvm.org/docs/BytecodeFormat/, and StableHLO has written its version 6 since 2023.
"""

import functools
import io
from collections.abc import Iterator
from typing import NamedTuple

_MAGIC, _VERSION = b"ML\xefR", 6
_STRINGS, _DIALECTS, _IR, _PROPERTIES = 0, 1, 4, 8
_ATTRIBUTES, _RESULTS, _OPERANDS, _SUCCESSORS, _REGIONS, _USE_ORDERS, _HAS_PROPERTIES = (
    1 << bit for bit in range(7)
)
_NAME_OF_FUNCTION = 3  # its place among the properties of a func_v1


class _Stream(io.BytesIO):
    """Reads the format's numbers, whose first byte says by its lowest set bit how many follow."""

    def byte(self) -> int:
        return self.read(1)[0]

    def number(self) -> int:
        if (first := self.byte()) == 0:
            return int.from_bytes(self.read(8), "little")
        size = (first & -first).bit_length()
        return int.from_bytes(bytes([first]) + self.read(size - 1), "little") >> size

    def flagged(self) -> tuple[int, int]:
        return divmod(self.number(), 2)

    def numbers(self) -> list[int]:
        return [self.number() for _ in range(self.number())]

    def section(self) -> tuple[int, "_Stream"]:
        kind, size = self.byte(), self.number()
        if kind & 0x80:
            alignment = self.number()
            self.read(-self.tell() % alignment)
        return kind & 0x7F, _Stream(self.read(size))

    @property
    def has_more(self) -> bool:
        return self.tell() < len(self.getbuffer())


class _Op(NamedTuple):
    name: int
    properties: int | None
    results: int
    operands: list[int]
    blocks: list["_Block"]


class _Block(NamedTuple):
    """Its values are numbered from its arguments on, through the results of its ops."""

    arguments: int
    ops: list[_Op]


def _skip_use_orders(stream: _Stream, values: int) -> None:
    for _ in range(stream.number() if values > 1 else 1):
        if values > 1:
            stream.number()
        for _ in range(stream.flagged()[0]):
            stream.number()


def _blocks(stream: _Stream) -> Iterator[_Block]:
    regions, is_isolated = stream.flagged()
    inner = stream.section()[1] if is_isolated else stream
    for _ in range(regions):
        if count := inner.number():
            inner.number()
        yield from (_block(inner) for _ in range(count))


def _op(stream: _Stream) -> _Op:
    name, has, _ = stream.number(), stream.byte(), stream.number()
    if has & _ATTRIBUTES:
        stream.number()
    properties = stream.number() if has & _HAS_PROPERTIES else None
    results, operands, _ = (
        stream.numbers() if has & part else [] for part in (_RESULTS, _OPERANDS, _SUCCESSORS)
    )
    if has & _USE_ORDERS:
        _skip_use_orders(stream, len(results))
    return _Op(
        name, properties, len(results), operands, list(_blocks(stream)) if has & _REGIONS else []
    )


def _block(stream: _Stream) -> _Block:
    count, has_arguments = stream.flagged()
    arguments = stream.number() if has_arguments else 0
    for _ in range(arguments):
        if stream.flagged()[1]:
            stream.number()
    if has_arguments and stream.byte():
        _skip_use_orders(stream, arguments)
    return _Block(arguments, [_op(stream) for _ in range(count)])


def _all(op: _Op) -> Iterator[_Op]:
    yield op
    yield from (each for block in op.blocks for inner in block.ops for each in _all(inner))


def _op_names(strings: _Stream, dialects: _Stream) -> list[bytes]:
    texts = [strings.read(size)[:-1] for size in reversed(strings.numbers())]
    for _ in range(dialects.number()):
        if dialects.flagged()[1]:
            dialects.section()
    dialects.number()
    names = []
    while dialects.has_more:
        dialects.number()
        names += [texts[each // 2] for each in dialects.numbers()]
    return names


def _passed_through(module: bytes) -> tuple[int, list[int | None]]:
    stream = _Stream(module)
    if (stream.read(4), stream.number()) != (_MAGIC, _VERSION):
        raise ValueError("another format")
    stream.seek(module.index(0, stream.tell()) + 1)
    sections = {}
    while stream.has_more:
        kind, sections[kind] = stream.section()
    names, table = _op_names(sections[_STRINGS], sections[_DIALECTS]), sections[_PROPERTIES]
    properties = [table.read(table.number()) for _ in range(table.number())]

    def attribute(op: _Op, place: int) -> int:
        """Equal strings are one attribute, so a name need not be read to be compared."""
        listed = _Stream(b"" if op.properties is None else properties[op.properties])
        return [listed.number() for _ in range(place + 1)][place]

    (whole,) = _block(sections[_IR]).ops
    defined = [op for op in whole.blocks[0].ops if names[op.name] == b"func_v1"]
    functions = {attribute(op, _NAME_OF_FUNCTION): op.blocks for op in defined}

    @functools.cache
    def returned(function: int) -> list[int | None]:
        ((arguments, (*ops, last)),) = functions[function]
        sources: list[int | None] = list(range(arguments))
        for op in ops:
            inner = (
                returned(attribute(op, 0)) if names[op.name] == b"call_v1" else [None] * op.results
            )
            sources += [None if each is None else sources[op.operands[each]] for each in inner]
        return [sources[each] for each in last.operands]

    (main,) = functions.keys() - {
        attribute(op, 0) for op in _all(whole) if names[op.name] == b"call_v1"
    }
    return functions[main][0].arguments, returned(main)


def passed_through(module: bytes, inputs: int, outputs: int) -> dict[int, int]:
    """Maps each output of an XlaCallModule that is one of its inputs to that input."""
    try:
        arguments, sources = _passed_through(module)
    except (LookupError, ValueError, ZeroDivisionError, RecursionError):
        return {}
    hidden = arguments - inputs  # a module for several platforms first takes the platform's index
    if hidden < 0 or len(sources) != outputs:
        return {}
    return {
        at: each - hidden for at, each in enumerate(sources) if each is not None and each >= hidden
    }
