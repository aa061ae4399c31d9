"""Makes calls that no meter counts, and compares their answers, without numpy."""

import array
import math
import operator
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from gateway import _native
from gateway._load.arguments import Argument, Part, routed
from gateway._load.plan import Plan
from gateway._tf import dtypes

Answer: TypeAlias = Mapping[str, Sequence[Part]]
"""This has the tensors of each output, by the output's name."""

_TYPES = {dtype.code: dtype for dtype in dtypes.ALL}


@dataclass(frozen=True)
class Call:
    """Describes one call of a signature."""

    signature: str
    inputs: Mapping[str, Argument]

    @property
    def size(self) -> int:
        """Counts the elements that it feeds, by which the core chooses a shortcut."""
        return sum(math.prod(part[1]) for _, parts in self.inputs.values() for part in parts)


def _empty(shape: Sequence[int], dtype: dtypes.DType) -> Any:
    return array.array(dtype.array_code, [0]) * (math.prod(shape) * dtype.width)


def run(hold: _native.Hold, route: int, arguments: list[Argument]) -> list[list[Part]]:
    outputs = hold.answer(route, arguments, _empty, _TYPES)
    return [[(code, tuple(shape), data) for code, shape, data in parts] for _, parts in outputs]


def prepared(hold: _native.Hold, plan: Plan, call: Call) -> tuple[int, list[Argument]]:
    """Returns the call's route, and its arguments in that route's order."""
    index = hold.signature(0, call.signature)
    names = dict.fromkeys(port.spec.name for port in plan.signatures[index].inputs).keys()
    return routed(hold, 0, index, names, call.inputs, lambda argument: argument)


def answer(hold: _native.Hold, plan: Plan, call: Call) -> Answer:
    ports = plan.signatures[hold.signature(0, call.signature)].outputs
    outputs = run(hold, *prepared(hold, plan, call))
    return {port.spec.name: parts for port, parts in zip(ports, outputs, strict=True)}


def _floats(dtype: dtypes.DType, data: Any) -> Sequence[float]:
    if dtype is dtypes.BFLOAT16:
        return array.array("f", array.array("I", (bits << 16 for bits in data)).tobytes())
    return struct.unpack(f"{len(data)}e", data) if dtype.name == "float16" else data


def _part_difference(got: Part, want: Part, scale: float) -> float:
    dtype = _TYPES[want[0]]
    if got == want:
        return 0.0
    if got[:2] != want[:2] or not ("float" in dtype.name or "complex" in dtype.name):
        return math.inf
    ours, theirs = _floats(dtype, got[2]), _floats(dtype, want[2])
    if not math.isfinite(sum(ours) + sum(theirs)):
        pairs = list(zip(ours, theirs, strict=True))
        if any(str(a) != str(b) for a, b in pairs if not (math.isfinite(a) and math.isfinite(b))):
            return math.inf
        ours, theirs = (list(filter(math.isfinite, side)) for side in (ours, theirs))
    gap = max(map(abs, map(operator.sub, ours, theirs)), default=0.0)
    largest = max(scale, max(map(abs, theirs), default=0.0))
    return float(gap and (gap / largest if largest else math.inf))


def difference(got: Answer, want: Answer, scales: Mapping[str, float]) -> tuple[float, str]:
    """Returns the largest difference, and the output that has it.

    It is a fraction of that output's largest value, or of its entry in `scales` if that is larger.
    """
    if unlike := {(k, len(v)) for k, v in got.items()} ^ {(k, len(v)) for k, v in want.items()}:
        return math.inf, min(unlike)[0]
    gaps = (
        (_part_difference(a, b, scales.get(name, 0.0)), name)
        for name in want
        for a, b in zip(got[name], want[name], strict=True)
    )
    return max(gaps, default=(0.0, ""))
