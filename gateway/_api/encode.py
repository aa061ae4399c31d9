"""Turns a Python caller's value into an argument for the core, which checks and converts it.

gateway/_tf/arguments.py describes an argument. Flattener.java does this job for Java's values,
and reports the same flaws in the same words.
"""

import itertools
import math
import numbers
from typing import Any

import numpy as np

from gateway._api.values import MAX_ADDED, MAX_DEPTH, Array, taken_apart
from gateway._tf import dtypes
from gateway._tf.arguments import INVALID, ROWS, SPARSE, Argument, Part

_UNKNOWN, _STRING = dtypes.OTHER.code, dtypes.STRING.code
_NUMERIC = {
    np.dtype(dtype.name): dtype.code
    for dtype in dtypes.ALL
    if dtype not in (dtypes.STRING, dtypes.BFLOAT16)
}

_LISTS = frozenset({list, tuple, range})
_TEXTS = frozenset({str, bytes})
_NUMBERS = frozenset({int, float, complex})
_SCALARS = _TEXTS | _NUMBERS | {bool}
_PLAIN = _LISTS | _SCALARS
_GROUPS = (
    (_LISTS, "a list", "lists"),
    (_TEXTS, "text", "text"),
    (_NUMBERS, "a number", "numbers"),
    (frozenset({bool}), "a boolean", "booleans"),
)
_TOO_DEEP: Argument = INVALID, [(_UNKNOWN, (), None)], f"lists nested over {MAX_DEPTH} deep", 0
_TOO_MANY: Argument = (
    INVALID,
    [(_UNKNOWN, (), None)],
    f"lists that expand to over {MAX_ADDED:,} more items than they hold (give so many as one "
    "tensor)",
    0,
)


class _FlawError(Exception):
    """Reports an item that can be in no tensor, by its index among those at its depth."""

    def __init__(self, what: str, index: int) -> None:
        self.what = what
        self.index = index


def _numeric_part(array: Array) -> Part | None:
    code = _NUMERIC.get(array.dtype)
    if code is not None:
        return code, array.shape, array if array.flags.c_contiguous else array.copy()
    if array.dtype.name == "bfloat16":  # it has no buffer format
        return dtypes.BFLOAT16.code, array.shape, np.ascontiguousarray(array).view(np.uint16)
    if array.dtype.kind in "iufc":  # byte-swapped, or long double
        widest = {"i": np.int64, "u": np.uint64, "f": np.float64, "c": np.complex128}
        return _numeric_part(array.astype(widest[array.dtype.kind]))
    return None


def _plain(item: Any) -> Any:
    """Returns the built-in equivalent, if there is one."""
    if type(item) in _PLAIN:
        return item
    if isinstance(item, bytes | bytearray | memoryview):
        return bytes(item)
    if isinstance(item, str):
        return str.__str__(item)
    if hasattr(item, "__array__"):
        array = np.asarray(item)
        return item if array.dtype.kind in "mM" else array.tolist()  # a time would become an int
    if isinstance(item, list | tuple):
        return list(item)
    if isinstance(item, numbers.Number):
        return int(item) if isinstance(item, numbers.Integral) else float(item)  # type: ignore[arg-type]
    return item


def _check_alike(items: list[Any], types: set[type]) -> None:
    if any(types <= group for group, _, _ in _GROUPS):
        return
    first = None
    for index, item in enumerate(items):
        found = next((entry for entry in _GROUPS if type(item) in entry[0]), None)
        if found is None:
            what = "a null" if item is None else f"a value of type {type(item).__name__}"
            raise _FlawError(what, index)
        first = first or found
        if found is not first:
            raise _FlawError(f"{found[1]} among {first[2]}", index)


def _check_text(items: list[Any], types: set[type]) -> None:
    if str not in types or (bytes not in types and all(map(str.isascii, items))):
        return
    for index, item in enumerate(items):
        try:
            if type(item) is str:
                item.encode()
        except UnicodeEncodeError:
            raise _FlawError("text with an unpaired surrogate", index) from None


def _integers(items: list[Any]) -> Array | None:
    low, high = min(items), max(items)
    if low >= -(2**63) and high < 2**63:
        return np.array(items, np.int64)
    return np.array(items, np.uint64) if low >= 0 and high < 2**64 else None


def _as_float(number: Any, index: int) -> float:
    if type(number) is float:
        return number
    if abs(number) >= 2**1023:
        raise _FlawError("a number that no type can hold", index)
    # Rounding must not bring an integer from below int64's range into it.
    return (
        min(float(number), math.nextafter(-(2.0**63), -math.inf))
        if number < -(2**63)
        else float(number)
    )


def _numbers(items: list[Any], types: set[type]) -> Array:
    """Makes an array of the numbers, in a type that holds them exactly, if there is one."""
    if int not in types:
        return np.array(items, np.complex128 if complex in types else np.float64)
    if complex in types:
        return np.array([x if type(x) is complex else _as_float(x, i) for i, x in enumerate(items)])
    exact = None
    if float not in types:
        exact = _integers(items)
    elif all(type(x) is int or x.is_integer() for x in items) and max(map(abs, items)) > 2**53:
        exact = _integers([int(x) for x in items])
    return np.array([_as_float(x, i) for i, x in enumerate(items)]) if exact is None else exact


def _leaves(items: list[Any], types: set[type], shape: tuple[int, ...]) -> Part:
    if not items:
        return _UNKNOWN, shape, None
    if types <= _TEXTS:
        _check_text(items, types)
        return _STRING, shape, items
    array = np.array(items) if bool in types else _numbers(items, types)
    return _NUMERIC[array.dtype], shape, array


def _splits(rows: list[Any]) -> Part:
    ends = itertools.accumulate(map(len, rows), initial=0)
    return dtypes.INT64.code, (len(rows) + 1,), np.fromiter(ends, np.int64, len(rows) + 1)


def _stacked(arrays: list[Array]) -> Part | None:
    """Joins arrays that differ only in length, without making a Python number of each element."""
    first = arrays[0]
    alike = all(
        a.ndim and a.dtype == first.dtype and a.shape[1:] == first.shape[1:] for a in arrays
    )
    return _numeric_part(np.concatenate(arrays)) if alike else None


def _nested(value: Any) -> Argument:
    """Flattens nested lists a whole level at a time, so that built-in functions do the looping."""
    value = _plain(value)
    if type(value) is range and (refusal := _excess([value], MAX_DEPTH)):
        return refusal
    is_list = type(value) in _LISTS
    items = list(value) if is_list else [value]
    levels: list[Part] = []
    measured = False
    try:
        while True:
            types = set(map(type, items))
            if not (measured or types <= _SCALARS) and _may_multiply(items, types):
                if refusal := _excess(items, MAX_DEPTH - len(levels)):
                    return refusal
                measured = True
            if is_list and types == {np.ndarray} and (stacked := _stacked(items)):
                return ROWS, [stacked, *levels, _splits(items)]
            if not types <= _PLAIN:
                items = list(map(_plain, items))
                types = set(map(type, items))
            _check_alike(items, types)
            if not items or not types <= _LISTS:
                return ROWS, [_leaves(items, types, (len(items),) if is_list else ()), *levels]
            if len(levels) + 1 >= MAX_DEPTH:
                return _TOO_DEEP
            splits = _splits(items)
            if splits[2][-1] > MAX_ADDED and (refusal := _excess(items, MAX_DEPTH - len(levels))):
                return refusal
            levels.append(splits)
            items = list(itertools.chain.from_iterable(items))
    except _FlawError as flaw:
        shape = (len(items),) if is_list else ()
        return INVALID, [(_UNKNOWN, shape, None), *levels], flaw.what, flaw.index


def _may_multiply(items: list[Any], types: set[type]) -> bool:
    """Says whether the levels below these items may hold more than the caller has in memory.

    It passes over plain rows of scalars, which are the most numerous. Their splits show their size.
    """
    if range in types:
        return True
    if types <= _LISTS and type(next(itertools.chain.from_iterable(items), 0)) in _SCALARS:
        return False
    return len(set(map(id, items))) < len(items)


def _excess(items: list[Any], levels: int) -> Argument | None:
    """Refuses lists that go on for that many levels, or whose repeats add too many items.

    It expands nothing: it visits a list once in a level, and counts the ways that lead to it.
    """
    added, rows = 0, [(items, 1)]
    for _ in range(levels):
        distinct: dict[int, Any] = {}
        ways: dict[int, int] = {}
        for row, count in rows:
            if not _SCALARS.issuperset(map(type, row)):
                for key, item in zip(map(id, row), row, strict=True):
                    distinct[key], ways[key] = item, ways.get(key, 0) + count
        rows = []
        for item, count in zip(distinct.values(), ways.values(), strict=True):
            if type(item) is range:  # none of its items is in memory, and `len` may overflow
                added += count * len(item[: MAX_ADDED + 1])
            elif hasattr(item, "__array__") and (array := np.asarray(item)).dtype != object:
                added += (count - 1) * array.size
            elif type(row := _plain(item)) in _LISTS:
                added += (count - 1) * len(row)
                rows.append((row, count))
        if not rows:
            return _TOO_MANY if added > MAX_ADDED else None
    return _TOO_DEEP


def _dense(array: Array) -> Argument:
    if part := _numeric_part(array):
        return ROWS, [part]
    if array.dtype.kind in "mM":
        return INVALID, [(_UNKNOWN, (), None)], f"values of type {array.dtype}", 0
    if array.size == 0:
        return ROWS, [(_STRING, array.shape, [])]
    form, parts, *flaw = _nested(array.ravel().tolist())
    if len(parts) > 1:  # its elements are rows themselves
        return _nested(array.tolist())
    return form, [(parts[0][0], array.shape, parts[0][2])], *flaw


def _composite(form: int, components: list[Any]) -> Argument:
    parts = []
    for component in components:
        argument = _dense(np.asarray(component))
        if argument[0] == INVALID:
            return argument
        if len(argument[1]) > 1:
            return INVALID, [(_UNKNOWN, (), None)], "lists among its flat values", 0
        parts += argument[1]
    return form, parts


def encode(value: Any) -> Argument:
    if type(value) is np.ndarray:
        return _dense(value)
    if type(value) in _PLAIN or isinstance(value, str | bytes):
        return _nested(value)
    kind, parts = taken_apart(value)
    if kind != "dense":
        return _composite(ROWS if kind == "ragged" else SPARSE, parts)
    return _dense(np.asarray(value)) if hasattr(value, "__array__") else _nested(value)
