"""Defines `gateway tune`."""

from pathlib import Path
from typing import IO, Any

import click

from gateway import _native
from gateway._cli import progress
from gateway._cli.flags import load_options


@click.command()
@click.argument("model")
@click.argument("request", type=click.File("rb"), required=False)
@click.argument("more", type=click.File("rb"), nargs=-1, metavar="[REQUEST]...")
@click.option("-o", "--out", required=True, metavar="OUT", help="A new folder for the tuned model.")
@click.option(
    "--goal",
    type=click.Choice(["latency", "throughput"]),
    default="latency",
    show_default=True,
    help="Time one caller, or a caller on each processor. Either result serves both.",
)
@click.option(
    "--tolerance",
    type=click.FloatRange(min=0),
    default=_native.TOLERANCE,
    show_default=True,
    help="How far an output may differ, as a fraction of each element plus its typical size.",
)
@click.option(
    "--seconds",
    type=click.FloatRange(0, 3600),
    default=1.0,
    show_default=True,
    help="How long to time each plan on each request.",
)
@load_options
def tune(
    model: str,
    request: IO[bytes] | None,
    more: tuple[IO[bytes], ...],
    out: str,
    goal: str,
    tolerance: float,
    seconds: float,
    **options: Any,
) -> None:
    """Find the quickest way to run MODEL, and write a copy that uses it.

    Give a predict REQUEST for each signature and each size of batch that it will serve. Without
    any, it takes the model's warm-up requests, or else makes requests up from the signatures.
    """
    from gateway._cli import comparison
    from gateway._load.options import Options
    from gateway._tune import tuning

    requests = [request, *more] if request else []
    outcome = tuning.tune(
        model, requests, out, Options(**options), goal, tolerance, seconds, progress.of_steps()
    )
    comparison.show(outcome, goal, Path(out))
