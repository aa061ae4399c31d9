"""`gateway tune`."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import numpy as np
from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table
from rich.text import Text

from gateway._api.model import Model
from gateway._api.signature import Signature
from gateway._errors import GatewayError, StatusCode
from gateway._load import loader
from gateway._load.loader import Options
from gateway._load.read import saved_model, source
from gateway._predict import predict
from gateway._tune import output, search, trial
from gateway._tune.search import Candidate


def _as_arrays(signature: Signature, inputs: dict[str, Any]) -> dict[str, Any]:
    """So that a trial times the model, and not the reading of lists."""
    signature(**inputs)  # the core has now found them valid
    dense = {name: s.dtype for name, s in signature.inputs.items() if s.kind == "dense"}
    return {
        name: np.array(value, dense[name])
        if dense.get(name) not in (None, "string", "bfloat16") and np.size(value)
        else value
        for name, value in inputs.items()
    }


def _track(plans: list[Candidate], title: str) -> Iterable[Candidate]:
    console = Console(stderr=True)
    return track(plans, title, console=console, transient=True) if console.is_terminal else plans


def _comparison(plans: list[Candidate], winner: Candidate, goal: str) -> Table:
    unit = "ms a call" if goal == "latency" else "calls a second"
    table = Table("plan", unit, "speed", "difference", "", box=box.SIMPLE_HEAD)
    for plan in sorted(plans, key=lambda plan: plan.best if plan.seconds else float("inf")):
        figures = ["", "", ""]
        if plan.seconds:
            figure = f"{plan.best * 1000:.3f}" if goal == "latency" else f"{1 / plan.best:,.1f}"
            figures = [figure, f"{plans[0].best / plan.best:.2f}x", f"{plan.difference:.1e}"]
        note = f"rejected: {plan.rejection}" if plan.rejection else "chosen" * (plan is winner)
        table.add_row(", ".join(plan.features) or "defaults", *figures, Text(note))
    return table


def tune(
    path: str,
    request: IO[bytes],
    target: str,
    options: Options,
    goal: str,
    tolerance: float,
    seconds: float,
) -> None:
    out = Path(target)
    if os.path.lexists(out):
        raise GatewayError(f'"{out}" exists already. Give a new folder.', StatusCode.ALREADY_EXISTS)
    with source.opened(path) as found, contextlib.ExitStack() as cleanup:
        if found.scratch:
            cleanup.callback(shutil.rmtree, found.scratch, ignore_errors=True)
        if out.resolve().is_relative_to(found.folder.resolve()):
            raise GatewayError(f'"{out}" lies inside the model. Give a folder outside it.')
        with Model(*loader.load(found.folder, options)) as loaded:
            frozen = output.frozen_graph(saved_model.read(found, options.tags), loaded)
            signature, inputs = predict.call_of(loaded, request)
            inputs = _as_arrays(signature, inputs)
        threads = 1 if goal == "latency" else len(os.sched_getaffinity(0))
        job = trial.Job(options, signature.key, inputs, threads, seconds)
        # Beside `out`, so that the result appears whole, by a rename.
        out.absolute().parent.mkdir(parents=True, exist_ok=True)
        work = Path(
            cleanup.enter_context(
                tempfile.TemporaryDirectory(prefix=".gateway-", dir=out.absolute().parent)
            )
        )

        def measure(plan: Candidate, timeout: float | None) -> trial.Measurement:
            with tempfile.TemporaryDirectory(dir=work) as folder:
                tried = output.write(
                    found.folder, frozen, plan, Path(folder, found.name), link=True
                )
                return trial.run(tried, job, timeout)

        plans = search.candidates(can_freeze=frozen is not None)
        winner = search.search(plans, measure, tolerance, _track)
        output.write(found.folder, frozen, winner, work / "result", link=False).rename(out)
    console = Console(width=max(Console().width, 120), highlight=False)
    console.print(_comparison(plans, winner, goal))
    console.print(
        Text(f'Wrote "{out}". Outputs of "{signature.key}" were checked to within {tolerance:g}.'),
        soft_wrap=True,
    )
