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
OPS = {*_UNARY, *_BINARY, *_RESHAPING, *_WHOLE_ROW, "ConcatV2", "LeakyRelu", "MatMul"}

_ROWS = -1
"""This stands for the batch in a shape."""
_FLOAT32 = dtypes.FLOAT32.code


class UnfitError(ValueError):
    """Says that a partition cannot be computed row by row."""


def _require(condition: object) -> None:
    if not condition:
        raise UnfitError("a partition cannot be computed row by row")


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
        _require(len(stretched := set(sizes) - {1}) <= 1)
        shape.insert(0, min(stretched, default=1))
    _require(_ROWS not in shape[1:] and {_width(a.shape), _width(b.shape)} <= {1, _width(shape)})
    return tuple(shape)


class _Writer:
    """Takes the nodes of one partition, each after those that it needs."""

    def __init__(self, partition: Partition, variables: Mapping[str, Part]) -> None:
        self._variables, self._count = variables, len(partition.inputs)
        self._integers: dict[Tensor, list[int]] = {}
        self.values: dict[Tensor, _Value] = {}
        self.steps: list[RowStep] = []
        _require(len(batches := {each.shape[:1] for each in partition.cut.inputs}) == 1)
        _require(batch := batches.pop())
        self._batch = max(batch[0], _ROWS)
        for slot, (tensor, stated) in enumerate(
            zip(partition.inputs, partition.cut.inputs, strict=True)
        ):
            _require(
                partition.flat.dtype(tensor) == _FLOAT32 and min(stated.shape[1:], default=1) > 0
            )
            self.values[tensor] = _Value(slot, (_ROWS, *stated.shape[1:]))

    def add(
        self, op: str, operands: Sequence[_Value], shape: Sequence[int], constant: bytes = b""
    ) -> _Value:
        row = tuple(size for size in shape if size != _ROWS)
        self.steps.append(RowStep(op, tuple(each.slot for each in operands), row, constant))
        return _Value(self._count + len(self.steps) - 1, tuple(shape))

    def _constant(self, node: Node) -> None:
        if node.variable:
            dtype, shape, data = self._variables[node.variable]
        else:
            dtype, shape, data = tensors.of_proto(node.name, node.attribute("value").tensor)
        _require(0 not in shape)
        if dtype == _FLOAT32:
            self.values[Tensor(node.name)] = self.add("Const", (), shape, data.tobytes())
        elif dtypes.of(dtype).name in ("int32", "int64"):
            numbers = array.array(dtypes.of(dtype).array_code, data.tobytes())
            self._integers[Tensor(node.name)] = numbers.tolist()

    def _numbers(self, tensor: Tensor) -> list[int]:
        _require(tensor in self._integers)
        return self._integers[tensor]

    def _reshaped(self, node: Node, x: _Value) -> list[int]:
        shape = list(x.shape)
        if node.op == "ExpandDims":
            shape.insert(self._numbers(node.inputs[1])[0] % (len(shape) + 1), 1)
        elif node.op == "Squeeze":
            _require(shape and (listed := node.attribute("squeeze_dims").list.i))
            gone = {axis % len(shape) for axis in listed}
            shape = [size for axis, size in enumerate(shape) if axis not in gone]
        elif node.op == "Reshape":
            shape = list(self._numbers(node.inputs[1]))
            if x.has_rows and shape[:1] == [self._batch]:
                shape[0] = _ROWS
            _require(min(shape[x.has_rows :], default=1) > 0)
        _require(_width(shape) == _width(x.shape) and x.has_rows == (shape[:1] == [_ROWS]))
        return shape

    def _concatenated(self, node: Node, partitions: Sequence[_Value]) -> _Value:
        first = partitions[0].shape
        _require(len(first) > 1 and self._numbers(node.inputs[-1])[0] % len(first) == 1)
        _require(
            all(p.has_rows and len(p.shape) > 1 and p.shape[2:] == first[2:] for p in partitions)
        )
        return self.add(
            node.op, partitions, (_ROWS, sum(p.shape[1] for p in partitions), *first[2:])
        )

    def _of_whole_row(self, node: Node, x: _Value) -> _Value:
        _require(x.has_rows and len(x.shape) == 2)
        if node.op == "Softmax":
            return self.add(node.op, [x], x.shape)
        _require(self._numbers(node.inputs[1]) in ([1], [-1]))
        return self.add(node.op, [x], (_ROWS, 1) if node.attribute("keep_dims").b else (_ROWS,))

    def _product(self, node: Node, x: _Value, weights: _Value) -> _Value:
        _require(not (node.attribute("transpose_a").b or node.attribute("transpose_b").b))
        _require(len(weights.shape) == 2 and not weights.has_rows)
        _require(x.shape == (_ROWS, weights.shape[0]))
        return self.add(node.op, [x, weights], (_ROWS, weights.shape[1]))

    def _computed(self, node: Node, floats: Sequence[_Value]) -> _Value:
        x = floats[0]
        if node.op in _RESHAPING:
            return _Value(x.slot, tuple(self._reshaped(node, x)))
        if node.op in _BINARY:
            _require(node.op != "BiasAdd" or node.attribute("data_format").s == b"NHWC")
            return self.add(_BINARY[node.op], floats, _broadcast(*floats))
        if node.op in _WHOLE_ROW:
            return self._of_whole_row(node, x)
        if node.op == "ConcatV2":
            return self._concatenated(node, floats)
        if node.op == "MatMul":
            return self._product(node, *floats)
        if node.op == "LeakyRelu":
            alpha = array.array("f", [node.attribute("alpha").f]).tobytes()
            return self.add(node.op, [x, self.add("Const", (), (), alpha)], x.shape)
        return self.add(node.op, [x], x.shape)

    def visit(self, node: Node) -> None:
        if node.is_constant:
            return self._constant(node)
        _require(node.op in OPS and node.outputs[0].dtype == _FLOAT32)
        taken = [tensor for tensor in node.inputs if tensor not in self._integers]
        _require(all(tensor in self.values for tensor in taken))
        self.values[Tensor(node.name)] = self._computed(node, [self.values[t] for t in taken])
        return None


def for_rows(partition: Partition, variables: Mapping[str, Part]) -> PartitionPlan:
    """Raises UnfitError if the row backend cannot compute the partition."""
    writer = _Writer(partition, variables)
    for node in partition.nodes:
        writer.visit(node)
    for tensor in partition.outputs:
        _require(tensor in writer.values and writer.values[tensor].has_rows)
        writer.add("ConcatV2", [writer.values[tensor]], writer.values[tensor].shape)
    return PartitionPlan(
        "rows", partition.stated_inputs, partition.output_types, steps=tuple(writer.steps)
    )
