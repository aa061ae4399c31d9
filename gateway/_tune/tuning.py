"""Takes a model through tuning, from the user's requests to the folder that is written."""

import contextlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from gateway._backends.settings import BackendName, Cut, Settings
from gateway._errors import GatewayError, StatusCode
from gateway._files import scratch
from gateway._graph import sizes
from gateway._load.options import Options
from gateway._save import publishing
from gateway._sources import source
from gateway._tf import processors
from gateway._tune import output, search, survey
from gateway._tune.precision.options import PrecisionOptions
from gateway._tune.precision.search import Findings, Searcher
from gateway._tune.search import Candidate, Choice
from gateway._tune.survey import Survey
from gateway._tune.trials.checking import DiffersError
from gateway._tune.trials.timing import Clock
from gateway._tune.trials.trial import Trial
from gateway._tune.workspace import Workspace


@dataclass(frozen=True)
class Outcome:
    """Holds every plan that was tried, with the defaults first, and says what was written."""

    survey: Survey
    plans: Sequence[Candidate]
    choice: Choice
    settings: Settings
    reduced: Findings | None = None


@dataclass(frozen=True)
class _Tuner:
    """Tries plans on one model."""

    workspace: Workspace
    survey: Survey
    clock: Clock
    report: Callable[[str], None]

    def _try(self, plan: Candidate) -> None:
        self.report(f"Trying {plan.name}")
        timed = self.survey.timed
        alone = Choice(dict.fromkeys(timed, plan))
        with self.workspace.trial(self.survey.settings(alone, twins=False)) as trial:
            plan.difference = self.survey.checker.check_requests(trial)
            for request in timed:
                plan.timings[request] = self.clock.time(trial, request)

    def _holds(self, choice: Choice, settings: Settings) -> bool:
        """Loads what would be written, times it afresh, and checks each request and probe."""
        self.report(f"Checking {' and '.join(plan.name for plan in choice.used)}")
        with self.workspace.trial(settings, self.survey.to_store(settings)) as trial:
            self.survey.checker.check_requests(trial)
            for request, plan in choice.plans.items():
                timing = self.clock.time(trial, request) if plan.features else None
                if timing and timing.speed * search.MARGIN < 1:
                    plan.timings[request] = timing
                    return False
            self.survey.checker.check_probes(trial)
        return True

    def _faulty(self, backend: BackendName, suspects: Sequence[Cut]) -> list[tuple[Cut, str]]:
        """Finds the partitions that fail a check by themselves, by halving."""
        others = [(cut, "") for cut in self.survey.partitions if cut not in suspects]
        everywhere = Choice(dict.fromkeys(self.survey.timed, Candidate(backend)))
        try:
            with self.workspace.trial(
                self.survey.without(others).settings(everywhere, twins=True)
            ) as trial:
                self.survey.checker.check_requests(trial)
                self.survey.checker.check_probes(trial)
        except GatewayError as error:
            if len(suspects) == 1:
                return [(suspects[0], str(error).splitlines()[0])]
            half = len(suspects) // 2
            return self._faulty(backend, suspects[:half]) + self._faulty(backend, suspects[half:])
        return []

    def _without_faulty(self, backend: BackendName) -> "_Tuner | None":
        """A bad partition is to cost only itself. Returns None if leaving some out cannot help."""
        partitions = self.survey.partitions
        can_do_less = len(partitions) > 1 or any(cut.packing for cut in partitions)
        if backend not in ("engine", "rows") or not can_do_less:
            return None
        self.report("Looking for the partitions at fault")
        faulty = self._faulty(backend, partitions)
        packed = [(cut, why) for cut, why in faulty if cut.packing]
        survey = self.survey.computing_padding(packed) if packed else self.survey.without(faulty)
        return replace(self, survey=survey) if faulty and backend in survey.backends else None

    def _blamed(self, choice: Choice, settings: Settings, error: GatewayError) -> list[Candidate]:
        if not isinstance(error, DiffersError):
            return choice.used
        backend = settings.signatures[error.request.signature].step_at(error.request.size).backend
        return [plan for plan in choice.used if plan.backend == backend] or choice.used

    def search(self) -> Outcome:
        """Finds the best plan in float32 that holds."""
        tried, backends, timed = [Candidate()], self.survey.backends, self.survey.timed
        while True:
            while plan := search.next_to_try(tried, backends, timed):
                tried.append(plan)
                try:
                    self._try(plan)
                except GatewayError as error:
                    if fewer := self._without_faulty(plan.backend):
                        return fewer.search()
                    plan.rejection = str(error).splitlines()[0]
            choice = search.choose(tried, timed)
            settings = self.survey.settings(choice, twins=True)
            try:
                if not choice.used or self._holds(choice, settings):
                    break
            except GatewayError as error:
                for plan in self._blamed(choice, settings, error):
                    if fewer := self._without_faulty(plan.backend):
                        return fewer.search()
                    plan.rejection = str(error).splitlines()[0]
                    plan.differs_on = error.request if isinstance(error, DiffersError) else None
        return Outcome(self.survey, tried, choice, settings)


def tune(
    path: str,
    requests: Sequence[IO[bytes]],
    target: str,
    options: Options,
    goal: str,
    tolerance: float,
    seconds: float,
    report: Callable[[str], None],
    wanted: PrecisionOptions | None = None,
) -> Outcome:
    """`report` is told of each step as it begins."""
    out = Path(target)
    if os.path.lexists(out):
        raise GatewayError(f'"{out}" exists already. Give a new folder.', StatusCode.ALREADY_EXISTS)
    options = replace(options, warm_up=False)
    with source.visited(path) as found, contextlib.ExitStack() as cleanup:
        if out.resolve().is_relative_to(found.folder.resolve()):
            raise GatewayError(f'"{out}" lies inside the model. Give a folder outside it.')
        cleanup.enter_context(publishing.writing(out, found.folder))
        # The work is done beside `out`, so that the result appears whole, by a rename.
        (parent := out.absolute().parent).mkdir(parents=True, exist_ok=True)
        work = cleanup.enter_context(scratch.temporary(parent))
        plain = output.copy(found.folder, work / "untuned" / found.name, link=True)
        untuned = cleanup.enter_context(Trial(plain, options, None))
        surveyed = survey.take(found, requests, untuned, options, tolerance, report, wanted)
        clock = Clock(untuned, 1 if goal == "latency" else processors.count(), seconds)
        workspace = Workspace(
            found.folder, found.name, work, options, surveyed.checker, untuned.patience
        )
        outcome = _Tuner(workspace, surveyed, clock, report).search()
        settings, graphs = outcome.settings, []
        if wanted:
            searcher = Searcher(workspace, outcome.survey, outcome.choice, clock, report)
            outcome = replace(outcome, reduced=(reduced := searcher.search(wanted, outcome.plans)))
            settings, graphs = reduced.settings, [each.folder for each in reduced.used]
        stored = outcome.survey.to_store(settings)
        outcome = replace(
            outcome, settings=workspace.write(work / "result", settings, stored, graphs)
        )
        sizes.record(work / "result")
        (work / "result").rename(out)
    return outcome
