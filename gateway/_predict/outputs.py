"""Makes a call's outputs ready for JSON, as rows ("predictions") or as columns ("outputs")."""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np

from gateway._api.values import Array, Ragged, Sparse, Value
from gateway._errors import GatewayError


def _string(value: bytes, binary: bool) -> Any:
    if not binary:
        try:
            return value.decode()
        except UnicodeDecodeError:
            pass  # JSON text cannot hold it
    return {"b64": base64.b64encode(value).decode()}


def _objects(items: list[Any], like: Array) -> Array:
    return np.fromiter(items, object, len(items)).reshape(like.shape)


def _printable(array: Array, binary: bool) -> Array:
    if array.dtype.kind == "O":
        return _objects([_string(value, binary) for value in array.flat], array)
    if array.dtype.kind == "c":
        real, imag = (
            _printable(part, binary).ravel().tolist() for part in (array.real, array.imag)
        )
        return _objects([{"real": a, "imag": b} for a, b in zip(real, imag, strict=True)], array)
    if array.dtype.name in ("bfloat16", "float16", "float32"):
        # The shortest digits that give the same float32: 0.1, not 0.10000000149011612.
        return array.astype(np.float32).astype(str).astype(np.float64)
    return array


def column(name: str, value: Value) -> Any:
    """Makes a whole output ready for JSON. One that is named *_bytes is binary."""
    binary = name.endswith("_bytes")
    if isinstance(value, Ragged):
        return Ragged(_printable(value.flat_values, binary), value.nested_row_splits).tolist()
    if isinstance(value, Sparse):
        return {
            "indices": value.indices.tolist(),
            "values": _printable(value.values, binary).tolist(),
            "dense_shape": value.dense_shape.tolist(),
        }
    return _printable(value, binary).tolist()


def _split(name: str, value: Value) -> list[Any]:
    """Splits an output of rank 1 or more along its first dimension."""
    whole = column(name, value)
    if not isinstance(value, Sparse):
        return list(whole)
    count, *shape = whole["dense_shape"]
    found = [{"indices": [], "values": [], "dense_shape": shape} for _ in range(count)]
    for (row, *index), item in zip(whole["indices"], whole["values"], strict=True):
        found[row]["indices"].append(index)
        found[row]["values"].append(item)
    return found


def columns(result: Mapping[str, Value]) -> Any:
    whole = {name: column(name, value) for name, value in result.items()}
    return next(iter(whole.values())) if len(whole) == 1 else whole


def rows(result: Mapping[str, Value], instances: int, *, one_each: bool = False) -> list[Any]:
    """Returns the predictions. As in Serving, the outputs need agree only with each other.

    `one_each` demands a prediction for each instance. So does a sparse output, whose first
    dimension can be far larger than memory.
    """
    if not result:
        return [{} for _ in range(instances)]
    first, shape = next((name, value.shape) for name, value in result.items())
    if one_each or not shape or any(isinstance(value, Sparse) for value in result.values()):
        wanted, what = instances, "instances"
    else:
        wanted, what = shape[0] or 0, f'rows of "{first}"'
    for name, value in result.items():
        if value.shape[:1] != (wanted,):
            raise GatewayError(
                f'Output "{name}" has shape {list(value.shape)}, which is not a row for each of '
                f'the {wanted} {what}. Use "inputs", which asks for whole outputs.'
            )
    split = [_split(name, value) for name, value in result.items()]
    if len(split) == 1:
        return split[0]
    return [dict(zip(result, row, strict=True)) for row in zip(*split, strict=True)]
