"""Builds serialized tf.Example messages. Example.java does the same for Java."""

import math
import numbers
import struct
from collections.abc import Mapping
from typing import Any

from gateway._errors import GatewayError
from gateway._tf import protos


def _kind(value: Any) -> str | None:
    if isinstance(value, str | bytes):
        return "bytes_list"
    if isinstance(value, numbers.Integral):
        return "int64_list"
    return "float_list" if isinstance(value, numbers.Real) else None


def _convert(value: Any, kind: str) -> Any:
    """Raises OverflowError or UnicodeEncodeError for what the kind cannot hold."""
    if kind == "bytes_list":
        return value.encode() if isinstance(value, str) else value
    if kind == "int64_list":
        if not -(2**63) <= value < 2**63:
            raise OverflowError
        return int(value)
    if math.isfinite(value):
        struct.pack("<f", value)
    return float(value)


def _fill(feature: Any, name: str, given: Any) -> None:
    def refuse(what: str) -> GatewayError:
        return GatewayError(
            f'Feature "{name}" has {what}. Give one value or a flat list: all text, or all numbers '
            "that fit int64 or float32."
        )

    def plain(value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else value

    given = plain(given)
    values = [plain(v) for v in given] if isinstance(given, list | tuple | range) else [given]
    kinds = [_kind(value) for value in values]
    for index, found in enumerate(kinds):
        if found is None:
            raise refuse(
                f"{'a null' if values[index] is None else 'an unusable value'} at [{index}]"
            )
        if (found == "bytes_list") != (kinds[0] == "bytes_list"):
            raise refuse("both text and numbers")
    kind = "float_list" if "float_list" in kinds else kinds[0] if kinds else None
    for index, value in enumerate(values):
        assert kind is not None
        try:
            getattr(feature, kind).value.append(_convert(value, kind))
        except (OverflowError, UnicodeEncodeError):
            raise refuse(f"an unusable value at [{index}]") from None


def example(features: Mapping[str, Any]) -> bytes:
    """Returns a serialized tf.Example, for signatures that parse one.

    Each feature is one value or a flat list. Text and bytes make a bytes list, integers and
    booleans an int64 list, and a list with any float in it a float list. An empty list makes a
    feature with no values, which every parser takes as missing.
    """
    message = protos.message("Example")()
    message.features.SetInParent()
    for name, given in features.items():
        _fill(message.features.feature[name], name, given)
    return bytes(message.SerializeToString(deterministic=True))
