"""Reads the JSON for one tensor or feature.

An object's meaning depends on where it stands: `{"real": 1, "imag": 2}` may be a complex number, or
two inputs. So objects are read here, once that is known, and not while parsing.
"""

import base64
import itertools
import math
from collections.abc import Callable
from typing import Any

from gateway._api.values import MAX_DEPTH, Sparse
from gateway._errors import GatewayError

_NUMBERS = {int, float}
_FLOAT32_OVERFLOW = 2.0**128 - 2.0**103  # the least that rounds to infinity
_TO_STANDARD_BASE64 = str.maketrans("-_.", "+/=", " \t\n\v\f\r")


def is_binary(value: Any) -> bool:
    return isinstance(value, dict) and len(value) == 1 and isinstance(value.get("b64"), str)


def is_complex(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and value.keys() == {"real", "imag"}
        and set(map(type, value.values())) <= _NUMBERS
    )


def is_sparse(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"indices", "values", "dense_shape"}


def _binary(owner: str, text: str) -> bytes:
    """Decodes as Serving does, which skips white space and takes "=", "." or nothing as padding."""
    digits = text.translate(_TO_STANDARD_BASE64).rstrip("=")
    try:
        return base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)
    except ValueError:
        raise GatewayError(
            f'{owner} has a "b64" that is not base64: {text!r:.40}. Give the bytes in base64, with '
            "nothing before or after them."
        ) from None


def _element(owner: str, item: Any, float32: bool) -> Any:
    """Reads one element. What it does not know is left for the call to refuse, with its place."""
    if type(item) in _NUMBERS:
        # Serving makes an infinity of a number that a call from Python or Java would refuse.
        if float32 and abs(item) >= _FLOAT32_OVERFLOW:
            return math.inf if item > 0 else -math.inf
    elif is_binary(item):
        return _binary(owner, item["b64"])
    elif is_complex(item):
        try:
            return complex(**item)
        except OverflowError:
            raise GatewayError(f"{owner} has a number that no type can hold. Correct it.") from None
    return item


def _is_ready(value: Any, float32: bool) -> bool:
    """Says whether no element needs reading. It is much quicker than a visit to each."""
    items = [value]
    while (types := set(map(type, items))) == {list}:
        items = list(itertools.chain.from_iterable(items))
    if float32 and types & _NUMBERS:
        return types <= _NUMBERS and max(map(abs, items)) < _FLOAT32_OVERFLOW
    return types.isdisjoint({dict, list})


def _each(read: Callable[[Any], Any], value: Any, depth: int) -> Any:
    if type(value) is list and depth > 0:
        return [_each(read, item, depth - 1) for item in value]
    return read(value)


def dense(owner: str, value: Any, float32: bool) -> Any:
    """Returns the value with bytes and complex numbers for its objects. Errors name `owner`."""
    if _is_ready(value, float32):
        return value
    return _each(lambda item: _element(owner, item, float32), value, MAX_DEPTH)


def sparse(owner: str, value: dict[str, Any], float32: bool) -> Sparse:
    return Sparse(value["indices"], dense(owner, value["values"], float32), value["dense_shape"])
