"""Decides which plan to try next, and which plans win. It runs nothing."""

import itertools
import math
import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from gateway._backends.settings import BackendName, Precision, Step
from gateway._tf import processors
from gateway._tune.requests import Request
from gateway._tune.trials.timing import Timing

MARGIN = 1.03
"""A plan must gain this much, so that noise does not choose one."""
ONE_THREAD_MARGIN = 1.15
"""One thread a call must gain this much. A busy moment favours it, and it cannot adapt later."""
FAR_AHEAD = 2.0
"""Once OpenVINO has this speed on every request, plans without it are not tried."""
ROWS_REACH = 4
"""The row backend gains nothing from a batch, so it takes so many times a timed size at most."""


@dataclass(eq=False)
class Candidate:
    """Holds one plan, and what its trials have shown so far."""

    backend: BackendName = "tensorflow"
    engine_threads: int = 0
    timings: dict[Request, Timing] = field(default_factory=dict)
    difference: float = 0.0
    rejection: str = ""
    differs_on: Request | None = None
    """It was rejected for its answer to this."""
    precision: Precision = "float32"

    @property
    def features(self) -> list[str]:
        named = {
            "OpenVINO": self.backend == "engine",
            "one thread a call": self.engine_threads == 1,
            "row by row": self.backend == "rows",
            "frozen": self.backend == "frozen",
        }
        return [name for name, chosen in named.items() if chosen]

    @property
    def name(self) -> str:
        return ", ".join(self.features) or "defaults"

    def speed(self, request: Request) -> float:
        if self.rejection or (self.features and request not in self.timings):
            return 0.0
        return self.timings[request].speed if self.features else 1.0

    def worth(self, request: Request) -> float:
        margin = MARGIN if self.features else 1.0
        return self.speed(request) / margin / ONE_THREAD_MARGIN**self.engine_threads


def figures(tried: Sequence[Candidate], request: Request) -> dict[Candidate, tuple[float, float]]:
    """Returns the seconds of a call and the speed of each plan that was timed, and of the defaults.

    A machine's speed drifts from one plan's trial to the next, so all times derive from one time of
    the untuned model.
    """
    timings = {plan: plan.timings[request] for plan in tried if request in plan.timings}
    if not timings:
        return {}
    untuned = statistics.median(timing.untuned_seconds for timing in timings.values())
    speeds = {plan: timing.speed for plan, timing in timings.items()}
    speeds |= {plan: 1.0 for plan in tried if not plan.features}
    return {plan: (untuned / speed, speed) for plan, speed in speeds.items()}


def next_to_try(
    tried: Sequence[Candidate], backends: Collection[BackendName], requests: Sequence[Request]
) -> Candidate | None:
    """Returns the next plan that may still win. `backends` are those that the model allows."""
    openvino = [each for each in tried if each.backend == "engine"]
    plans = [Candidate("rows"), Candidate("engine")]
    if processors.count() > 1 and openvino and not openvino[0].rejection:
        plans.append(Candidate("engine", engine_threads=1))
    if all(min(map(each.speed, requests)) < FAR_AHEAD for each in openvino):
        plans.append(Candidate("frozen"))
    done = [each.name for each in tried]
    return next(
        (plan for plan in plans if plan.backend in backends and plan.name not in done), None
    )


@dataclass(frozen=True)
class Choice:
    """Says which plan runs each request."""

    plans: Mapping[Request, Candidate]

    @property
    def engine_threads(self) -> int:
        return max(plan.engine_threads for plan in self.plans.values())

    @property
    def used(self) -> list[Candidate]:
        """Lists its plans, but for the defaults."""
        return [plan for plan in dict.fromkeys(self.plans.values()) if plan.features]

    def steps(self, signature: str) -> tuple[Step, ...]:
        """Changes the backend halfway between two sizes, on a scale of ratios."""
        own = [
            Step(request.size, plan.backend, plan.precision)
            for request, plan in self.plans.items()
            if request.signature == signature
        ]
        steps = [Step(0, *own[0].kind)]
        for below, above in itertools.pairwise(own):
            if above.kind != below.kind:
                change = math.isqrt(below.from_size * above.from_size)
                if below.backend == "rows":
                    change = min(change, ROWS_REACH * below.from_size)
                steps.append(Step(change + 1, *above.kind))
        if own[-1].backend == "rows":
            steps.append(Step(1 + ROWS_REACH * own[-1].from_size, "tensorflow"))
        return tuple(steps)


def choose(tried: Sequence[Candidate], requests: Sequence[Request]) -> Choice:
    """Returns the best plan for each request. OpenVINO has one number of threads for them all."""

    def with_threads(threads: int) -> dict[Request, Candidate]:
        pool = [
            each for each in tried if each.backend != "engine" or each.engine_threads == threads
        ]
        return {r: max(pool, key=lambda plan: plan.worth(r)) for r in requests}

    def worth(plans: Mapping[Request, Candidate]) -> float:
        return statistics.geometric_mean(plan.worth(request) for request, plan in plans.items())

    return Choice(max(map(with_threads, (0, 1)), key=worth))
