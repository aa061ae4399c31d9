"""Tries reduced precisions against the plan in float32, and words the best as settings."""

import math
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from gateway._backends.openvino import instructions
from gateway._backends.settings import Precision, Reduced, Settings, Tuned
from gateway._errors import GatewayError
from gateway._load.tuned import comparing
from gateway._tune.precision import choosing, gates, judging
from gateway._tune.precision.choosing import Attempt
from gateway._tune.precision.options import PrecisionOptions
from gateway._tune.precision.samples import SampleSet
from gateway._tune.requests import Request
from gateway._tune.search import Candidate, Choice
from gateway._tune.survey import Survey
from gateway._tune.trials.checking import DiffersError
from gateway._tune.trials.timing import Clock
from gateway._tune.trials.trial import Trial
from gateway._tune.workspace import Workspace

_REDUCER = "gateway._tune.quantizing.reducer"
_TIMES_THE_TOLERANCE, _GROSS = 4, 1.0
"""A variant of a request is no real input. It must only show no gross fault, like a wrong axis."""


@dataclass(frozen=True)
class Findings:
    """Holds every reduced form that was tried, and the settings that follow."""

    attempts: Sequence[Attempt]
    chosen: Mapping[Request, Attempt | None]
    settings: Settings
    obstacle: str = ""
    """This says why none could be tried."""

    @property
    def used(self) -> list[Attempt]:
        return [each for each in self.attempts if each in self.chosen.values()]


def _needs(precision: Precision) -> tuple[str, ...]:
    if precision == "bfloat16":
        return ("bf16",)
    return ("vnni",) if "vnni" in instructions.available() else ("avx2",)


class Searcher:
    """Tries reduced precisions on one model, whose plan in float32 has been chosen."""

    def __init__(
        self,
        workspace: Workspace,
        survey: Survey,
        base: Choice,
        clock: Clock,
        report: Callable[[str], None],
    ) -> None:
        self._workspace, self._survey, self._base = workspace, survey, base
        self._clock, self._report = clock, report
        self._float32 = survey.settings(base, twins=True)
        sets = survey.samples.sets if survey.samples else {}
        own = (each for each in survey.timed if each.signature in sets)
        self._timed = [each for each in own if survey.splits[each.signature].partitions]
        steps = self._steps(dict.fromkeys(self._timed, "int8")).signatures
        self._sets: Mapping[str, SampleSet] = {
            key: own for key, own in sets.items() if key in steps and self._is_reduced(steps[key])
        }

    @staticmethod
    def _is_reduced(tuned: Tuned) -> bool:
        return any(step.precision != "float32" for step in tuned.backends)

    def _steps(self, precisions: Mapping[Request, Precision]) -> Settings:
        threads = self._base.engine_threads
        plans = {r: Candidate("engine", threads, precision=x) for r, x in precisions.items()}
        return self._survey.settings(Choice({**self._base.plans, **plans}), twins=True)

    def settings(self, chosen: Mapping[Request, Attempt | None]) -> Settings:
        used = {request: each for request, each in chosen.items() if each}
        if not used:
            return self._float32
        made = self._steps({request: each.precision for request, each in used.items()})
        signatures = {
            key: structs.replace(tuned, reduced=made.signatures[key].backends)
            if key in self._sets and self._is_reduced(made.signatures[key])
            else tuned
            for key, tuned in self._float32.signatures.items()
        }
        precisions = {each.precision: each.stated for each in used.values()}
        return structs.replace(made, signatures=signatures, precisions=precisions)

    def _tolerances(
        self, trial: Trial, key: str, found: dict[str, float]
    ) -> dict[str, float | None]:
        """A load makes generated calls, which may be further from float32 than any sample."""
        generated = [each for each in self._survey.generated if each.signature == key]
        for request, want in self._survey.checker.answers(generated):
            got = trial.ask("answer", request.call)
            found = {
                x: max(y, 2 * comparing.difference(got, want, {}, x)) for x, y in found.items()
            }
        changed, least = self._sets[key].changed, self._survey.tolerance
        return {
            name: max(most, least) if gates.is_float(changed[name]) and most < math.inf else None
            for name, most in found.items()
        }

    def _try(self, attempt: Attempt, reducer: Trial, clock: Clock) -> None:
        self._report(f"Converting to {attempt.name}")
        stated, has_vnni = attempt.stated, "vnni" in attempt.stated.instructions
        count = reducer.ask(
            "write", attempt.precision, stated.float32_layers, has_vnni, attempt.folder
        )
        attempt.stated = structs.replace(stated, graphs=count)
        self._report(f"Timing {attempt.name}, and judging it on the samples")
        settings, tolerances = self.settings(dict.fromkeys(self._timed, attempt)), {}
        with self._workspace.trial(settings, graphs=[attempt.folder]) as trial:
            for request in self._timed:
                traffic = clock.affordable(self._sets[request.signature].like(request))
                attempt.timings[request] = clock.time(trial, *traffic)
            for key, own in self._sets.items():
                scores, differences = judging.judge(trial, own)
                attempt.scores += (each for each in scores if each not in attempt.scores)
                if not attempt.passes:
                    numbers = {each.culprit for each in scores if each.culprit}
                    attempt.worst = [own.alone(number).call for number in numbers]
                    return
                tolerances[key] = self._tolerances(trial, key, differences)
        accuracy = tuple(f"{each}, for a gate of {each.gate.value:g}" for each in attempt.scores)
        attempt.stated = structs.replace(attempt.stated, tolerances=tolerances, accuracy=accuracy)

    def _calibrate(self, reducer: Trial) -> None:
        for key, samples in self._sets.items():
            calls = [each.call for each in samples.calibration]
            reducer.ask("add", key, self._float32.signatures[key], calls, self._workspace.work)

    def _attempts(self, precision: Precision, reducer: Trial, clock: Clock) -> Iterator[Attempt]:
        """Yields it with more and more layers in float32. Each has been tried."""
        attempt = Attempt(precision, self._workspace.work, Reduced(_needs(precision), 0, {}))
        try:
            if lacking := instructions.lacking(attempt.stated.instructions):
                raise GatewayError(f"OpenVINO cannot use {lacking} on this machine")
            if not reducer.is_running:  # at first, and after a crash
                self._report("Running the samples for calibration")
                self._calibrate(reducer)
            if not (layers := reducer.ask("count", precision)):
                raise GatewayError("the model has too few layers that it applies to")
            kept = 0
            while kept <= choosing.MOST_KEPT * layers:
                stated = Reduced(_needs(precision), 0, {}, layers, kept)
                attempt = Attempt(
                    precision, Path(tempfile.mkdtemp(dir=self._workspace.work)), stated
                )
                self._try(attempt, reducer, clock)
                yield attempt
                self._report("Looking for the most sensitive layers")
                failed, attempt = attempt, Attempt(precision, attempt.folder, stated)
                share, has_vnni = choosing.share_left(failed), "vnni" in stated.instructions
                kept = reducer.ask("count_kept", precision, kept, share, has_vnni, failed.worst)
        except GatewayError as error:
            attempt.rejection = str(error).splitlines()[0]
            yield attempt

    def _check(self, findings: Findings) -> None:
        """Loads what would be written. It must fail as TensorFlow does, and change nothing else."""
        settings, checker = findings.settings.preferred(), self._survey.checker

        def slack(request: Request) -> dict[str, float]:
            step = settings.signatures[request.signature].step_at(request.size)
            stated = settings.precisions.get(step.precision)
            return {
                name: math.inf
                if most is None or request in self._survey.awkward
                else max(_TIMES_THE_TOLERANCE * most, _GROSS)
                for name, most in (stated.tolerances[request.signature] if stated else {}).items()
            }

        self._report(f"Checking {' and '.join(each.name for each in findings.used)}")
        stored, graphs = self._survey.to_store(findings.settings), [x.folder for x in findings.used]
        with self._workspace.trial(findings.settings, stored, graphs) as trial:
            checker.check_requests(trial, slack)
            checker.check_probes(trial, slack)

    def _blamed(self, findings: Findings, error: GatewayError) -> list[Attempt]:
        if not isinstance(error, DiffersError):
            return findings.used
        tuned = findings.settings.preferred().signatures[error.request.signature]
        precision = tuned.step_at(error.request.size).precision
        return [each for each in findings.used if each.precision == precision] or findings.used

    def _tried(self, precisions: Sequence[Precision]) -> list[Attempt]:
        workspace, found = self._workspace, []
        with (
            workspace.trial(self._float32) as float32,
            Trial(workspace.original, workspace.options, None, _REDUCER) as reducer,
        ):
            clock = replace(self._clock, untuned=float32, ranks=True)
            for precision in precisions:
                for attempt in self._attempts(precision, reducer, clock):
                    found.append(attempt)
                    if not choosing.is_worth_repair(attempt, found):
                        break
        return found

    def _obstacle(self, plans: Sequence[Candidate]) -> str:
        """A difference in float32 on an awkward probe is small beside a reduced precision's."""
        openvino = next((each for each in plans if each.backend == "engine"), None)
        if not (self._sets and openvino):
            return (
                "OpenVINO runs no layer of a signature that takes the samples and writes no state"
            )
        if openvino.rejection and openvino.differs_on not in self._survey.awkward:
            return "OpenVINO was rejected in float32"
        return ""

    def search(self, wanted: PrecisionOptions, plans: Sequence[Candidate]) -> Findings:
        """`plans` are those that were tried in float32."""
        if obstacle := self._obstacle(plans):
            return Findings((), {}, self._float32, obstacle)
        attempts = self._tried(wanted.precisions)
        while True:
            chosen = choosing.choose(attempts, self._timed)
            findings = Findings(attempts, chosen, self.settings(chosen))
            try:
                if findings.used:
                    self._check(findings)
                return findings
            except GatewayError as error:
                for attempt in self._blamed(findings, error):
                    attempt.rejection = str(error).splitlines()[0]
