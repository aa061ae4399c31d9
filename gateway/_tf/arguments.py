"""Defines the form in which Python gives a call's inputs to the core.

Real calls and warm-up both come through here. An argument is a tuple (form, parts), and a part is
(dtype code, shape, data), where data is a contiguous buffer or a list of str and bytes.
native/core/values/argument.h describes the forms, and native/python/values.cc reads the tuples.
"""

from typing import Any, TypeAlias

Part: TypeAlias = tuple[int, tuple[int, ...], Any]
Argument: TypeAlias = tuple[Any, ...]

ROWS, SPARSE, INVALID = 1, 2, 3


def dense(part: Part) -> Argument:
    return ROWS, [part]
