"""Defines the form in which Python gives a call's inputs to the core, and picks their route.

Real calls and warm-up both come through here. An argument is a tuple (form, parts), and a part is
(dtype code, shape, data), where data is a contiguous buffer or a list of str and bytes.
native/core/values/argument.h describes the forms, and native/python/values.cc reads the tuples.
"""

from collections.abc import Callable, KeysView, Mapping
from typing import Any, TypeAlias, TypeVar

from gateway import _native

Part: TypeAlias = tuple[int, tuple[int, ...], Any]
Argument: TypeAlias = tuple[Any, ...]

ROWS, SPARSE, INVALID = 1, 2, 3
_ABSENT: Argument = (0, [])

_T = TypeVar("_T")


def dense(part: Part) -> Argument:
    return ROWS, [part]


def routed(
    hold: _native.Hold,
    version: int,
    signature: int,
    names: KeysView[str],
    given: Mapping[str, _T],
    encode: Callable[[_T], Argument],
) -> tuple[int, list[Argument]]:
    """Returns the route for a call of a signature, and the arguments in that route's order.

    `names` are the signature's inputs. Its own route is taken wherever it can be, since each route
    times its own calls. Other names are the parts of a ragged or sparse input, or else the core
    refuses them.
    """
    if given.keys() <= names:
        return signature, [encode(given[name]) if name in given else _ABSENT for name in names]
    return hold.respell(version, signature, list(given)), list(map(encode, given.values()))
