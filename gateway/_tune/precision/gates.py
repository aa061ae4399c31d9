"""Reads the gates that the user sets, and finds those that a signature must pass."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from gateway._errors import GatewayError
from gateway._graph.specs import TensorSpec

METRICS = ("cosine", "top1", "rank", "error", "agreement")
RATES = ("top1", "agreement")
_USUAL = 0.99
_LEAST_ROWS = 48
_CLASSES = re.compile("logit|prob|class|pred|score|softmax", re.IGNORECASE)
_NARROWEST_EMBEDDING = 32


@dataclass(frozen=True)
class Gate:
    """Bounds how far one output may be from TensorFlow's answers in float32."""

    output: str
    metric: str
    value: float

    def __str__(self) -> str:
        return f"{self.output}:{self.metric}:{self.value:g}"

    @property
    def allowance(self) -> float:
        """This is how far the metric may be from that of equal answers."""
        return self.value if self.metric == "error" else 1 - self.value

    @property
    def rows_needed(self) -> int:
        """A rate needs so many that one wrong row is within it. No number can show a rate of 1."""
        if self.metric not in RATES:
            return _LEAST_ROWS
        return max(_LEAST_ROWS, math.ceil(round(1 / (self.allowance or 1 - _USUAL), 3)))


def parse(text: str) -> Gate:
    def refuse(why: str) -> GatewayError:
        return GatewayError(f'--accept "{text}" {why}.')

    try:
        output, metric, number = text.rsplit(":", 2)  # an output's name may have a colon
        value = float(number)
    except ValueError:
        raise refuse("is not OUTPUT:METRIC:VALUE. Write it like logits:top1:0.99") from None
    if (metric := metric.strip().lower()) not in METRICS:
        raise refuse(f"has an unknown metric. Use one of {', '.join(METRICS)}")
    if metric == "error" and not 0 <= value < math.inf:
        raise refuse("needs the largest absolute error that you accept. Give a number like 0.01")
    if metric != "error" and not 0 < value <= 1:
        raise refuse(f"needs a value above 0 and at most 1. For 99%, write {_USUAL}")
    return Gate(output, metric, value)


def is_float(spec: TensorSpec) -> bool:
    return "float" in spec.dtype or "complex" in spec.dtype


def suggestion(spec: TensorSpec) -> Gate:
    width = spec.shape[-1] if spec.shape and len(spec.shape) > 1 else 1
    if spec.shape is not None and width == 1:
        return Gate(spec.name, "rank", _USUAL)
    has_classes = _CLASSES.search(spec.name) or (width or math.inf) < _NARROWEST_EMBEDDING
    return Gate(spec.name, "top1" if has_classes and spec.shape else "cosine", _USUAL)


def missing(given: Sequence[Gate], changed: Sequence[TensorSpec]) -> list[Gate]:
    """Suggests a gate for each float output that has none."""
    gated = {gate.output for gate in given}
    return [suggestion(spec) for spec in changed if is_float(spec) and spec.name not in gated]


def _fitted(gate: Gate, spec: TensorSpec) -> Gate:
    if is_float(spec) and gate.metric == "agreement":
        raise GatewayError(
            f'--accept {gate} is for integers and strings, and output "{spec.name}" has floats. '
            f"Use a gate like {suggestion(spec)}."
        )
    if not is_float(spec) and gate.metric not in RATES:
        raise GatewayError(
            f'--accept {gate} is for floats, and output "{spec.name}" is {spec}. '
            f"Use {Gate(spec.name, 'agreement', _USUAL)}."
        )
    return gate if is_float(spec) else Gate(gate.output, "agreement", gate.value)


def of_outputs(given: Sequence[Gate], changed: Sequence[TensorSpec]) -> tuple[Gate, ...]:
    """An integer or string output without a gate must agree as often as a top-1 gate demands."""
    found = [_fitted(gate, spec) for spec in changed for gate in given if gate.output == spec.name]
    rate = max((gate.value for gate in found if gate.metric == "top1"), default=_USUAL)
    gated = {gate.output for gate in found}
    return (*found, *(Gate(x.name, "agreement", rate) for x in changed if x.name not in gated))
