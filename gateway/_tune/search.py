"""Decides which plans to try, which to reject, and which wins."""

import itertools
import math
import os
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from gateway._api.values import taken_apart
from gateway._errors import GatewayError
from gateway._load.settings import Settings
from gateway._tune.trial import Measurement

FINALISTS = 3
MARGIN = 1.03
"""Each added setting must gain this much, so that noise does not choose one."""


@dataclass
class Candidate:
    """Holds one plan, and what its trials have shown so far."""

    frozen: bool
    settings: Settings
    seconds: list[float] = field(default_factory=list)
    difference: float = 0.0
    rejection: str = ""

    @property
    def features(self) -> list[str]:
        named = {
            "frozen": self.frozen,
            "XLA": self.settings.xla,
            "oneDNN on": self.settings.onednn is True,
            "oneDNN off": self.settings.onednn is False,
            "one intra-op thread": self.settings.intra_op_threads == 1,
        }
        return [name for name, chosen in named.items() if chosen]

    @property
    def best(self) -> float:
        return min(self.seconds)

    @property
    def cost(self) -> float:
        return math.inf if self.rejection else self.best * MARGIN ** len(self.features)


Track: TypeAlias = Callable[[list[Candidate], str], Iterable[Candidate]]
"""This yields the plans that it is given, and may show progress under the title."""


def candidates(*, can_freeze: bool) -> list[Candidate]:
    """Lists the plans to try, with the defaults first."""
    engines = [(False, None), (True, None), (False, True), (False, False)]
    threads = (0, 1) if len(os.sched_getaffinity(0)) > 1 else (0,)
    return [
        Candidate(frozen, Settings(xla, onednn, count))
        for frozen, (xla, onednn), count in itertools.product((False, True), engines, threads)
        if can_freeze or not frozen
    ]


def _array_difference(got: Any, want: Any) -> float:
    if got.shape != want.shape:
        return math.inf
    if want.dtype.kind in "biuO":
        return 0.0 if np.array_equal(got, want) else math.inf
    got, want = got.astype(np.complex128), want.astype(np.complex128)
    finite = np.isfinite(want) & np.isfinite(got)
    if not np.array_equal(got[~finite], want[~finite], equal_nan=True):
        return math.inf
    gap = np.abs(got[finite] - want[finite]).max(initial=0)
    return float(gap and gap / np.abs(want[finite]).max(initial=np.finfo(float).tiny))


def difference(got: Mapping[str, Any], want: Mapping[str, Any]) -> tuple[float, str]:
    """Returns the largest difference, as a fraction of its output's largest value, and where."""
    return max(
        (_array_difference(a, b), name)
        for name in want
        for a, b in zip(taken_apart(got[name])[1], taken_apart(want[name])[1], strict=True)
    )


def search(
    plans: list[Candidate],
    measure: Callable[[Candidate, float | None], Measurement],
    tolerance: float,
    track: Track,
) -> Candidate:
    """Fills in each plan's results, and returns the winner. `measure` takes a time limit."""
    start = time.monotonic()
    reference = measure(plans[0], None)
    plans[0].seconds.append(reference.seconds)
    timeout = 30 + 5 * (time.monotonic() - start)

    def attempt(plan: Candidate) -> None:
        try:
            measured = measure(plan, timeout)
        except GatewayError as error:
            plan.rejection = str(error).splitlines()[0]
            return
        plan.seconds.append(measured.seconds)
        plan.difference, output = difference(measured.outputs, reference.outputs)
        if plan.difference > tolerance:
            plan.rejection = f"output {output} differs"

    # The defaults run again, to see whether the model agrees with itself.
    for plan in track(plans, "Trying plans"):
        attempt(plan)
        if plans[0].rejection:
            raise GatewayError(
                f"Two runs of the untuned model disagree ({plans[0].rejection}), so no plan can be "
                "checked. Give its random ops a seed, or raise --tolerance."
            )
    finalists = sorted(plans[1:], key=lambda plan: plan.cost)[:FINALISTS]
    for plan in track([plan for plan in finalists if not plan.rejection], "Confirming the best"):
        attempt(plan)
    return min(plans, key=lambda plan: plan.cost)
