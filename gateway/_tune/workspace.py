"""Writes tuned copies of a model, for trials and for the user."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from gateway._backends.settings import Settings
from gateway._load.options import Options
from gateway._tune import output
from gateway._tune.requests import Request
from gateway._tune.trials.checking import Checker
from gateway._tune.trials.trial import Trial


@dataclass(frozen=True)
class Workspace:
    """Knows the model, and the folder in which the work is done."""

    original: Path
    name: str
    work: Path
    options: Options
    checker: Checker
    patience: float | None

    def write(
        self,
        folder: Path,
        settings: Settings,
        stored: Sequence[Request],
        graphs: Sequence[Path] = (),
        *,
        link: bool = False,
    ) -> Settings:
        """`graphs` are the folders that have the graphs of its reduced precisions."""
        if settings.checked:
            checked = structs.replace(settings.checked, calls=len(stored))
            settings = structs.replace(settings, checked=checked)
        answers = self.checker.answers(stored) if stored else []
        output.copy(self.original, folder, link=link)
        output.add_tuning(folder, settings, ((each.call, answer) for each, answer in answers))
        output.add_graphs(folder, graphs)
        return settings

    @contextlib.contextmanager
    def trial(
        self, settings: Settings, stored: Sequence[Request] = (), graphs: Sequence[Path] = ()
    ) -> Iterator[Trial]:
        with tempfile.TemporaryDirectory(dir=self.work) as name:
            self.write(folder := Path(name, self.name), settings, stored, graphs, link=True)
            with Trial(folder, replace(self.options, require_tuned=True), self.patience) as trial:
                yield trial
