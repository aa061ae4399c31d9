"""A TensorProto as an argument for the core, in the form that _encode.py describes.

It does without numpy, which a JVM's Python does not otherwise import.
"""

import array
import math
from collections.abc import Sequence
from typing import Any

from gateway._errors import GatewayError
from gateway._tf import dtypes
from gateway._tf.protos import Message

MAX_ELEMENTS = 1 << 28

ABSENT: tuple[Any, ...] = (0, [])
_ROWS = 1

# The field that lists a type's values, and the array code of one.
_FIELDS = {
    "float16": ("half_val", "H"),
    "bfloat16": ("half_val", "H"),
    "float32": ("float_val", "f"),
    "float64": ("double_val", "d"),
    "complex64": ("scomplex_val", "f"),
    "complex128": ("dcomplex_val", "d"),
    "int8": ("int_val", "b"),
    "int16": ("int_val", "h"),
    "int32": ("int_val", "i"),
    "int64": ("int64_val", "q"),
    "uint8": ("int_val", "B"),
    "uint16": ("int_val", "H"),
    "uint32": ("uint32_val", "I"),
    "uint64": ("uint64_val", "Q"),
    "bool": ("bool_val", "B"),
}


def _argument(dtype: str, shape: Sequence[int], data: Any) -> tuple[Any, ...]:
    return _ROWS, [(dtypes.CODES[dtype], tuple(shape), data)]


def of_strings(items: list[bytes]) -> tuple[Any, ...]:
    return _argument("string", [len(items)], items)


def _filled(values: Any, count: int, width: int) -> Any:
    """As TensorFlow does, repeats the last value that is listed."""
    return values[: count * width] + values[-width:] * (count - len(values) // width)


def of_proto(name: str, tensor: Message) -> tuple[Any, ...]:
    dtype, shape = dtypes.name_of(tensor.dtype), [dim.size for dim in tensor.tensor_shape.dim]
    count = math.prod(shape)
    if dtype == "other" or min(shape, default=0) < 0 or count > MAX_ELEMENTS:
        raise GatewayError(
            f'Input "{name}" is {dtype} with shape {shape}. It must be numbers, booleans or '
            f"strings, and {MAX_ELEMENTS} of them at most."
        )
    if dtype == "string":
        return _argument(dtype, shape, _filled(list(tensor.string_val) or [b""], count, 1))
    (field, code), width = _FIELDS[dtype], 2 if dtype.startswith("complex") else 1
    try:
        values = array.array(code, tensor.tensor_content or getattr(tensor, field) or [0] * width)
    except (OverflowError, ValueError):
        values = None
    if (
        values is None
        or len(values) % width
        or (tensor.tensor_content and len(values) != count * width)
    ):
        raise GatewayError(f'Input "{name}" does not hold {dtype} with shape {shape}.')
    return _argument(dtype, shape, _filled(values, count, width))
