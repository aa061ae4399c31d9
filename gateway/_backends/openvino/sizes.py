"""Finds the ops that change a size which the model leaves open.

OpenVINO checks sizes less than TensorFlow does. It squeezes or unpacks an axis of any length, goes
on with an empty tensor, and broadcasts where TensorFlow demands equal sizes.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from gateway._backends.openvino.ops import POOLS, SLIDING
from gateway._graph.flat.nodes import Flat, Node, Tensor

NEED_EQUAL_SIZES = frozenset({"AddN", "BatchMatMul", "Einsum"})


class Sizes:
    """Answers for the nodes of one signature. `values` has its constants, by their node."""

    def __init__(self, flat: Flat, values: Mapping[str, npt.NDArray[Any]]) -> None:
        self._flat, self._values = flat, values

    def _is_open(self, tensor: Tensor, axes: Iterable[int] | None) -> bool:
        """Says whether it is open on one of those axes or, if they are unknown, on any."""
        shape = self._flat.declared_shape(tensor)
        sizes = shape if shape is None or axes is None else [shape[axis] for axis in axes]
        return sizes is None or any(size < 0 for size in sizes)

    def _axis(self, node: Node, place: int) -> list[int] | None:
        value = self._values.get(node.inputs[place].node)
        return None if value is None else value.ravel().tolist()

    def _window_axes(self, node: Node) -> list[int] | None:
        """Lists the axes on which its window covers several elements."""
        if node.op in POOLS:
            return [axis for axis, size in enumerate(node.attribute("ksize").list.i) if size != 1]
        if (kernel := self._flat.declared_shape(node.inputs[1])) is None:
            return None
        first = 2 if node.attribute("data_format").s.startswith(b"NC") else 1
        return [axis for axis, size in enumerate(kernel[:-2], first) if size != 1]

    def may_not_fit(self, node: Node) -> bool:
        """Says whether some size would make it fail on TensorFlow, or give an empty tensor."""
        if node.op in SLIDING and node.attribute("padding").s != b"SAME":
            axes = self._window_axes(node)
        elif node.op == "Squeeze":
            axes = list(node.attribute("squeeze_dims").list.i) or None
        elif node.op == "Unpack":
            axes = [node.attribute("axis").i]
        elif node.op == "SplitV":
            axes = self._axis(node, 2)
        else:
            return False
        return self._is_open(node.inputs[0], axes)

    def makes_a_new_size(self, node: Node) -> bool:
        """Says whether it gives an open size that its inputs do not have."""
        axes: list[int] | None
        if node.op in SLIDING:
            axes = [axis for axis, step in enumerate(node.attribute("strides").list.i) if step != 1]
        elif node.op in ("ConcatV2", "Split"):
            axes = self._axis(node, 0 if node.op == "Split" else -1)
        elif node.op in ("Pad", "Tile") and node.inputs[1].node in self._values:
            amounts = self._values[node.inputs[1].node]
            axes = np.flatnonzero(amounts.any(1) if node.op == "Pad" else amounts != 1).tolist()
        elif node.op in ("DepthToSpace", "Pad", "SpaceToDepth", "Tile"):
            axes = None
        else:
            return False
        return self._is_open(Tensor(node.name), axes)
