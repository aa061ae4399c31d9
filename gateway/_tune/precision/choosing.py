"""Decides which reduced precisions to try again, and which win. It runs nothing."""

import itertools
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gateway._backends.settings import Precision, Reduced
from gateway._load.tuned.calls import Call
from gateway._tune.precision.scoring import HEADROOM, Score
from gateway._tune.requests import Request
from gateway._tune.search import MARGIN
from gateway._tune.trials.timing import Timing

MOST_KEPT = 0.6
"""At most this share of the layers stay in float32."""
_COPY_MARGIN = 1.05
"""Each further precision in a plan holds the weights again, and must gain this much."""


@dataclass(eq=False)
class Attempt:
    """Holds one reduced form of a model, and what its trial has shown."""

    precision: Precision
    folder: Path
    """This has its graphs."""
    stated: Reduced
    timings: dict[Request, Timing] = field(default_factory=dict)
    """These are against the plan in float32."""
    scores: list[Score] = field(default_factory=list)
    worst: Sequence[Call] = ()
    """Each of these has one sample, which alone fails a gate."""
    rejection: str = ""
    """This says why it cannot be used, unless a gate does."""

    @property
    def name(self) -> str:
        kept, layers = self.stated.float32_layers, self.stated.layers
        return self.precision + f", {kept} of {layers} layers in float32" * bool(kept)

    @property
    def passes(self) -> bool:
        return not self.rejection and all(score.passes for score in self.scores)


def share_left(failed: Attempt) -> float:
    """Estimates the share of its squared error that would pass. It always takes a real step."""

    def share(score: Score) -> float:
        ratio = HEADROOM * score.gate.allowance / score.loss
        return ratio if score.gate.metric in ("cosine", "rank") else ratio**2

    return min(max(min(share(each) for each in failed.scores if not each.passes), 0.2), 0.7)


def _speed(attempt: Attempt | None, request: Request) -> float:
    return attempt.timings[request].speed / MARGIN if attempt else 1.0


def is_worth_repair(attempt: Attempt, others: Sequence[Attempt]) -> bool:
    """Says whether it has failed a gate, but could still win with more layers in float32."""
    rivals = [None, *(each for each in others if each.passes)]
    return not (attempt.passes or attempt.rejection) and any(
        all(_speed(attempt, request) > _speed(rival, request) for rival in rivals)
        for request in attempt.timings
    )


def choose(
    attempts: Sequence[Attempt], requests: Sequence[Request]
) -> Mapping[Request, Attempt | None]:
    """Returns the fastest for each request that has passed, or None for the plan in float32."""
    pool = [None, *(each for each in attempts if each.passes)]
    subsets = (some for n in range(len(pool)) for some in itertools.combinations(pool, n + 1))

    def fastest(some: Sequence[Attempt | None]) -> dict[Request, Attempt | None]:
        return {r: max(some, key=lambda each: _speed(each, r)) for r in requests}

    def worth(plans: Mapping[Request, Attempt | None]) -> float:
        speed = statistics.geometric_mean(_speed(plan, r) for r, plan in plans.items())
        return speed / _COPY_MARGIN ** len(set(plans.values()))

    return max(map(fastest, subsets), key=worth)
