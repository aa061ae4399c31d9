"""Times a plan against the untuned model, in turns, so that the machine's drift hits both."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass

from gateway._tune.requests import Request
from gateway._tune.trials.trial import Trial

_FEWEST_TURNS, _MOST_TURNS = 3, 9
_CLEAR = 1.25
"""A plan that is this much quicker or slower in every turn needs no more of them."""
_RANKING_PATIENCE = 15
"""The time limit for ranking, as a multiple of `seconds`. One turn can have many requests."""


@dataclass(frozen=True)
class Timing:
    """Holds the medians of one request's turns."""

    untuned_seconds: float
    speed: float
    """This is the untuned model's time over the plan's."""


@dataclass(frozen=True)
class Clock:
    """Times requests by so many callers, for about so many seconds a side."""

    untuned: Trial
    threads: int
    seconds: float
    ranks: bool = False
    """If set, plans are ranked against each other, so a clearly faster one does not stop early."""

    def affordable(self, requests: Sequence[Request]) -> Sequence[Request]:
        """Returns as many of these as the untuned model answers in the time for one side."""
        self.untuned.ask("warm", [requests[0].call], 0)
        return requests[: 1 + int(self.seconds / self.untuned.ask("time", 0, 1))]

    def time(self, trial: Trial, *requests: Request) -> Timing:
        """Several requests are called in turn, as traffic of changing sizes."""
        turn, sides = self.seconds / _MOST_TURNS, (trial, self.untuned)
        for side in sides:
            side.ask("warm", [request.call for request in requests], turn)
        end = time.monotonic() + (_RANKING_PATIENCE if self.ranks else 2) * self.seconds
        times, ratios = [], []
        for number in range(1, _MOST_TURNS + 1):
            order = -1 if number % 2 else 1
            ours, theirs = [side.ask("time", turn, self.threads) for side in sides[::order]][
                ::order
            ]
            times.append(theirs)
            ratios.append(theirs / ours)
            is_clear = (min(ratios) > _CLEAR and not self.ranks) or max(ratios) < 1 / _CLEAR
            if number >= _FEWEST_TURNS and (is_clear or time.monotonic() > end):
                break
        return Timing(statistics.median(times), statistics.median(ratios))
