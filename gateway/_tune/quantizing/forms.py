"""Defines the forms that `regions` moves layers into."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from gateway._tune.quantizing.libraries import is_constant, openvino, opset, rank_of

_DEQUANTIZING = ("Convert", "Multiply", "Subtract")


class Bfloat16:
    """Computes the named layers in bfloat16. Attention, norms and masks stay in float32.

    OpenVINO's own hint for bfloat16 covers those too, and breaks a mask like `1e30 * (1 - mask)`.
    """

    def __init__(self, layers: Collection[str]) -> None:
        self._layers = layers

    def is_layer(self, op: Any) -> bool:
        return op.get_friendly_name() in self._layers

    def layer(self, op: Any, operand: Any) -> Any:
        op.input(0).replace_source_output(operand)
        op.input(1).replace_source_output(self.constant(op.input_value(1)))
        op.validate_and_infer_types()
        return op.output(0)

    def constant(self, tensor: Any) -> Any:
        return opset.convert(tensor, openvino.Type.bf16).output(0)

    def enter(self, tensor: Any, rank: int) -> Any:
        return self.constant(tensor)

    def leave(self, tensor: Any, rank: int) -> Any:
        return opset.convert(tensor, openvino.Type.f32).output(0)


def _are_weights(tensor: Any) -> bool:
    op = tensor.get_node()
    if op.get_type_name() in _DEQUANTIZING:
        return all(map(_are_weights, op.input_values()))
    return is_constant(tensor)


def _kernel(weights: Any, *, is_transposed: bool) -> Any:
    """Rebuilds the ops that dequantize the weights, for the shape [outputs, inputs, 1]."""
    op = weights.get_node()
    if is_constant(weights):
        matrix = np.atleast_2d(op.data)
        return opset.constant(
            np.ascontiguousarray(matrix if is_transposed else matrix.T)[..., None]
        )
    operands = [_kernel(each, is_transposed=is_transposed) for each in op.input_values()]
    if op.get_type_name() == "Convert":
        return opset.convert(*operands, weights.get_element_type())
    return getattr(opset, op.get_type_name().lower())(*operands)


class Convolutions:
    """Computes matrix products as convolutions of width 1, on [rows, channels, positions].

    Without VNNI, OpenVINO's int8 product is no faster than its float32 one, but its int8
    convolution is twice as fast. Layers in float32 move too, which spares their transposes.
    """

    def is_layer(self, op: Any) -> bool:
        if op.get_type_name() != "MatMul" or op.get_attributes()["transpose_a"]:
            return False
        weights = op.input_value(1)
        return _are_weights(weights) and rank_of(weights) == 2 and rank_of(op.output(0)) in (2, 3)

    def layer(self, op: Any, operand: Any) -> Any:
        kernel = _kernel(op.input_value(1), is_transposed=op.get_attributes()["transpose_b"])
        return opset.convolution(operand, kernel, [1], [0], [0], [1]).output(0)

    def constant(self, tensor: Any) -> Any | None:
        values = tensor.get_node().data
        if math.prod(values.shape[:-1]) > 1:
            return None
        return opset.constant(values.reshape(1, -1, 1).copy()).output(0) if values.ndim else tensor

    def enter(self, tensor: Any, rank: int) -> Any:
        wide = tensor if rank == 3 else opset.unsqueeze(tensor, 0)
        return opset.transpose(wide, [0, 2, 1]).output(0)

    def leave(self, tensor: Any, rank: int) -> Any:
        wide = opset.transpose(tensor, [0, 2, 1])
        return (wide if rank == 3 else opset.squeeze(wide, [0])).output(0)
