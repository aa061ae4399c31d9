"""Takes the untuned model's answers and failures, and holds a plan to them."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

from gateway._errors import GatewayError, StatusCode
from gateway._load.plan import Plan
from gateway._load.tuned import comparing
from gateway._load.tuned.calls import Answer
from gateway._tune import probes
from gateway._tune.requests import Request
from gateway._tune.trials.trial import EndedError, Trial

Outcome: TypeAlias = Answer | StatusCode
Slack: TypeAlias = Callable[[Request], Mapping[str, float]]
"""This gives the outputs of a request that have a tolerance of their own."""

_TIMES_THE_NOISE = 10
"""A plan may differ this many times as much as TensorFlow does for a nudge to the last bits."""


class DiffersError(GatewayError):
    """Says how a plan has differed from the untuned model, and on which request."""

    def __init__(self, request: Request, how: str) -> None:
        super().__init__(f"{how} for {request.label}", StatusCode.FAILED_PRECONDITION)
        self.request = request


class Checker:
    """Knows what the untuned model does with each request and probe."""

    def __init__(self, untuned: Trial, plan: Plan, tolerance: float) -> None:
        self._untuned, self._tolerance = untuned, tolerance
        self._stateful = {each.key for each in plan.signatures if each.writes_state}
        self._typical: dict[str, dict[str, float]] = defaultdict(dict)
        self._requests: list[tuple[Request, Answer]] = []
        self.probes: dict[Request, Outcome] = {}

    def _afresh(self, trial: Trial) -> None:
        if self._stateful:
            trial.reload()

    def answers(self, requests: Sequence[Request]) -> list[tuple[Request, Answer]]:
        """Returns what the untuned model answers to these, in order, when it has just loaded."""
        self._afresh(self._untuned)
        return [(each, self._untuned.ask("answer", each.call)) for each in requests]

    def learn_requests(self, requests: Sequence[Request]) -> None:
        """Raises DiffersError if a second run of the untuned model answers otherwise.

        Those of a signature with state are made several times over.
        """
        again = [each for each in requests if each.signature in self._stateful]
        self._requests = self.answers([*requests, *again, *again])
        for request, answer in self._requests:
            typical = self._typical[request.signature]
            for name, size in comparing.typical_sizes(answer).items():
                typical[name] = max(typical.get(name, 0), size)
        self._afresh(self._untuned)
        self.check_requests(self._untuned)

    def _outcome(self, trial: Trial, probe: Request, patience: float | None = None) -> Outcome:
        try:
            answer: Answer = trial.ask("probe", probe.call, patience=patience)
        except EndedError:
            raise
        except GatewayError as error:
            return error.code
        return answer

    def _outcomes(self, given: Sequence[Request], patience: float) -> dict[Request, Outcome]:
        """Leaves out the probes that crash the untuned model, or that it cannot finish."""
        left, found = list(given), dict[Request, Outcome]()
        self._afresh(self._untuned)
        while len(found) < len(left):
            probe = left[len(found)]
            try:
                found[probe] = self._outcome(self._untuned, probe, patience)
                is_finished = found[probe] != StatusCode.RESOURCE_EXHAUSTED
            except EndedError:
                is_finished = False
            if not is_finished:
                left.remove(probe)
                found.pop(probe, None)
                if self._stateful:
                    found.clear()
                    self._afresh(self._untuned)
        return found

    def learn_probes(self, given: Sequence[Request], seconds: float) -> None:
        """`seconds` is how long the requests took, of which the probes are variants."""
        self.probes = self._outcomes(given, 5 + 2 * seconds)
        if any(probe.signature in self._stateful for probe in given):
            # A call that fails may or may not have written, so what follows it can vary.
            failing = [p for p, outcome in self.probes.items() if isinstance(outcome, StatusCode)]
            order = [*(probe for probe in self.probes if probe not in failing), *failing]
            self.probes = self._outcomes(order, 5 + 2 * seconds)

    def first_answered(self, requests: Iterable[Request], seconds: float) -> Request | None:
        """Returns the first of these that the untuned model answers."""
        for request in requests:
            outcome = self._outcomes([request], 5 + 2 * seconds).get(request)
            if not isinstance(outcome, StatusCode | None):
                return request
        return None

    def _noise(self, probe: Request, name: str, want: Answer, floors: Mapping[str, float]) -> float:
        """Far from the requests, rounding alone can change an output by more than the tolerance."""
        if self._stateful:
            return 0.0
        other = self._outcome(self._untuned, probes.nudged(probe))
        if isinstance(other, StatusCode):
            return 0.0
        return _TIMES_THE_NOISE * comparing.difference(other, want, floors, name)

    def _compare(
        self, request: Request, got: Outcome, want: Outcome, slack: Slack, *, is_probe: bool
    ) -> float:
        if isinstance(got, StatusCode) or isinstance(want, StatusCode):
            if got == want:
                return 0.0
            ours, theirs = (
                s.name if isinstance(s, StatusCode) else "an answer" for s in (got, want)
            )
            raise DiffersError(request, f"it gives {ours} in place of {theirs}")
        # A probe's only value may chance to be near zero.
        floors = self._typical[request.signature] if is_probe else {}
        distances = {name: comparing.difference(got, want, floors, name) for name in want}
        for name, distance in distances.items():
            if distance > slack(request).get(name, self._tolerance) and not (
                is_probe and distance <= self._noise(request, name, want, floors)
            ):
                amount = f" by {distance:.1e}" * math.isfinite(distance)
                raise DiffersError(request, f'output "{name}" differs{amount}')
        return max(distances.values(), default=0.0)

    def check_requests(self, trial: Trial, slack: Slack = lambda _: {}) -> float:
        """Returns the largest difference, or raises. The trial's model must have just loaded."""
        largest = max(
            self._compare(r, trial.ask("answer", r.call), want, slack, is_probe=False)
            for r, want in self._requests
        )
        if not all(answered for answered, _ in trial.ask("partition_counts")):
            raise GatewayError("a partition left every request to TensorFlow, so none checked it")
        return largest

    def check_probes(self, trial: Trial, slack: Slack = lambda _: {}) -> None:
        self._afresh(trial)
        for probe, want in self.probes.items():
            self._compare(probe, self._outcome(trial, probe), want, slack, is_probe=True)
