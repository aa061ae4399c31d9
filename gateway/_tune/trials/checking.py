"""Takes the untuned model's answers and failures, and holds a plan to them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np

from gateway._errors import GatewayError, StatusCode
from gateway._load.plan import Plan
from gateway._load.tuned import calls
from gateway._load.tuned.calls import Answer
from gateway._tune.requests import Request, as_array
from gateway._tune.trials.trial import EndedError, Trial

Outcome: TypeAlias = Answer | StatusCode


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
        self._largest: dict[str, dict[str, float]] = defaultdict(dict)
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
            largest = self._largest[request.signature]
            for name, parts in answer.items():
                if (values := as_array(parts[0])).dtype.kind == "f":
                    found = float(np.abs(values[np.isfinite(values)]).max(initial=0))
                    largest[name] = max(largest.get(name, 0), found)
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

    def _outcomes(self, probes: Sequence[Request], patience: float) -> dict[Request, Outcome]:
        """Leaves out the probes that crash the untuned model, or that it cannot finish."""
        left, found = list(probes), dict[Request, Outcome]()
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

    def learn_probes(self, probes: Sequence[Request], seconds: float) -> None:
        """`seconds` is how long the requests took, of which the probes are variants."""
        self.probes = self._outcomes(probes, 5 + 2 * seconds)
        if any(probe.signature in self._stateful for probe in probes):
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

    def _compare(self, request: Request, got: Outcome, want: Outcome, *, is_probe: bool) -> float:
        if isinstance(got, StatusCode) or isinstance(want, StatusCode):
            if got == want:
                return 0.0
            ours, theirs = (
                s.name if isinstance(s, StatusCode) else "an answer" for s in (got, want)
            )
            raise DiffersError(request, f"it gives {ours} in place of {theirs}")
        # A probe's only value may chance to be near zero.
        gap, name = calls.difference(
            got, want, self._largest[request.signature] if is_probe else {}
        )
        if gap > self._tolerance:
            amount = f" by {gap:.1e}" * bool(np.isfinite(gap))
            raise DiffersError(request, f'output "{name}" differs{amount}')
        return gap

    def check_requests(self, trial: Trial) -> float:
        """Returns the largest difference, or raises. The trial's model must have just loaded."""
        return max(
            self._compare(r, trial.ask("answer", r.call), want, is_probe=False)
            for r, want in self._requests
        )

    def check_probes(self, trial: Trial) -> None:
        self._afresh(trial)
        for probe, want in self.probes.items():
            self._compare(probe, self._outcome(trial, probe), want, is_probe=True)
