"""Reads and writes TensorProtos, without numpy."""

import array
import math
from typing import Any

from gateway._errors import GatewayError
from gateway._tf import dtypes
from gateway._tf.arguments import Part
from gateway._tf.protos import Message

MAX_ELEMENTS = 1 << 28


def of_strings(items: list[bytes]) -> Part:
    return dtypes.STRING.code, (len(items),), items


def _filled(values: Any, count: int, width: int) -> Any:
    """Repeats the last value that is listed until there are enough, as TensorFlow does."""
    return values[: count * width] + values[-width:] * (count - len(values) // width)


def of_proto(name: str, tensor: Message) -> Part:
    dtype, shape = dtypes.of(tensor.dtype), [dim.size for dim in tensor.tensor_shape.dim]
    count, width = math.prod(shape), dtype.width
    if dtype is dtypes.OTHER or min(shape, default=0) < 0 or count > MAX_ELEMENTS:
        raise GatewayError(
            f'Input "{name}" is {dtype.name} with shape {shape}. It must be numbers, booleans or '
            f"strings, and {MAX_ELEMENTS} of them at most."
        )
    listed = getattr(tensor, dtype.proto_field)
    if dtype is dtypes.STRING:
        return dtype.code, tuple(shape), _filled(list(listed) or [b""], count, width)
    try:
        values = array.array(dtype.array_code, tensor.tensor_content or listed or [0] * width)
    except (OverflowError, ValueError):
        values = None
    if (
        values is None
        or len(values) % width
        or (tensor.tensor_content and len(values) != count * width)
    ):
        raise GatewayError(f'Input "{name}" does not hold {dtype.name} with shape {shape}.')
    return dtype.code, tuple(shape), _filled(values, count, width)


def fill(tensor: Message, part: Part) -> None:
    """Writes a value into an empty TensorProto."""
    tensor.dtype, shape, data = part
    tensor.tensor_shape.SetInParent()
    for size in shape:
        tensor.tensor_shape.dim.add(size=size)
    if tensor.dtype == dtypes.STRING.code:
        tensor.string_val.extend(item.encode() if isinstance(item, str) else item for item in data)
    elif data is not None:
        tensor.tensor_content = data.tobytes()
