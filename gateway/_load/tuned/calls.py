"""Makes calls that no meter counts, without numpy."""

import array
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from gateway import _native
from gateway._backends.plan import Packing
from gateway._load.plan import Plan
from gateway._tf import dtypes
from gateway._tf.arguments import Argument, Part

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


def _parts(outputs: list[Any]) -> list[list[Part]]:
    return [[(code, tuple(shape), data) for code, shape, data in parts] for _, parts in outputs]


def run(ref: _native.ModelRef, selector: int, arguments: list[Argument]) -> list[list[Part]]:
    return _parts(ref.answer(selector, arguments, _empty, _TYPES))


def with_bins(packing: Packing, inputs: list[Part]) -> list[Part] | None:
    """Returns what the graph of a partition that skips padding is fed, unless it would decline."""
    return next(iter(_parts(_native.with_bins(packing, inputs, _empty, _TYPES))), None)


def fetch(ref: _native.ModelRef, tensors: Sequence[str]) -> list[Part]:
    """Reads dense tensors of the graph that need no input."""
    return [value for (value,) in run(ref, ref.select_by_graph_names([], tensors, []), [])]


def prepared(
    ref: _native.ModelRef, call: Call, fetches: Sequence[str] = ()
) -> tuple[int, list[Argument]]:
    """Returns the call's selector and arguments. Any `fetches` replace the signature's outputs."""
    return ref.select(call.signature, list(call.inputs), [], fetches), list(call.inputs.values())


def answer(ref: _native.ModelRef, plan: Plan, call: Call) -> Answer:
    ports = plan.signatures[ref.signature(call.signature)].outputs
    outputs = run(ref, *prepared(ref, call))
    return {port.spec.name: parts for port, parts in zip(ports, outputs, strict=True)}
