"""Decides which plan to try next, and which plans win. It runs nothing."""

import itertools
import math
import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gateway._load.settings import Settings, Step, Way
from gateway._tune.requests import Request
from gateway._tune.trials.timing import Timing

MARGIN = 1.03
"""Each added setting must gain this much, so that noise does not choose one."""
FAR_AHEAD = 2.0
"""Once the engine has this speed on every request, plans without it are not tried."""
ROWS_REACH = 4
"""The row engine gains nothing from a batch, so it takes so many times a timed size at most."""


@dataclass(eq=False)
class Candidate:
    """Holds one plan, and what its trials have shown so far."""

    way: Way = "tensorflow"
    settings: Settings = field(default_factory=Settings)
    base: "Candidate | None" = None
    """It differs from that one by one setting."""
    timings: dict[Request, Timing] = field(default_factory=dict)
    difference: float = 0.0
    rejection: str = ""

    @property
    def features(self) -> list[str]:
        named = {
            "OpenVINO": self.way == "engine",
            "one thread a call": self.settings.engine_threads == 1,
            "row by row": self.way == "rows",
            "frozen": self.way == "frozen",
            "XLA": self.settings.xla,
            "oneDNN on": self.settings.onednn is True,
            "oneDNN off": self.settings.onednn is False,
            "one intra-op thread": self.settings.intra_op_threads == 1,
        }
        return [name for name, chosen in named.items() if chosen]

    @property
    def name(self) -> str:
        return ", ".join(self.features) or "defaults"

    def speed(self, request: Request) -> float:
        if self.rejection or (self.features and request not in self.timings):
            return 0.0
        return self.timings[request].speed if self.features else 1.0

    def slows(self, requests: Sequence[Request]) -> bool:
        """Says whether it has a setting of the process, which no call escapes, and loses by it."""
        is_shared = self.way != "engine" and self.settings != Settings()
        return is_shared and min(map(self.speed, requests)) * MARGIN < 1

    def worth(self, request: Request) -> float:
        return self.speed(request) / MARGIN ** len(self.features)


@dataclass(frozen=True)
class Offer:
    """Lists what can be tried on this model and machine."""

    ways: Collection[Way]
    engine_changes: Sequence[Mapping[str, Any]]
    changes: Sequence[Mapping[str, Any]]
    """Each sets a field of `Settings`, for a plan that has no engine."""


def _mean(worths: Sequence[float]) -> float:
    return statistics.geometric_mean(worths) if all(worths) else 0.0


def _varied(
    tried: Sequence[Candidate], changes: Sequence[Mapping[str, Any]], requests: Sequence[Request]
) -> Candidate | None:
    """Makes the first change that has not been tried, to the best of these plans."""
    standing = [each for each in tried if not each.rejection and not each.slows(requests)]
    if not standing:
        return None
    base = max(standing, key=lambda each: _mean(list(map(each.worth, requests))))
    for change in changes:
        made = (c.settings for c in tried if c.base and not c.base.rejection)
        if not any(replace(settings, **change) == settings for settings in made):
            varied = Candidate(base.way, replace(base.settings, **change), base)
            if all(each.features != varied.features for each in tried):
                return varied
    return None


def next_to_try(
    tried: Sequence[Candidate], offer: Offer, requests: Sequence[Request]
) -> Candidate | None:
    """Adds one setting at a time to the best plan so far. `tried` begins with the defaults."""
    engines = [each for each in tried if each.way == "engine"]
    others = [each for each in tried if each.way in ("tensorflow", "frozen")]
    if "rows" in offer.ways and all(each.way != "rows" for each in tried):
        return Candidate("rows")
    if "engine" in offer.ways and not engines:
        return Candidate("engine")
    if varied := _varied(engines, offer.engine_changes, requests):
        return varied
    if any(min(map(each.speed, requests)) >= FAR_AHEAD for each in engines):
        return None
    if "frozen" in offer.ways and len(others) == 1:
        return Candidate("frozen")
    return _varied(others, offer.changes, requests)


@dataclass(frozen=True)
class Choice:
    """Says which plan runs each request, and under which settings they all run."""

    settings: Settings
    plans: Mapping[Request, Candidate]

    @property
    def used(self) -> list[Candidate]:
        """Lists its plans, but for the defaults."""
        return [plan for plan in dict.fromkeys(self.plans.values()) if plan.features]

    def steps(self, signature: str) -> tuple[Step, ...]:
        """Changes the way halfway between two sizes, on a scale of ratios."""
        own = [(r.size, plan.way) for r, plan in self.plans.items() if r.signature == signature]
        steps = [Step(0, own[0][1])]
        for (below, before), (size, way) in itertools.pairwise(own):
            if way != before:
                change = math.isqrt(below * size)
                if before == "rows":
                    change = min(change, ROWS_REACH * below)
                steps.append(Step(change + 1, way))
        if own[-1][1] == "rows":
            steps.append(Step(1 + ROWS_REACH * own[-1][0], "tensorflow"))
        return tuple(steps)


def choose(tried: Sequence[Candidate], requests: Sequence[Request]) -> Choice:
    """Returns the best mixture under which no request is slower, by more than noise."""

    def led_by(lead: Candidate) -> dict[Request, Candidate]:
        shared = replace(lead.settings, engine_threads=0)
        pool = [c for c in tried if c is lead or (c.way != "engine" and c.settings == shared)]
        # The row engine has no use for threads or oneDNN, but XLA would compile the ops before it.
        pool += [c for c in tried if c.way == "rows" and not shared.xla]
        return {r: max(pool, key=lambda plan: plan.worth(r)) for r in requests}

    def worth(plans: Mapping[Request, Candidate]) -> float:
        return _mean([p.worth(r) * (p.speed(r) * MARGIN >= 1) for r, p in plans.items()])

    plans = max(map(led_by, tried), key=worth)
    settings = max((plan.settings for plan in plans.values()), key=lambda s: s != Settings())
    return Choice(settings, plans)
