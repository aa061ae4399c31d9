"""Writes a partition as steps for the row backend, which computes one row of a batch at a time.

That is possible if every tensor has the batch on its first axis and a fixed size on the others, and
no op mixes two rows. The core trusts the widths that are worked out here.
"""

import array
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gateway._backends.partitions import Partition
from gateway._backends.plan import PartitionPlan, RowStep
from gateway._graph.flat.building import require
from gateway._graph.flat.nodes import Node, Tensor
from gateway._tf import dtypes, tensors
from gateway._tf.arguments import Part

_UNARY = {"Abs", "Elu", "Erf", "Erfc", "Log", "Neg", "Relu", "Relu6", "Rsqrt", "Selu", "Sigmoid"}
_UNARY |= {"Sqrt", "Square", "Tanh"}
_BINARY = {"Add": "AddV2", "BiasAdd": "AddV2", "Div": "RealDiv"} | {
    op: op for op in ("AddV2", "Maximum", "Minimum", "Mul", "RealDiv", "SquaredDifference", "Sub")
}
_RESHAPING = {"ExpandDims", "Identity", "Reshape", "Squeeze", "StopGradient"}
_WHOLE_ROW = {"Mean", "Softmax", "Sum"}
_CUTTING = {"Split", "SplitV", "StridedSlice", "Unpack"}
OPS = {*_UNARY, *_BINARY, *_RESHAPING, *_WHOLE_ROW, *_CUTTING, "ConcatV2", "LeakyRelu", "MatMul"}
OPS |= {"SelectV2", "Tile", "ZerosLike"}

_ROWS = -1
"""This stands for the batch in a shape."""
_FLOAT32 = dtypes.FLOAT32.code
_TYPES = (_FLOAT32, dtypes.BOOL.code)
"""The core holds a boolean as the float 0 or 1."""


class _Value(NamedTuple):
    """Stands for a tensor of floats, by the number of the input or step that gives it."""

    slot: int
    shape: tuple[int, ...]

    @property
    def has_rows(self) -> bool:
        return self.shape[:1] == (_ROWS,)


def _width(shape: Sequence[int]) -> int:
    return abs(math.prod(shape))


def _broadcast(a: _Value, b: _Value) -> tuple[int, ...]:
    """Each side must have the whole row, or one float for it."""
    shape: list[int] = []
    for sizes in itertools.zip_longest(a.shape[::-1], b.shape[::-1], fillvalue=1):
        require(len(stretched := set(sizes) - {1}) <= 1)
        shape.insert(0, min(stretched, default=1))
    require(_ROWS not in shape[1:] and {_width(a.shape), _width(b.shape)} <= {1, _width(shape)})
    return tuple(shape)


class _Writer:
    """Takes the nodes of one partition, each after those that it needs."""

    def __init__(self, partition: Partition, variables: Mapping[str, Part]) -> None:
        self._variables, self._count = variables, len(partition.inputs)
        self._integers: dict[Tensor, list[int]] = {}
        self.values: dict[Tensor, _Value] = {}
        self.steps: list[RowStep] = []
        require(len(batches := {each.shape[:1] for each in partition.cut.inputs}) == 1)
        require(batch := batches.pop())
        self._batch = max(batch[0], _ROWS)
        for slot, (tensor, stated) in enumerate(
            zip(partition.inputs, partition.cut.inputs, strict=True)
        ):
            require(partition.flat.dtype(tensor) in _TYPES and min(stated.shape[1:], default=1) > 0)
            self.values[tensor] = _Value(slot, (_ROWS, *stated.shape[1:]))

    def add(
        self,
        op: str,
        operands: Sequence[_Value],
        shape: Sequence[int],
        constant: bytes = b"",
        start: int = 0,
    ) -> _Value:
        row = tuple(size for size in shape if size != _ROWS)
        self.steps.append(RowStep(op, tuple(each.slot for each in operands), row, constant, start))
        return _Value(self._count + len(self.steps) - 1, tuple(shape))

    def _constant(self, node: Node) -> None:
        if node.variable:
            dtype, shape, data = self._variables[node.variable]
        else:
            dtype, shape, data = tensors.of_proto(node.name, node.attribute("value").tensor)
        require(0 not in shape)
        if dtype == _FLOAT32:
            self.values[Tensor(node.name)] = self.add("Const", (), shape, data.tobytes())
        elif dtypes.of(dtype).name in ("int32", "int64"):
            numbers = array.array(dtypes.of(dtype).array_code, data.tobytes())
            self._integers[Tensor(node.name)] = numbers.tolist()

    def _numbers(self, tensor: Tensor) -> list[int]:
        require(tensor in self._integers)
        return self._integers[tensor]

    def _reshaped(self, node: Node, x: _Value) -> list[int]:
        shape = list(x.shape)
        if node.op == "ExpandDims":
            shape.insert(self._numbers(node.inputs[1])[0] % (len(shape) + 1), 1)
        elif node.op == "Squeeze":
            require(shape and (listed := node.attribute("squeeze_dims").list.i))
            gone = {axis % len(shape) for axis in listed}
            shape = [size for axis, size in enumerate(shape) if axis not in gone]
        elif node.op == "Reshape":
            shape = list(self._numbers(node.inputs[1]))
            if x.has_rows and shape[:1] == [self._batch]:
                shape[0] = _ROWS
            require(min(shape[x.has_rows :], default=1) > 0)
        require(_width(shape) == _width(x.shape) and x.has_rows == (shape[:1] == [_ROWS]))
        return shape

    def _concatenated(self, node: Node, partitions: Sequence[_Value]) -> _Value:
        first = partitions[0].shape
        require(len(first) > 1 and self._numbers(node.inputs[-1])[0] % len(first) == 1)
        require(
            all(p.has_rows and len(p.shape) > 1 and p.shape[2:] == first[2:] for p in partitions)
        )
        return self.add(
            node.op, partitions, (_ROWS, sum(p.shape[1] for p in partitions), *first[2:])
        )

    def _of_whole_row(self, node: Node, x: _Value) -> _Value:
        require(x.has_rows and len(x.shape) == 2)
        if node.op == "Softmax":
            return self.add(node.op, [x], x.shape)
        require(self._numbers(node.inputs[1]) in ([1], [-1]))
        return self.add(node.op, [x], (_ROWS, 1) if node.attribute("keep_dims").b else (_ROWS,))

    def _product(self, node: Node, x: _Value, weights: _Value) -> _Value:
        require(not (node.attribute("transpose_a").b or node.attribute("transpose_b").b))
        require(len(weights.shape) == 2 and not weights.has_rows)
        require(x.shape == (_ROWS, weights.shape[0]))
        return self.add(node.op, [x, weights], (_ROWS, weights.shape[1]))

    def _spread(self, x: _Value, shape: Sequence[int]) -> _Value:
        require(_width(x.shape) in (1, _width(shape)))
        return _Value(x.slot, tuple(shape)) if _width(x.shape) > 1 else self.add("Tile", [x], shape)

    def _tiled(self, x: _Value, counts: Sequence[int]) -> _Value:
        require(len(counts) == len(x.shape) and min(counts, default=1) > 0)
        require(not x.has_rows or counts[0] == 1)
        return self._spread(x, [size * count for size, count in zip(x.shape, counts, strict=True)])

    def _slice(self, x: _Value, axis: int, kept: range) -> _Value:
        """What it keeps must lie together in the row."""
        before, after = x.shape[:axis], x.shape[axis + 1 :]
        require(kept and kept.step == 1 and kept.stop <= x.shape[axis] and _width(before) == 1)
        return self.add("Slice", [x], (*before, len(kept), *after), start=kept[0] * _width(after))

    def _sliced(self, node: Node, x: _Value) -> _Value:
        ranges = list(zip(*map(self._numbers, node.inputs[1:]), strict=True))
        masks = (node.attribute(f"{x}_mask").i for x in ("ellipsis", "new_axis", "shrink_axis"))
        require(not any(masks) and len(ranges) <= len(x.shape))
        first, last = node.attribute("begin_mask").i, node.attribute("end_mask").i
        for axis, (begin, end, step) in enumerate(ranges):
            kept = slice(
                None if first >> axis & 1 else begin, None if last >> axis & 1 else end, step
            )
            require(step == 1)
            if (kept.start or None, kept.stop) != (None, None):
                x = self._slice(x, axis, range(x.shape[axis])[kept])
        return x

    def _pieces(self, node: Node, x: _Value) -> list[_Value]:
        if node.op == "StridedSlice":
            return [self._sliced(node, x)]
        require(x.shape)
        if node.op == "Unpack":
            axis = node.attribute("axis").i % len(x.shape)
        else:
            axis = self._numbers(node.inputs[0 if node.op == "Split" else 2])[0] % len(x.shape)
        size, count = x.shape[axis], len(node.outputs)
        sizes = self._numbers(node.inputs[1]) if node.op == "SplitV" else [size // count] * count
        sizes = [each if each >= 0 else size - sum(sizes) - 1 for each in sizes]
        require(sum(sizes) == size)
        ends = itertools.pairwise(itertools.accumulate(sizes, initial=0))
        pieces = [self._slice(x, axis, range(*each)) for each in ends]
        if node.op != "Unpack":
            return pieces
        require(size == count)
        return [_Value(each.slot, (*x.shape[:axis], *x.shape[axis + 1 :])) for each in pieces]

    def _computed(self, node: Node, floats: Sequence[_Value]) -> _Value:
        x = floats[0]
        if node.op in _RESHAPING:
            return _Value(x.slot, tuple(self._reshaped(node, x)))
        if node.op in _BINARY:
            require(node.op != "BiasAdd" or node.attribute("data_format").s == b"NHWC")
            return self.add(_BINARY[node.op], floats, _broadcast(*floats))
        if node.op in _WHOLE_ROW:
            return self._of_whole_row(node, x)
        if node.op == "ConcatV2":
            return self._concatenated(node, floats)
        if node.op == "MatMul":
            return self._product(node, *floats)
        if node.op == "Tile":
            return self._tiled(x, self._numbers(node.inputs[1]))
        if node.op == "ZerosLike":
            return self.add("Const", (), x.shape, bytes(4 * _width(x.shape)))
        if node.op == "SelectV2":
            shape = _broadcast(_Value(0, _broadcast(*floats[:2])), floats[2])
            return self.add(node.op, [self._spread(each, shape) for each in floats], shape)
        if node.op == "LeakyRelu":
            alpha = array.array("f", [node.attribute("alpha").f]).tobytes()
            return self.add(node.op, [x, self.add("Const", (), (), alpha)], x.shape)
        return self.add(node.op, [x], x.shape)

    def visit(self, node: Node) -> None:
        if node.is_constant:
            return self._constant(node)
        require(node.op in OPS and node.outputs[0].dtype in _TYPES)
        taken = [tensor for tensor in node.inputs if tensor not in self._integers]
        require(all(tensor in self.values for tensor in taken))
        floats = [self.values[tensor] for tensor in taken]
        made = (
            self._pieces(node, *floats) if node.op in _CUTTING else [self._computed(node, floats)]
        )
        self.values |= {Tensor(node.name, slot): each for slot, each in enumerate(made)}
        return None


def for_rows(partition: Partition, variables: Mapping[str, Part]) -> PartitionPlan:
    """Raises UnknownError if the row backend cannot compute the partition."""
    writer = _Writer(partition, variables)
    for node in partition.nodes:
        writer.visit(node)
    require(set(partition.output_types) == {_FLOAT32})
    for tensor in partition.outputs:
        require(tensor in writer.values and writer.values[tensor].has_rows)
        writer.add("ConcatV2", [writer.values[tensor]], writer.values[tensor].shape)
    return PartitionPlan(
        "rows", partition.stated_inputs, partition.output_types, steps=tuple(writer.steps)
    )
