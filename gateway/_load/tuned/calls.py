"""Makes calls that no meter counts, without numpy."""

import array
import math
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
