"""Works out the values of small integer tensors, as sums of the sizes that a model leaves open."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from gateway._graph.flat.building import UnknownError
from gateway._graph.flat.nodes import Flat, Node, Tensor
from gateway._tf import dtypes, tensors

_MOST_ELEMENTS = 8
_TYPES = (dtypes.INT32.code, dtypes.INT64.code)


@dataclass(frozen=True)
class Sum:
    """Is a number, plus multiples of unknown integers."""

    number: int = 0
    terms: frozenset[tuple[Hashable, int]] = frozenset()

    @classmethod
    def of(cls, unknown: Hashable) -> "Sum":
        return cls(0, frozenset({(unknown, 1)}))

    def plus(self, other: "Sum", times: int = 1) -> "Sum":
        factors = defaultdict(int, self.terms)
        for unknown, factor in other.terms:
            factors[unknown] += times * factor
        terms = frozenset(term for term in factors.items() if term[1])
        return Sum(self.number + times * other.number, terms)

    def __int__(self) -> int:
        if self.terms or abs(self.number) >= 2**31:
            raise UnknownError
        return self.number

    def is_multiple_of(self, divisor: int) -> bool:
        """Says whether it is so for all values of the unknowns."""
        for unknown, factor in self.terms:
            if isinstance(unknown, _Remainder) and unknown.divisor == divisor:
                without = self.plus(Sum.of(unknown), -factor).plus(unknown.dividend, factor)
                return without.is_multiple_of(divisor)
        return all(n % divisor == 0 for n in (self.number, *dict(self.terms).values()))


class _Remainder(NamedTuple):
    dividend: Sum
    divisor: int


def _remainder(a: Sum, b: Sum) -> Sum:
    if int(b) < 1:
        raise UnknownError
    return Sum.of(_Remainder(a, int(b))) if a.terms else Sum(int(a) % int(b))


_BINARY: dict[str, Callable[[Sum, Sum], Sum]] = {
    **dict.fromkeys(("Add", "AddV2"), Sum.plus),
    "FloorMod": _remainder,
    "Sub": lambda a, b: a.plus(b, -1),
}


def _pairwise(op: str, a: Any, b: Any) -> Any:
    if isinstance(a, Sum) and isinstance(b, Sum):
        return _BINARY[op](a, b)
    if isinstance(a, Sum) or isinstance(b, Sum) or len(a) != len(b):
        raise UnknownError
    return [_pairwise(op, *pair) for pair in zip(a, b, strict=True)]


def _nested(numbers: list[Sum], shape: tuple[int, ...]) -> Any:
    if not shape:
        return numbers[0]
    step = len(numbers) // shape[0]
    return [_nested(numbers[at : at + step], shape[1:]) for at in range(0, len(numbers), step)]


def _sliced(node: Node, value: Any, ranges: Iterable[Iterable[Sum]]) -> Any:
    def marks(mask: str, axis: int) -> bool:
        return bool(node.attribute(f"{mask}_mask").i >> axis & 1)

    def cut(value: Any, axis: int) -> Any:
        if axis == len(listed):
            return value
        begin, end, step = listed[axis]
        if isinstance(value, Sum) or marks("ellipsis", axis) or marks("new_axis", axis) or step < 1:
            raise UnknownError
        if marks("shrink_axis", axis):
            return cut(value[begin], axis + 1)
        kept = slice(None if marks("begin", axis) else begin, None if marks("end", axis) else end)
        return [cut(each, axis + 1) for each in value[kept][::step]]

    listed = [tuple(map(int, each)) for each in ranges]
    return cut(value, 0)


class Integers:
    """Gives each value as a Sum, or as nested lists of them."""

    def __init__(self, flat: Flat) -> None:
        self._flat = flat
        self._values: dict[Tensor, Any] = {}

    def of(self, tensor: Tensor) -> Any:
        if tensor not in self._values:
            raise UnknownError
        return self._values[tensor]

    def sizes(self, tensor: Tensor) -> list[Sum]:
        if (shape := self._flat.declared_shape(tensor)) is None:
            raise UnknownError
        return [Sum(size) if size >= 0 else Sum.of((tensor, at)) for at, size in enumerate(shape)]

    def _computed(self, node: Node) -> Any:
        if node.op == "Const" and node.is_constant:
            value = node.attribute("value").tensor
            if 0 < math.prod(dim.size for dim in value.tensor_shape.dim) <= _MOST_ELEMENTS:
                _, shape, data = tensors.of_proto(node.name, value)
                return _nested([Sum(int(each)) for each in data], shape)
        if node.is_shared or node.is_gated or node.is_constant:
            raise UnknownError
        if node.op == "Shape":
            return self.sizes(node.inputs[0])
        taken = list(map(self.of, node.inputs))
        if node.op in _BINARY:
            return _pairwise(node.op, *taken)
        if node.op == "Identity":
            return taken[0]
        if node.op == "StridedSlice":
            return _sliced(node, taken[0], zip(*taken[1:], strict=True))
        if node.op == "Pack" and node.attribute("axis").i == 0:
            return taken
        if node.op == "ConcatV2" and taken[-1] == Sum(0):
            return [item for each in taken[:-1] for item in each]
        raise UnknownError

    def visit(self, node: Node) -> None:
        """Takes each node after those that it needs."""
        if len(node.outputs) == 1 and node.outputs[0].dtype in _TYPES:
            # A graph that fails on TensorFlow may index past the end, or loop over a scalar.
            with contextlib.suppress(IndexError, TypeError, ValueError):
                self._values[Tensor(node.name)] = self._computed(node)
