"""Tries reduced precisions against the plan in float32, and words the best as settings."""

import contextlib
import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from gateway._backends.openvino import instructions
from gateway._backends.settings import Precision, Reduced, Settings, Tuned
from gateway._errors import GatewayError
from gateway._load.tuned import comparing
from gateway._tune.precision import choosing, gates, judging
from gateway._tune.precision.choosing import Attempt
from gateway._tune.precision.samples import Exam
from gateway._tune.precision.wish import Wish
from gateway._tune.requests import Request
from gateway._tune.search import Candidate, Choice
from gateway._tune.stage import Stage
from gateway._tune.survey import Survey
from gateway._tune.trials.checking import DiffersError
from gateway._tune.trials.timing import Clock
from gateway._tune.trials.trial import Trial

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
        stage: Stage,
        survey: Survey,
        base: Choice,
        clock: Clock,
        report: Callable[[str], None],
    ) -> None:
        self._stage, self._survey, self._base = stage, survey, base
        self._clock, self._report = clock, report
        self._float32 = survey.settings(base, twins=True)
        exams = survey.samples.exams if survey.samples else {}
        own = (each for each in survey.timed if each.signature in exams)
        self._timed = [each for each in own if survey.splits[each.signature].partitions]
        steps = self._steps(dict.fromkeys(self._timed, "int8")).signatures
        self._exams: Mapping[str, Exam] = {
            key: exam
            for key, exam in exams.items()
            if key in steps and self._is_reduced(steps[key])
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
            if key in self._exams and self._is_reduced(made.signatures[key])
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
        changed, least = self._exams[key].changed, self._survey.tolerance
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
        with self._stage.trial(settings, graphs=[attempt.folder]) as trial:
            attempt.timings = {request: clock.time(trial, request) for request in self._timed}
            for key, exam in self._exams.items():
                scores, differences = judging.judge(trial, exam)
                attempt.scores += (each for each in scores if each not in attempt.scores)
                if not attempt.passes:
                    return
                tolerances[key] = self._tolerances(trial, key, differences)
        accuracy = tuple(f"{each}, for a gate of {each.gate.value:g}" for each in attempt.scores)
        attempt.stated = structs.replace(attempt.stated, tolerances=tolerances, accuracy=accuracy)

    def attempts(
        self, precisions: Sequence[Precision], reducer: Trial, clock: Clock
    ) -> list[Attempt]:
        found: list[Attempt] = []
        for precision in precisions:
            needs = _needs(precision)
            lacking = instructions.lacking(needs)
            layers = 0 if lacking else reducer.ask("count", precision)
            for kept in choosing.kept_counts(layers) or [0]:
                folder = Path(tempfile.mkdtemp(dir=self._stage.work))
                found.append(
                    attempt := Attempt(precision, folder, Reduced(needs, 0, {}, layers, kept))
                )
                try:
                    if lacking:
                        raise GatewayError(f"OpenVINO cannot use {lacking} on this machine")
                    if not layers:
                        raise GatewayError("the model has too few layers that it applies to")
                    self._try(attempt, reducer, clock)
                except GatewayError as error:
                    attempt.rejection = str(error).splitlines()[0]
                if not choosing.is_worth_repair(attempt, found):
                    break
        return found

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
        with self._stage.trial(findings.settings, stored, graphs) as trial:
            checker.check_requests(trial, slack)
            checker.check_probes(trial, slack)

    def _blamed(self, findings: Findings, error: GatewayError) -> list[Attempt]:
        if not isinstance(error, DiffersError):
            return findings.used
        tuned = findings.settings.preferred().signatures[error.request.signature]
        precision = tuned.step_at(error.request.size).precision
        return [each for each in findings.used if each.precision == precision] or findings.used

    def _tried(self, precisions: Sequence[Precision]) -> list[Attempt]:
        stage, module = self._stage, "gateway._tune.precision.reducer"
        with contextlib.ExitStack() as opened:
            float32 = opened.enter_context(stage.trial(self._float32))
            reducer = opened.enter_context(Trial(stage.original, stage.options, None, module))
            self._report("Running the samples for calibration")
            for key, exam in self._exams.items():
                calls = [each.call for each in exam.calibration]
                reducer.ask("add", key, self._float32.signatures[key], calls, stage.work)
            return self.attempts(precisions, reducer, replace(self._clock, untuned=float32))

    def search(self, wish: Wish, plans: Sequence[Candidate]) -> Findings:
        """`plans` are those that were tried in float32."""
        openvino = next((each for each in plans if each.backend == "engine"), None)
        if not (self._exams and openvino) or openvino.rejection:
            why = "OpenVINO runs no layer of a signature that takes the samples and writes no state"
            return Findings((), {}, self._float32, why)
        attempts = self._tried(wish.precisions)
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
