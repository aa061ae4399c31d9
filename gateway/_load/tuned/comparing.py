"""Compares two answers, by the definition in native/core/values/compare.h."""

import math
from collections.abc import Mapping

from gateway import _native
from gateway._load.tuned.calls import Answer
from gateway._tf import dtypes
from gateway._tf.arguments import Part


def _has_floats(part: Part) -> bool:
    return any(word in dtypes.name_of(part[0]) for word in ("float", "complex"))


def typical_sizes(answer: Answer) -> dict[str, float]:
    floats = ((name, part) for name, parts in answer.items() for part in parts if _has_floats(part))
    return {name: _native.typical_size(code, bytes(data)) for name, (code, _, data) in floats}


def _of_parts(got: Part, want: Part, least_floor: float) -> float:
    if got[:2] == want[:2] and _has_floats(want):
        return _native.difference(want[0], bytes(got[2]), bytes(want[2]), least_floor)[0]
    return 0.0 if got == want else math.inf


def difference(got: Answer, want: Answer, least_floors: Mapping[str, float], name: str) -> float:
    """Returns how far apart they are in the output of that name."""
    ours, theirs = got.get(name, ()), want.get(name, ())
    if len(ours) != len(theirs):
        return math.inf
    pairs = zip(ours, theirs, strict=True)
    return max(_of_parts(a, b, least_floors.get(name, 0.0)) for a, b in pairs)
