"""Computes with sizes and with positions, which depend on the whole batch in a known way."""

import math
import operator
from collections.abc import Callable

from gateway._graph.axes import layout, sizes, values
from gateway._graph.axes.layout import MixingError, Rows
from gateway._graph.axes.sizes import BATCH, NO_MARKS, Item, Kind, Padding, Size
from gateway._graph.axes.step import Step, refusal
from gateway._graph.axes.values import Fact, Positions, Splits, Sweep, Tensor, Value

_ADDS = ("Add", "AddV2")
_ON_INTEGERS: dict[str, Callable[[int, int], int]] = {
    "FloorDiv": operator.floordiv,
    "FloorMod": operator.mod,
    "Maximum": max,
    "Minimum": min,
    "LogicalAnd": operator.and_,
    "LogicalOr": operator.or_,
}
# Each says whether the left is larger by at least so much. A flag swaps the sides.
_ORDERS = {
    "GreaterEqual": (0, False),
    "Greater": (1, False),
    "LessEqual": (0, True),
    "Less": (1, True),
}
_COMPARISONS = {"Equal", "NotEqual", *_ORDERS}
_ON_SIZES = {*_ADDS, "Sub", "Mul", *_ON_INTEGERS, *_COMPARISONS}


def _extreme(op: str, one: Size, other: Size) -> Size | None:
    for small, large in (one, other), (other, one):
        if sizes.least(large - small) >= 0:
            return large if op == "Maximum" else small
        key = symbol.key if (symbol := sizes.only_symbol(large)) else None
        if op == "Minimum" and isinstance(key, tuple) and key[0] == "Maximum" and small in key:
            return small
    return None


def _exactly(op: str, one: Size, other: Size) -> Size | None:
    if op in _ADDS or op in ("Sub", "Mul"):
        return one * other if op == "Mul" else one - other if op == "Sub" else one + other
    if op in ("Equal", "NotEqual"):
        differ = max(sizes.least(one - other), sizes.least(other - one)) > 0
        return int(differ == (op == "NotEqual")) if differ or one == other else None
    if op in _ORDERS:
        margin, is_swapped = _ORDERS[op]
        excess = (other - one if is_swapped else one - other) - margin
        return 1 if sizes.least(excess) >= 0 else 0 if sizes.least(excess * -1) > 0 else None
    if isinstance(one, int) and isinstance(other, int):
        return None if other == 0 and op.startswith("Floor") else _ON_INTEGERS[op](one, other)
    if op in ("Maximum", "Minimum"):
        return _extreme(op, one, other)
    if op.startswith("Floor") and (found := sizes.quotient(one, other)) is not None:
        return found if op == "FloorDiv" else 0
    return None


def _grows(size: Size) -> bool:
    """Says whether it is no smaller for a batch than for any of its calls."""
    if isinstance(size, int):
        return False
    if (symbol := sizes.only_symbol(size)) and len(symbol.marks) == 1:
        (mark,) = symbol.marks
        return isinstance(mark, Padding) and symbol.key == (mark.node, mark.slot)
    return size.kind <= Kind.SCATTERED and sizes.least(size) > -math.inf


def _is_limit(op: str, one: Size, other: Size) -> bool:
    """Says whether a comparison that holds for a batch holds for each of its calls."""
    large, small = (other, one) if op.startswith("Less") else (one, other)
    return (
        op in _ORDERS and sizes.is_shared(large) and not sizes.marks_of([large]) and _grows(small)
    )


def _undecided(step: Step, one: Size, other: Size) -> Value:
    """Returns a comparison of two scalars that depends on the batch."""
    symbol, fact = sizes.only_symbol(one), None
    if step.op == "Less" and symbol and isinstance(symbol.key, Item) and sizes.count_in(other):
        return step.mixed("loops over the rows", Sweep(symbol.key.loop, Rows((other,))))
    if _is_limit(step.op, one, other):
        step.marks, fact = NO_MARKS, Fact.EVERY
    elif step.op == "Equal" and not sizes.is_shared(one) and not sizes.is_shared(other):
        fact = Fact.STRUCTURE
    return step.mixed("takes a decision by the size of the batch", fact)


def _one_size(op: str, one: Size, other: Size) -> Size | None:
    if (found := _exactly(op, one, other)) is not None:
        return found
    if _is_limit(op, one, other):
        return None
    if sizes.is_shared(one) and sizes.is_shared(other):
        return sizes.derived(op, one, other)
    # There is always a row, so a multiple of their number has the sign of its factor.
    each = sizes.quotient(one - other, BATCH)
    if op in _COMPARISONS and each is not None and sizes.is_shared(each):
        return sizes.derived(op, each, 0)
    return None


def _of_sizes(step: Step) -> Value:
    first, second = step.tensor(0), step.tensor(1)
    dims, left, right = layout.broadcast(first.shape, second.shape), step.sizes(0), step.sizes(1)
    count = len(left) if len(right) == 1 else len(right)
    if layout.volume(dims) != count:
        raise MixingError(layout.TAKES_A_SIZE)
    pairs = (
        zip(left * (count // len(left)), right * (count // len(right)), strict=True)
        if count
        else ()
    )
    found = [size for a, b in pairs if (size := _one_size(step.op, a, b)) is not None]
    if len(found) == count:
        return values.of_sizes(dims, found)
    if step.op in _COMPARISONS and not dims:
        return _undecided(step, left[0], right[0])
    raise MixingError(layout.TAKES_A_SIZE)


def _of_splits(step: Step, place: int) -> Splits:
    splits, amount = step.splits(place), step.size(1 - place)
    if step.op == "Mul":
        return Splits(splits.segments, splits.target.times(amount))
    if amount == 0 and (step.op in _ADDS or (step.op == "Sub" and place == 0)):
        return Splits(splits.segments, splits.target)
    raise refusal(splits)


def _between_positions(op: str, one: Positions, other: Positions) -> Positions | None:
    are_edges = {one.role, other.role} <= {"starts", "limits"}
    if one.target != other.target or one.shift != 0 or other.shift != 0:
        raise MixingError("compares positions on different axes")
    keeps_order = op in ("Maximum", "Minimum") and one.target.kind is Kind.SCATTERED
    if one.target.kind > Kind.COUNT and not are_edges and not keeps_order:
        raise MixingError("measures across other rows")
    if op in ("Maximum", "Minimum"):
        pick = max if op == "Maximum" else min
        return Positions(one.target, pick(one.low, other.low), pick(one.high, other.high))
    if op == "Sub" or op in _COMPARISONS:
        return None
    raise MixingError("uses positions in the batch as values")


def _moved_by(step: Step, found: Positions, place: int) -> Positions:
    """Returns positions that the other input has been added to, or has multiplied."""
    other = step.tensor(1 - place)
    amount = other.elements[0] if other.elements and len(other.elements) == 1 else None
    if found.shift != 0:
        raise refusal(step.inputs[place])
    if step.op in _ADDS and found.role == "limits" and amount and not sizes.is_shared(amount):
        return Positions(found.target, 0, 0, "limits", amount)
    step.data(1 - place)
    if step.op == "Mul" and found.low >= 0 >= found.high and other.axis is None:
        target = found.target.times(step.size(1 - place))
        return Positions(
            target, 0, 0 if found.high == 0 or not isinstance(amount, int) else -amount
        )
    if step.op not in _ADDS and (step.op != "Sub" or place == 1):
        raise refusal(step.inputs[place])
    if not isinstance(amount, int):
        return Positions(found.target, -math.inf, math.inf)
    amount = -amount if step.op == "Sub" else amount
    return Positions(found.target, found.low + amount, found.high + amount)


def _of_positions(step: Step, place: int, found: Positions) -> Tensor:
    first, second = step.tensor(0), step.tensor(1)
    dims = layout.broadcast(first.shape, second.shape)
    if place == 1 or not isinstance(second.content, Positions):
        return Tensor(dims, _moved_by(step, found, place))
    are_lengths = (step.op, found.role, second.content.role) == ("Sub", "limits", "starts")
    content = _between_positions(step.op, found, second.content)
    return Tensor(
        dims, content, found.target if are_lengths and first.dims == second.dims else None
    )


def of_two(step: Step) -> Value | None:
    """Returns None unless an input of the binary op holds sizes or positions."""
    for place, each in enumerate(step.inputs):
        if isinstance(each, Splits):
            return _of_splits(step, place)
        if isinstance(each, Tensor) and isinstance(each.content, Positions):
            return _of_positions(step, place, each.content)
    tensors = step.tensor(0), step.tensor(1)
    if step.op not in _ON_SIZES or any(each.axis is not None for each in tensors):
        return None
    are_known = all(each.elements is not None for each in tensors)
    return _of_sizes(step) if are_known or not all(each.is_plain for each in tensors) else None
