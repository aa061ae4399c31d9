"""Defines `gateway tune`."""

import io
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
@click.option(
    "--precision",
    type=click.Choice(["auto", "bfloat16", "int8"]),
    help="Also try a reduced precision, which changes the answers. Needs --samples and --accept.",
)
@click.option(
    "--samples",
    type=click.File("rb"),
    metavar="FILE",
    help="Real inputs, as JSON Lines of instances or a TFRecord of tf.Examples.",
)
@click.option(
    "--accept",
    multiple=True,
    metavar="OUTPUT:METRIC:VALUE",
    help="How close an output must stay to float32, by cosine, top1, rank, error or agreement.",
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
    precision: str | None,
    samples: io.BufferedReader | None,
    accept: tuple[str, ...],
    **options: Any,
) -> None:
    """Find the quickest way to run MODEL, and write a copy that uses it.

    Give a predict REQUEST for each signature and each size of batch that it will serve. Without
    any, it takes the model's warm-up requests, or else the samples, or else makes requests up from
    the signatures.
    """
    from gateway._cli import comparison
    from gateway._load.options import Options
    from gateway._tune import tuning
    from gateway._tune.precision.options import of_flags

    requests = [request, *more] if request else []
    wanted, report = of_flags(precision, samples, accept), progress.of_steps()
    outcome = tuning.tune(
        model, requests, out, Options(**options), goal, tolerance, seconds, report, wanted
    )
    comparison.show(outcome, goal, Path(out))
