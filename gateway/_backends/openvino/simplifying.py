"""Rewrites a partition with the same results, in the forms that OpenVINO runs fastest.

Keras 3 needs this most. It writes attention with einsum, a layer norm in a form that OpenVINO does
not fuse, and the same mask again for each layer.
"""

import functools
import math
from collections.abc import Sequence

from gateway._backends.editing import Editor
from gateway._backends.partitions import Partition
from gateway._graph.flat.building import UnknownError, require
from gateway._graph.flat.nodes import Node, Tensor
from gateway._tf import dtypes

_FLOAT32, _INT32 = dtypes.FLOAT32.code, dtypes.INT32.code
_SMALL_BYTES = 512


class _Einsum:
    """Writes one as a matrix product. OpenVINO's own form first multiplies each operand by ones."""

    def __init__(self, editor: Editor, node: Node, inputs: Sequence[Tensor]) -> None:
        operands, _, self._result = node.attribute("equation").s.decode().partition("->")
        require(len(inputs) == 2 and "." not in operands)
        self._editor, self._inputs, self._labels = editor, inputs, operands.split(",")
        self._sizes = dict.fromkeys(operands, -1)
        for labels, tensor in zip(self._labels, inputs, strict=True):
            shape = editor.flat.declared_shape(tensor) or (-1,) * len(labels)
            require(len(set(labels)) == len(labels) == len(shape))
            self._sizes |= {x: size for x, size in zip(labels, shape, strict=True) if size > 0}
        first, second = self._labels
        self._batch = "".join(x for x in self._result if x in first and x in second)
        self._summed = "".join(x for x in first if x not in self._result)
        self._left = "".join(x for x in first if x not in second)
        self._right = "".join(x for x in second if x not in first)
        require(self._summed and self._left and self._right)
        require(sorted(self._batch + self._left + self._right) == sorted(self._result))

    def _shape(self, labels: str, *more: int) -> tuple[int, ...]:
        return (*map(self._sizes.__getitem__, labels), *more)

    def _arranged(self, tensor: Tensor, labels: str, wanted: str) -> Tensor:
        if labels == wanted:
            return tensor
        order = self._editor.sizes(map(labels.index, wanted))
        return self._editor.add("Transpose", self._shape(wanted), tensor, order, T=_FLOAT32)

    def _reshaped(self, tensor: Tensor, *last: int) -> Tensor:
        """Keeps the axes that only the first operand has, and puts these sizes after them."""
        editor, rank = self._editor, len(self._editor.flat.declared_shape(tensor) or ())
        count, shape = len(self._left), editor.add("Shape", (rank,), tensor, T=_FLOAT32)
        parts = editor.gather(shape, editor.sizes(range(count)), (count,)), editor.sizes(last)
        axis, length = editor.sizes([0], 0), count + len(last)
        wanted = editor.add("ConcatV2", (length,), *parts, axis, T=_INT32, N=2)
        return editor.add("Reshape", self._shape(self._left, *last), tensor, wanted, T=_FLOAT32)

    def _with_weights(self, x: Tensor, weights: Tensor) -> Tensor:
        editor, left = self._editor, self._left
        inner, outer = (math.prod(self._shape(each)) for each in (self._summed, self._right))
        require(not self._batch and editor.flat.declared_shape(x))
        require(
            all(
                each.is_constant or each.op == "Identity"
                for each in editor.flat.between((), [weights])
            )
        )
        require(min(editor.flat.declared_shape(weights) or (-1,)) > 0)
        if len(self._summed) > 1:
            require(editor.flat.declared_shape(x) == self._shape(left + self._summed))
            x = self._reshaped(x, inner)
        weights = editor.reshape(weights, (inner, outer))
        product = editor.add("BatchMatMulV2", self._shape(left, outer), x, weights, T=_FLOAT32)
        return (
            self._reshaped(product, *self._shape(self._right)) if len(self._right) > 1 else product
        )

    def written(self) -> Tensor:
        orders = self._batch + self._left + self._summed, self._batch + self._summed + self._right
        operands = map(self._arranged, self._inputs, self._labels, orders)
        labels = self._batch + self._left + self._right
        if len(labels) + len(self._summed) == len(self._batch) + 3:
            # Like einsum, and unlike BatchMatMulV2, this op demands equal batch sizes.
            product = self._editor.add("BatchMatMul", self._shape(labels), *operands, T=_FLOAT32)
        else:
            product = self._with_weights(*operands)
        return self._arranged(product, labels, self._result)


def _normalised(editor: Editor, x: Tensor, shape: tuple[int, ...], epsilon: Tensor) -> Tensor:
    if len(shape) > 3:  # OpenVINO would move transposes between its ops, and then not fuse them
        rows = (-1, shape[-1])
        normal = _normalised(editor, editor.reshape(x, rows), rows, epsilon)
        sizes = editor.add("Shape", (len(shape),), x, T=_FLOAT32)
        return editor.add("Reshape", shape, normal, sizes, T=_FLOAT32)
    narrow, last = (*shape[:-1], 1), editor.sizes([-1])
    add = functools.partial(editor.add, T=_FLOAT32)
    centred = add("Sub", shape, x, add("Mean", narrow, x, last, keep_dims=True))
    variance = add("Mean", narrow, add("Square", shape, centred), last, keep_dims=True)
    return add(
        "RealDiv", shape, centred, add("Sqrt", narrow, add("AddV2", narrow, variance, epsilon))
    )


def _layer_norm(editor: Editor, centred: Tensor, factor: Tensor) -> Tensor:
    """Takes (x - mean) * (rsqrt(variance + epsilon) * scale), and divides before it scales."""
    flat = editor.flat

    def operands(tensor: Tensor, op: str) -> tuple[Tensor, ...]:
        found = flat.nodes[tensor.node]
        require(found.op == op and not editor.is_input(tensor))
        require(op != "Mean" or found.attribute("keep_dims").b)
        return found.inputs

    x, mean = operands(centred, "Sub")
    inverse, scale = operands(factor, "Mul")
    variance, epsilon = operands(operands(inverse, "Rsqrt")[0], "AddV2")
    squares, axes = operands(variance, "Mean")
    require(
        operands(squares, "SquaredDifference") == (x, mean) and operands(mean, "Mean") == (x, axes)
    )
    shape = flat.declared_shape(x) or (-1,)
    require(flat.listed(axes) in ([-1], [len(shape) - 1]) and shape[-1] > 0)
    require((flat.declared_shape(scale), flat.declared_shape(epsilon)) == (shape[-1:], ()))
    return editor.add("Mul", shape, _normalised(editor, x, shape, epsilon), scale, T=_FLOAT32)


def _rewritten(editor: Editor, node: Node, inputs: Sequence[Tensor]) -> Tensor | None:
    try:
        if node.op == "Einsum":
            return _Einsum(editor, node, inputs).written()
        if node.op == "Mul":
            return _layer_norm(editor, *inputs)
    except UnknownError:
        return None
    return inputs[0] if node.op == "StopGradient" else None


def _key(node: Node, inputs: Sequence[Tensor]) -> object:
    """Nodes with equal keys give equal results."""
    if node.definition.ByteSize() > _SMALL_BYTES:
        return node.name
    attributes = sorted(
        (name, each.SerializeToString()) for name, each in node.definition.attr.items()
    )
    return node.op, *attributes, *inputs


def simplify(partition: Partition) -> Partition:
    editor, made = Editor(partition, "simple"), dict[Tensor, Tensor]()
    firsts: dict[object, str] = {}
    for node in partition.nodes:
        inputs = [made.get(tensor, tensor) for tensor in node.inputs]
        if (first := firsts.setdefault(_key(node, inputs), node.name)) != node.name:
            pairs = ((Tensor(node.name, at), Tensor(first, at)) for at in range(len(node.outputs)))
            made |= {own: made.get(other, other) for own, other in pairs}
        elif found := _rewritten(editor, node, inputs):
            made[Tensor(node.name)] = found
        elif not node.is_constant:
            editor.keep(node, inputs)
    return editor.finish(made.get(tensor, tensor) for tensor in partition.outputs)
