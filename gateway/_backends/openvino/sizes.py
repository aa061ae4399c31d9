"""Finds the ops that change or need a size which the model leaves open.

OpenVINO checks sizes less than TensorFlow does. It squeezes or unpacks an axis of any length, goes
on with an empty tensor, and broadcasts where TensorFlow demands equal sizes.
"""

from collections.abc import Callable, Iterable

from gateway._backends.openvino.ops import POOLS, RESIZES, SLIDING
from gateway._graph.flat.nodes import Flat, Node, Tensor
from gateway._tf import dtypes

_INTEGERS = (dtypes.INT32.code, dtypes.INT64.code)


def marked(node: Node, mask: str, count: int) -> list[bool]:
    """Reads one mask of a StridedSlice."""
    return [bool(node.attribute(f"{mask}_mask").i >> at & 1) for at in range(count)]


class Sizes:
    """Answers for the nodes of one signature. `listed` gives the elements of a constant."""

    def __init__(self, flat: Flat, listed: Callable[[Tensor], list[int] | None]) -> None:
        self._flat, self._listed = flat, listed

    def is_open(self, tensor: Tensor, axes: Iterable[int] | None) -> bool:
        """Says whether it is open on one of those axes or, if they are unknown, on any."""
        shape = self._flat.declared_shape(tensor)
        # A shape's own length is fixed, and without declared shapes no other integers move.
        if shape is None or self._flat.nodes[tensor.node].op == "Shape":
            return self._flat.dtype(tensor) not in _INTEGERS
        return any(size < 0 for size in (shape if axes is None else [shape[at] for at in axes]))

    def least_input(self, node: Node) -> list[int] | None:
        """Gives the smallest shape in which its window fits, if that is known."""
        if node.op in POOLS:
            window = list(node.attribute("ksize").list.i)
        elif min(kernel := self._flat.declared_shape(node.inputs[1]) or (-1,)) < 0:
            return None
        else:
            is_first = node.attribute("data_format").s.startswith(b"NC")
            window = [1, 1, *kernel[:-2]] if is_first else [1, *kernel[:-2], 1]
            rates = node.attribute("dilations").list.i
            window = [(size - 1) * rate + 1 for size, rate in zip(window, rates, strict=True)]
        if node.attribute("padding").s == b"EXPLICIT":
            amounts = node.attribute("explicit_paddings").list.i
            return [size - sum(amounts[2 * at : 2 * at + 2]) for at, size in enumerate(window)]
        return window

    def window_may_not_fit(self, node: Node) -> bool:
        if node.op not in SLIDING or node.attribute("padding").s == b"SAME":
            return False
        least = self.least_input(node)
        return self.is_open(node.inputs[0], least and [at for at, n in enumerate(least) if n > 1])

    def sliced_axes(self, node: Node) -> dict[int, int]:
        """Maps each place in a slice's ranges that leaves something out to its axis."""
        count = len(self._listed(node.inputs[3]) or ())
        new, dots, shrunk, first, last = (
            marked(node, mask, count)
            for mask in ("new_axis", "ellipsis", "shrink_axis", "begin", "end")
        )
        return {
            at: at - count if any(dots[:at]) else at
            for at in range(count)
            if not (new[at] or dots[at]) and (shrunk[at] or not (first[at] and last[at]))
        }

    def may_be_empty(self, node: Node) -> bool:
        """Says whether it is a slice or a range that some size would leave without elements."""
        if node.op not in ("Range", "StridedSlice"):
            return False
        if node.op == "Range":
            return self.is_open(Tensor(node.name), None)
        shrunk = node.attribute("shrink_axis_mask").i
        axes = [axis for at, axis in self.sliced_axes(node).items() if not shrunk >> at & 1]
        is_computed = None in map(self._listed, node.inputs[1:3])
        return bool(axes) and (is_computed or self.is_open(node.inputs[0], axes))

    def may_not_fit(self, node: Node) -> bool:
        """Says whether some size would make it fail on TensorFlow, in a way that no guard sees."""
        if node.op == "Squeeze":
            axes = list(node.attribute("squeeze_dims").list.i) or None
        elif node.op == "Unpack":
            axes = [node.attribute("axis").i]
        elif node.op == "SplitV":
            axes = self._listed(node.inputs[2])
        else:
            return self.window_may_not_fit(node) and self.least_input(node) is None
        return not self._flat.declared_shape(node.inputs[0]) or self.is_open(node.inputs[0], axes)

    def makes_a_new_size(self, node: Node) -> bool:
        """Says whether it gives an open size that its inputs do not have."""
        axes: list[int] | None
        if self.window_may_not_fit(node) or self.may_be_empty(node):
            return True
        if node.op in SLIDING:
            axes = [axis for axis, step in enumerate(node.attribute("strides").list.i) if step != 1]
        elif node.op in RESIZES:
            axes = [1, 2]
        elif node.op in ("ConcatV2", "Split"):
            axes = self._listed(node.inputs[0 if node.op == "Split" else -1])
        elif node.op == "Pad" and (amounts := self._listed(node.inputs[1])):
            axes = [at // 2 for at, amount in enumerate(amounts) if amount]
        elif node.op == "Tile" and (amounts := self._listed(node.inputs[1])):
            axes = [at for at, amount in enumerate(amounts) if amount != 1]
        elif node.op in ("DepthToSpace", "Pad", "SpaceToDepth", "Tile"):
            axes = None
        else:
            return False
        return self.is_open(Tensor(node.name), axes)
