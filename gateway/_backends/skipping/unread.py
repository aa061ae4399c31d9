"""Moves a slice of one position towards the inputs, so that the others are not computed.

A classifier reads only the first position of its last layer. That layer then needs the keys and
values of every position, and everything else for the first position alone.
"""

import contextlib
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple, TypeAlias

from gateway._backends.editing import Editor
from gateway._backends.partitions import Partition
from gateway._graph.axes import sizes
from gateway._graph.axes.layout import MixingError
from gateway._graph.axes.sizes import Size
from gateway._graph.flat.nodes import Node, Tensor
from gateway._graph.positions import labels
from gateway._graph.positions.shapes import Shape, Shapes
from gateway._tf import dtypes


class _Pick(NamedTuple):
    """Names one of `length` positions. An axis may hold them among other things, such as rows."""

    axis: int
    length: Size
    inner: Size
    """So many elements of the axis lie between one position and the next."""
    is_last: bool

    def shape(self, whole: Shape) -> Shape:
        size = sizes.quotient(whole[self.axis], self.length)
        assert size is not None
        return (*whole[: self.axis], size, *whole[self.axis + 1 :])


_Picks: TypeAlias = dict[int, _Pick]
"""These are by the place of the input. The other inputs are needed whole."""


def _before_reshape(pick: _Pick, taken: Shape, given: Shape) -> _Picks:
    stride = pick.inner * sizes.product(given[pick.axis + 1 :])
    for axis, size in enumerate(taken):
        inner = sizes.quotient(stride, sizes.product(taken[axis + 1 :]))
        if inner is not None and sizes.quotient(size, inner * pick.length) is not None:
            return {0: pick._replace(axis=axis, inner=inner)}
    return {}


def _of_operands(node: Node, pick: _Pick, shapes: Shapes) -> _Picks:
    """Says what the node needs for one position of its result, or nothing if it needs all."""
    given = shapes[Tensor(node.name)]
    if node.op in labels.RESHAPES:
        return _before_reshape(pick, shapes[node.inputs[0]], given)
    found = labels.of(node, shapes)
    if (label := found.result[pick.axis]) is None or label in found.mixed:
        return {}
    axes = {place: row.index(label) for place, row in found.operands.items() if label in row}
    lengths = {place: shapes[node.inputs[place]][axis] for place, axis in axes.items()}
    if node.op in labels.SIZED or not {*lengths.values()} <= {1, given[pick.axis]}:
        return {}
    return {place: pick._replace(axis=axis) for place, axis in axes.items() if lengths[place] != 1}


def _of_slice(node: Node, shapes: Shapes) -> _Picks:
    found, taken = labels.of(node, shapes), shapes[node.inputs[0]]
    picks = (
        _Pick(axis, taken[axis], 1, found.ends[label] < 0)
        for axis, label in enumerate(found.operands[0])
        if label in found.ends and taken[axis] != 1
    )
    return dict(zip([0], picks, strict=False))


class _Search:
    """Walks from the outputs, to find the nodes of whose result only one position is read."""

    def __init__(self, partition: Partition, shapes: Shapes, whole: Collection[str]) -> None:
        """The nodes in `whole` are left as they are."""
        self.narrowed: dict[str, _Pick] = {}
        self.needs: dict[str, _Picks] = {}
        read: dict[str, set[_Pick | None]] = defaultdict(set)
        for tensor in partition.outputs:
            read[tensor.node].add(None)
        for node in reversed(partition.nodes):
            if node.is_constant or node.op == "Shape":
                continue
            pick, *others = read[node.name] or {None}
            can_narrow = not others and len(node.outputs) == 1 and node.name not in whole
            try:
                if pick and can_narrow and (found := _of_operands(node, pick, shapes)):
                    self.narrowed[node.name], self.needs[node.name] = pick, found
                elif node.op == "StridedSlice":
                    self.needs[node.name] = _of_slice(node, shapes)
            except MixingError:
                pass  # it needs all of its operands
            for place, tensor in enumerate(node.inputs):
                read[tensor.node].add(self.needs.get(node.name, {}).get(place))
        self.stuck = {
            node.name
            for node in partition.nodes
            for place, pick in self.needs.get(node.name, {}).items()
            if node.inputs[place].node not in self.narrowed
            and shapes[node.inputs[place]][pick.axis] != pick.length
        }
        """These would have to slice an axis that holds more than the positions."""


def _sliced(editor: Editor, tensor: Tensor, pick: _Pick, shape: Shape) -> Tensor:
    count = pick.axis + 1
    begin = editor.sizes([0] * pick.axis + [-pick.is_last])
    ones = editor.sizes([1] * count)
    masks = {"begin_mask": (1 << pick.axis) - 1, "end_mask": (1 << pick.axis + pick.is_last) - 1}
    types = {"T": editor.dtype(tensor), "Index": dtypes.INT32.code}
    return editor.add(
        "StridedSlice", pick.shape(shape), tensor, begin, ones, ones, **masks, **types
    )


def _rewritten(partition: Partition, shapes: Shapes, search: _Search) -> Partition:
    editor, made = Editor(partition, "unread"), dict[Tensor, Tensor]()
    for node in (node for node in partition.nodes if not node.is_constant):
        own, inputs = Tensor(node.name), [made.get(tensor, tensor) for tensor in node.inputs]
        if pick := search.narrowed.get(node.name):
            for place, needed in search.needs[node.name].items():
                if (tensor := node.inputs[place]).node not in search.narrowed:
                    inputs[place] = _sliced(editor, inputs[place], needed, shapes[tensor])
            shape = pick.shape(shapes[own])
            made[own] = (
                editor.reshape(inputs[0], shape)
                if node.op in labels.RESHAPES
                else editor.copy(node, inputs, [shape])
            )
        elif node.op == "Shape" and node.inputs[0].node in search.narrowed:
            made[own] = editor.shape(node, shapes)
        else:
            editor.keep(node, inputs)
    return editor.finish(made.get(tensor, tensor) for tensor in partition.outputs)


def skip(partition: Partition, shapes: Shapes) -> Partition:
    """Returns the same partition if that would spare no matrix product any work."""
    whole = set[str]()
    with contextlib.suppress(MixingError):
        while (search := _Search(partition, shapes, whole)).stuck:
            whole |= search.stuck
        if any(partition.flat.nodes[name].op in labels.PRODUCTS for name in search.narrowed):
            return _rewritten(partition, shapes, search)
    return partition
