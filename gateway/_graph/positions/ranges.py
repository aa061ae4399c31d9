"""Bounds the elements of a tensor, which is how a mask is followed through arithmetic."""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple


class Range(NamedTuple):
    """Bounds some floats, or some booleans as 0 and 1."""

    low: float
    high: float

    def covers(self, other: "Range") -> bool:
        return self.low <= other.low and other.high <= self.high


def around(numbers: Iterable[float]) -> Range:
    listed = list(numbers)
    return ANY if any(map(math.isnan, listed)) else Range(min(listed), max(listed))


ANY = Range(-math.inf, math.inf)
ZERO, ONE, FRACTION = Range(0, 0), Range(1, 1), Range(0, 1)
MODERATE = Range(-1000, 1000)
"""A layer's activations are taken to lie within this, as the model's author took them to.

BERT masks a key by adding -10,000 to its score, which only hides it from scores of this size.
"""
UNDERFLOW = 104
"""In float32, exp(-104) is zero."""

_MOVES = {"BroadcastTo", "ConcatV2", "EnsureShape", "Fill", "Identity", "Max", "Mean", "Min"}
_MOVES |= {"Pack", "Snapshot", "Split", "SplitV", "StopGradient", "StridedSlice", "Tile"}
_MOVES |= {"Transpose", "Unpack"}
_MONOTONIC: dict[str, Callable[[float, float], float]] = {
    **dict.fromkeys(("Add", "AddN", "AddV2", "BiasAdd"), operator.add),
    **dict.fromkeys(("Div", "RealDiv"), operator.truediv),
    **dict.fromkeys(("LogicalAnd", "Minimum"), min),
    **dict.fromkeys(("LogicalOr", "Maximum"), max),
    "Greater": operator.gt,
    "GreaterEqual": operator.ge,
    "Less": operator.lt,
    "LessEqual": operator.le,
    "Mul": operator.mul,
    "Sub": operator.sub,
}


def _corners(op: str, one: Range, other: Range) -> Range:
    return around(_MONOTONIC[op](a, b) for a in one for b in other)


def _equal(one: Range, other: Range) -> Range:
    are_apart = one.high < other.low or other.high < one.low
    return ZERO if are_apart else ONE if len({*one, *other}) == 1 else FRACTION


def of_result(op: str, operands: Sequence[Range]) -> Range | None:
    """Returns None for an op whose result cannot be told. Every operand is finite."""
    first, *rest = operands or [ANY]
    if op in _MOVES or op == "Cast":
        return around(end for each in operands for end in each)
    if op == "Mul" and ZERO in operands:
        return ZERO
    if op in ("Div", "RealDiv") and rest[0].covers(ZERO):
        return None
    if op in _MONOTONIC:
        return functools.reduce(functools.partial(_corners, op), operands)
    if op in ("Neg", "LogicalNot"):
        return _corners("Sub", ZERO if op == "Neg" else ONE, first)
    if op in ("Equal", "NotEqual"):
        return _equal(*operands) if op == "Equal" else _corners("Sub", ONE, _equal(*operands))
    if op == "SelectV2":
        return {ONE: rest[0], ZERO: rest[1]}.get(first, around((*rest[0], *rest[1])))
    return {"OnesLike": ONE, "ZerosLike": ZERO}.get(op)
