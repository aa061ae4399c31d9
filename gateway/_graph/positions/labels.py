"""Describes an op as `einsum` would: axes with the same label are the same axis."""

import itertools
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from gateway._graph.axes.layout import MixingError
from gateway._graph.axes.rules import elementwise, slicing
from gateway._graph.axes.step import Step, axis_in
from gateway._graph.flat.nodes import Node, Tensor
from gateway._graph.positions.shapes import Shape, Shapes

Row: TypeAlias = tuple[Hashable, ...]
"""This has a label for each axis of a tensor."""

PRODUCTS = frozenset({"BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", "Einsum", "MatMul"})
RESHAPES = frozenset({"ExpandDims", "Reshape", "Squeeze"})
"""These keep the order of the elements, and have no labels."""
SIZED = frozenset({"BroadcastTo", "Fill", "Tile"})
"""These take sizes of their result from an input."""


@dataclass(frozen=True)
class Labels:
    """Labels the axes of one node. An operand's axis of size 1 may be broadcast."""

    operands: Mapping[int, Row]
    """These are by the place of the input. The other inputs are axes, sizes and the like."""
    result: Row
    """An axis that no operand has is labelled None."""
    mixed: Collection[Hashable] = ()
    """Along these axes, an element of the result depends on others than its own."""
    ends: Mapping[Hashable, int] = field(default_factory=dict)
    """Of these mixed axes, only the first element is read, or with -1 the last."""


def _axes(shape: Sequence[object]) -> Row:
    return tuple(range(-len(shape), 0))


def _broadcast(taken: Sequence[Shape], places: Sequence[int], given: Shape) -> Labels:
    return Labels({place: _axes(taken[place]) for place in places}, _axes(given))


def _matrix_product(step: Step, taken: Sequence[Shape], given: Shape) -> Labels:
    flags = ("transpose_a", "transpose_b") if step.op == "MatMul" else ("adj_x", "adj_y")
    operands = {
        place: (*_axes(taken[place][2:]), *letters[:: -1 if step.attribute(flag).b else 1])
        for place, (flag, letters) in enumerate(zip(flags, ("ik", "kj"), strict=True))
    }
    return Labels(operands, (*_axes(given[2:]), *"ij"), {"k"})


def _einsum(step: Step, taken: Sequence[Shape], given: Shape) -> Labels:
    def row(letters: str, shape: Shape) -> Row:
        before, _, after = letters.partition("...")
        found = (*before, *_axes(shape[len(before + after) :]), *after)
        if len(set(found)) < len(found):
            raise MixingError("takes a diagonal")
        return found

    left, _, right = step.attribute("equation").s.decode().partition("->")
    operands, result = dict(enumerate(map(row, left.split(","), taken))), row(right, given)
    return Labels(operands, result, set(itertools.chain(*operands.values())) - set(result))


def _along(places: Sequence[int], rank: int, axes: Collection[int], result: Row) -> Labels:
    """Labels an op that changes those axes, whose sizes may differ between the operands."""
    operands = {
        place: tuple((place, axis) if axis in axes else axis for axis in range(rank))
        for place in places
    }
    return Labels(operands, result, set(itertools.product(places, axes)))


def _resized(places: Sequence[int], rank: int, axes: Collection[int]) -> Labels:
    return _along(places, rank, axes, tuple(None if at in axes else at for at in range(rank)))


def _dropped(rank: int, axes: Collection[int]) -> Labels:
    return _along([0], rank, axes, tuple(at for at in range(rank) if at not in axes))


def _reduction(step: Step, taken: Sequence[Shape], given: Shape) -> Labels:
    rank = len(taken[0])
    axes = step.axes(1, rank)
    return _resized([0], rank, axes) if len(given) == rank else _dropped(rank, axes)


def _slice(step: Step, taken: Sequence[Shape], _: Shape) -> Labels:
    whole, result, mixed, ends = slicing.Range(), list[Hashable](), set(), dict[Hashable, int]()
    at_an_end = {0: 0, -1: -1, slicing.Range(-1): -1}
    at_an_end |= {slicing.Range(None, 1): 0, slicing.Range(0, 1): 0}
    axes = iter(range(len(taken[0])))
    for cut in slicing.cuts_of(step):
        axis = None if cut is None else next(axes)
        if cut is None or cut in (whole, slicing.Range(0)):
            result.append(axis)
            continue
        mixed.add(axis)
        result += [None] * isinstance(cut, slicing.Range)
        if cut in at_an_end:
            ends[axis] = at_an_end[cut]
    return Labels({0: tuple(range(len(taken[0])))}, tuple(result), mixed, ends)


def _repeated(_: Step, taken: Sequence[Shape], given: Shape) -> Labels:
    """An axis that grows from size 1 is broadcast."""
    sizes = zip(taken[0], given, strict=True)
    return _resized([0], len(given), [at for at, (a, b) in enumerate(sizes) if a != b])


def _padded(step: Step, _: Sequence[Shape], given: Shape) -> Labels:
    amounts = step.integers(1)
    return _resized([0], len(given), {at // 2 for at, amount in enumerate(amounts) if amount})


def _concat(step: Step, taken: Sequence[Shape], given: Shape) -> Labels:
    return _resized(range(len(taken) - 1), len(given), step.axes(-1, len(given)))


def _pack(step: Step, taken: Sequence[Shape], given: Shape) -> Labels:
    axis, row = axis_in(step.attribute("axis").i, len(given)), _axes(taken[0])
    return Labels(dict.fromkeys(range(len(taken)), row), (*row[:axis], None, *row[axis:]))


def _unpack(step: Step, taken: Sequence[Shape], _: Shape) -> Labels:
    return _dropped(len(taken[0]), [axis_in(step.attribute("axis").i, len(taken[0]))])


def _split(step: Step, _: Sequence[Shape], given: Shape) -> Labels:
    data, axis = (1, 0) if step.op == "Split" else (0, 2)
    return _resized([data], len(given), step.axes(axis, len(given)))


def _transpose(step: Step, _: Sequence[Shape], given: Shape) -> Labels:
    return Labels({0: tuple(range(len(given)))}, tuple(step.axes(1, len(given))))


def _range(step: Step, *_: object) -> Labels:
    """Each element is then its own position, however long the range is."""
    if (step.size(0), step.size(2)) != (0, 1):
        raise MixingError("does not count from zero")
    return Labels({}, (None,))


def _softmax(_: Step, __: Sequence[Shape], given: Shape) -> Labels:
    return Labels({0: _axes(given)}, _axes(given), {-1})


def _by_channel(step: Step, taken: Sequence[Shape], given: Shape) -> Labels:
    """Keras 2 computes a layer norm as a batch norm in training mode, with a channel per token."""
    row = _axes(given)
    channels = row[1 if step.attribute("data_format").s.startswith(b"NC") else -1]
    vectors = {place: (channels,) for place in range(1, len(taken)) if taken[place] != (0,)}
    is_training = step.op != "BiasAdd" and step.attribute("is_training").b
    return Labels({0: row, **vectors}, row, set(row) - {channels} if is_training else ())


_RULES: dict[str, Callable[[Step, Sequence[Shape], Shape], Labels]] = {
    **dict.fromkeys(PRODUCTS, _matrix_product),
    **dict.fromkeys(("Max", "Mean", "Min", "Sum"), _reduction),
    **dict.fromkeys(("BiasAdd", "FusedBatchNorm", "FusedBatchNormV2"), _by_channel),
    "FusedBatchNormV3": _by_channel,
    "BroadcastTo": lambda _, taken, given: _broadcast(taken, [0], given),
    "ConcatV2": _concat,
    "Einsum": _einsum,
    "Fill": lambda _, taken, given: _broadcast(taken, [1], given),
    "LogSoftmax": _softmax,
    "Pack": _pack,
    "Pad": _padded,
    "Range": _range,
    "Softmax": _softmax,
    "Split": _split,
    "SplitV": _split,
    "StridedSlice": _slice,
    "Tile": _repeated,
    "Transpose": _transpose,
    "Unpack": _unpack,
}


def of(node: Node, shapes: Shapes) -> Labels:
    """Raises MixingError if the op has no rule. The result is its first output."""
    taken, given = [shapes[tensor] for tensor in node.inputs], shapes[Tensor(node.name)]
    if node.op in elementwise.OPS:
        return _broadcast(taken, range(len(taken)), given)
    if node.op not in _RULES:
        raise MixingError("is not known to keep positions apart")
    return _RULES[node.op](shapes.steps[node.name], taken, given)
