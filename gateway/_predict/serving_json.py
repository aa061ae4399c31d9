"""Reads and writes values in the JSON of TensorFlow Serving's REST API."""

import base64
import binascii
import json
from collections import Counter
from typing import Any

import numpy as np

from gateway._api.values import Array, Ragged, Sparse, Value
from gateway._errors import GatewayError

MAX_BYTES = 1 << 30
"""This limits one request, or one line."""

_SPARSE_KEYS = {"indices", "values", "dense_shape"}


def _object(pairs: list[tuple[str, Any]]) -> Any:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        twice = next(key for key, count in Counter(key for key, _ in pairs).items() if count > 1)
        raise ValueError(f'the key "{twice}" appears twice in one object')
    if fields.keys() == {"b64"}:
        try:
            return base64.b64decode(fields["b64"], altchars=b"-_", validate=True)
        except (binascii.Error, TypeError, ValueError):
            raise ValueError(f'"b64" is not padded base64 text: {fields["b64"]!r:.40}') from None
    if fields.keys() == {"real", "imag"} and {type(part) for part in fields.values()} <= {
        int,
        float,
    }:
        return complex(**fields)
    return fields


def parse(text: str | bytes, what: str, first_line: int = 1) -> Any:
    """Parses JSON, in which `{"b64": ...}` stands for bytes. Bare NaN and Infinity are numbers."""
    if len(text) > MAX_BYTES:
        raise GatewayError(f"{what} is over the limit of 1 GiB. Give its instances as JSON Lines.")
    try:
        return json.loads(text, object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        where = f"line {first_line + error.lineno - 1}, column {error.colno}"
        is_lines = error.msg == "Extra data" and error.lineno > 1
        if not error.doc.strip():
            raise GatewayError(
                f"{what} is empty. Give it in a file, or on standard input."
            ) from None
        cure = "For one instance a line, add --jsonl." if is_lines else "Correct it there."
        start = max(error.pos - 10, 0)
        near = " ".join(error.doc[start : error.pos + 20].split())
        raise GatewayError(
            f"{what} is not JSON: {error.msg} ({where}), near {near!r}. {cure}"
        ) from None
    except UnicodeDecodeError as error:
        raise GatewayError(f"{what} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from None
    except RecursionError:
        raise GatewayError(
            f"{what} is nested too deeply. A tensor has 32 dimensions at most."
        ) from None
    except (OverflowError, ValueError) as error:
        raise GatewayError(f"{what} is invalid: {error}.") from None


def dump(reply: Any) -> bytes:
    return json.dumps(reply, ensure_ascii=False).encode() + b"\n"


def is_sparse(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == _SPARSE_KEYS


def stack_sparse(rows: list[Any]) -> Sparse:
    """Makes a batch of instances that are each a sparse tensor."""
    parts = [Sparse(**row) for row in rows]
    shapes = {part.shape for part in parts if part.dense_shape.ndim == 1}
    if len(shapes) != 1 or any(p.indices.size and p.indices.ndim != 2 for p in parts):
        raise GatewayError("Sparse instances need one dense_shape, and a list of lists as indices.")
    indices = [[row, *index] for row, part in enumerate(parts) for index in part.indices.tolist()]
    values = [value for part in parts for value in part.values.ravel().tolist()]
    return Sparse(indices, values, [len(rows), *shapes.pop()])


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


def rows(name: str, value: Value) -> list[Any]:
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
