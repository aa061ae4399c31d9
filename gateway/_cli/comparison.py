"""Prints the plans that `gateway tune` tried, as a table."""

from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gateway._tune.tuning import Outcome


def _table(outcome: Outcome, goal: str) -> Table:
    plans = outcome.plans
    unit = "ms a call" if goal == "latency" else "calls a second"
    table = Table("plan", unit, "speed", "difference", "", box=box.SIMPLE_HEAD)
    for plan in sorted(plans, key=lambda plan: plan.best if plan.seconds else float("inf")):
        figures = ["", "", ""]
        if plan.seconds:
            figure = f"{plan.best * 1000:.3f}" if goal == "latency" else f"{1 / plan.best:,.1f}"
            figures = [figure, f"{plans[0].best / plan.best:.2f}x", f"{plan.difference:.1e}"]
        chosen = "chosen" * (plan is outcome.winner)
        note = f"rejected: {plan.rejection}" if plan.rejection else chosen
        table.add_row(", ".join(plan.features) or "defaults", *figures, Text(note))
    return table


def show(outcome: Outcome, goal: str, out: Path, tolerance: float) -> None:
    console = Console(width=max(Console().width, 120), highlight=False)
    console.print(_table(outcome, goal))
    checked = f'Outputs of "{outcome.signature}" were checked to within {tolerance:g}.'
    console.print(Text(f'Wrote "{out}". {checked}'), soft_wrap=True)
