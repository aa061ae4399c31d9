"""Prints the plans that `gateway tune` tried, and what it wrote."""

import math
from collections.abc import Iterator
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gateway._backends.openvino import library
from gateway._backends.openvino.ops import HEAVY
from gateway._cli import accuracy
from gateway._inspect import placement
from gateway._tune import search
from gateway._tune.requests import Request
from gateway._tune.tuning import Outcome


def _rounded(number: float) -> str:
    """Keeps four digits at least, so that the times of quick calls still show their ratio."""
    return f"{number:,.{max(3 - math.floor(math.log10(number)), 0)}f}"


def _table(outcome: Outcome, request: Request, goal: str) -> Table:
    unit = "ms a call" if goal == "latency" else "calls a second"
    title = Text(f'{request.label}, for "{request.signature}"')
    table = Table("plan", unit, "speed", "difference", "", box=box.SIMPLE_HEAD, title=title)
    table.title_justify = "left"
    measured = search.figures(outcome.plans, request)
    for plan in sorted(outcome.plans, key=lambda plan: -plan.speed(request)):
        figures, note = ["", "", ""], "chosen" * (plan is outcome.choice.plans[request])
        if plan in measured:
            seconds, speed = measured[plan]
            figure = _rounded(seconds * 1000 if goal == "latency" else 1 / seconds)
            figures = [figure, f"{speed:.2f}x", f"{plan.difference:.1e}"]
        table.add_row(
            plan.name, *figures, Text((plan.rejection and f"rejected: {plan.rejection}") or note)
        )
    return table


def _advice(outcome: Outcome) -> Iterator[str]:
    splits = outcome.survey.splits.values()
    moved = sum(cut.ops.get(op, 0) for split in splits for cut in split.partitions for op in HEAVY)
    if moved and library.find() is None:
        total = sum(split.ops.get(op, 0) for split in splits for op in HEAVY)
        yield (
            f"\nOpenVINO could run {moved} of the {total} matrix products and convolutions, which "
            "often makes a large model twice as quick, if you then tune again. "
            f"{library.how_to_add()}"
        )
    if any(request.is_made_up for request in outcome.survey.timed):
        yield (
            "\nThe requests were made up from the model's signatures. If real ones have very "
            "different sizes, tune with those."
        )
    if unchecked := outcome.survey.unchecked:
        yield f"\nThese signatures have no request, and stay as they are: {', '.join(unchecked)}."
        yield from outcome.survey.advice


def show(outcome: Outcome, goal: str, out: Path) -> None:
    console = Console(width=max(Console().width, 120), highlight=False)
    for request in outcome.survey.timed:
        console.print(_table(outcome, request, goal))
    verdict = "No plan was quicker than the defaults."
    if outcome.choice.used:
        verdict = (
            f"It answers or fails as TensorFlow does, to within {outcome.survey.tolerance:g}, on "
            f"the requests and {len(outcome.survey.checker.probes)} variants of them."
        )
    tried = []
    if outcome.reduced and (samples := outcome.survey.samples):
        tried = list(accuracy.lines(outcome.reduced, samples.unit))
        verdict = f"{accuracy.conclusion(outcome.reduced)}\nIts plan in float32: {verdict}"
    written = f'\nWrote "{out}". {verdict}'
    for line in (*tried, *placement.describe(outcome.settings), *_advice(outcome), written):
        console.print(Text(line), soft_wrap=True)
