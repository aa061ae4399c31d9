"""Measures rows of an output against TensorFlow's, by the metric of a gate. It runs nothing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from gateway._api.values import Array
from gateway._errors import GatewayError
from gateway._tune.precision.gates import RATES, Gate

HEADROOM = 0.8
"""A plan may use this share of a gate's allowance, since other rows will be a little worse."""
_WORST_SHOWN = 3
_ROUNDING = 1e-12


def _cosine_loss(got: Array, want: Array) -> float:
    ours, theirs = (each.ravel().astype(np.result_type(each, float)) for each in (got, want))
    return float(1 - np.vdot(ours, theirs).real / np.linalg.norm(ours) / np.linalg.norm(theirs))


def _error(got: Array, want: Array) -> float:
    differ = (got != want) & ~(np.isnan(got) & np.isnan(want))
    return float(np.abs(got[differ] - want[differ].astype(np.result_type(want, float))).max())


def _ranks(values: Array) -> Array:
    """Equal values share the mean of their ranks."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(np.cumsum(counts) - (counts - 1) / 2)[places]


_LOSSES: Mapping[str, Callable[[Array, Array], float]] = {
    "cosine": _cosine_loss,
    "error": _error,
    "top1": lambda got, want: float(np.mean(got.argmax(-1) != want.argmax(-1))),
    "agreement": lambda got, want: float(np.mean(got != want)),
}


def require_meaning(gate: Gate, rows: list[Array]) -> None:
    """Refuses a gate that these answers of TensorFlow would pass with almost any plan."""
    widths = {"top1": (row.shape[-1] if row.ndim else 1 for row in rows)}
    if max((widths | {"cosine": (row.size for row in rows)}).get(gate.metric, [2])) < 2:
        raise GatewayError(
            f'--accept {gate} needs several numbers in each row, and output "{gate.output}" has '
            "one. Use the metric rank or error."
        )


@dataclass(frozen=True)
class Score:
    """Says how a plan did at one gate."""

    gate: Gate
    loss: float
    """This is how far the metric is from that of equal answers."""
    rows: int
    worst: tuple[tuple[int, float], ...]
    """These are the numbers of the worst samples, each with its own value."""

    @property
    def passes(self) -> bool:
        return self.loss <= HEADROOM * self.gate.allowance + _ROUNDING

    @property
    def culprit(self) -> int | None:
        """This is the number of the worst sample, if that alone fails the gate."""
        return None if self.passes or self.gate.metric in (*RATES, "rank") else self.worst[0][0]

    @property
    def value(self) -> float:
        return self.loss if self.gate.metric == "error" else 1 - self.loss

    def __str__(self) -> str:
        gate = self.gate
        return f"{gate.output} {gate.metric} {self.value:.5g} on {self.rows} samples"


class Tally:
    """Collects the rows of one output, for one gate."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._losses: dict[int, float] = {}
        self._ranked: dict[int, tuple[Array, Array]] = {}

    def add(self, number: int, got: Array, want: Array) -> None:
        metric = self._gate.metric
        worst = np.inf if metric == "error" else 1.0
        if got.shape != want.shape:
            self._losses[number] = worst
        elif metric == "rank":
            self._ranked[number] = got.ravel(), want.ravel()
        elif np.array_equal(got, want, equal_nan=want.dtype.kind in "fc"):
            self._losses[number] = 0.0
        else:
            with np.errstate(all="ignore"):
                loss = _LOSSES[metric](got, want)
            self._losses[number] = loss if np.isfinite(loss) else worst

    def is_lost(self, rows: int) -> bool:
        """Says whether the gate would fail even if the rest of so many rows were exact."""
        losses = self._losses.values()
        loss = sum(losses) / rows if self._gate.metric in RATES else max(losses, default=0.0)
        return not Score(self._gate, loss, rows, ()).passes

    def _by_rank(self) -> tuple[float, dict[int, float]]:
        """Returns the loss of Spearman's correlation, and how many places each row has moved."""
        sides = zip(*self._ranked.values(), strict=True)
        ours, theirs = (_ranks(np.concatenate(side)) for side in sides)
        ends = np.cumsum([want.size for _, want in self._ranked.values()])
        moves = (float(each.max(initial=0)) for each in np.split(abs(ours - theirs), ends[:-1]))
        with np.errstate(all="ignore"):
            loss = 0.0 if np.array_equal(ours, theirs) else 1 - np.corrcoef(ours, theirs)[0, 1]
        return float(np.nan_to_num(loss, nan=1.0)), dict(zip(self._ranked, moves, strict=True))

    def score(self) -> Score:
        metric, own = self._gate.metric, self._losses
        if metric in RATES:
            loss = sum(own.values()) / len(own)
        elif own:  # for a rank, these are the rows of another shape
            loss = max(own.values())
        else:
            loss, own = self._by_rank()
        numbers = sorted(filter(own.get, own), key=lambda number: -own[number])[:_WORST_SHOWN]
        worst = tuple((n, own[n] if metric in ("error", "rank") else 1 - own[n]) for n in numbers)
        return Score(self._gate, loss, len(self._losses) + len(self._ranked), worst)
