"""The commands and their flags. Each imports what it needs when it runs, to start quickly."""

import sys
from collections.abc import Callable
from typing import IO, Any, TypeVar

import click

from gateway._cli.commands import codegen, ops
from gateway._errors import GatewayError
from gateway._java import environment

_Command = TypeVar("_Command", bound=Callable[..., Any])


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GatewayError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="savedmodel-gateway")
def main() -> None:
    """Run a TensorFlow SavedModel from Java or Python, custom ops included."""


main.add_command(codegen.codegen)
main.add_command(ops.ops)


def _load_options(command: _Command) -> _Command:
    for option in (
        click.option(
            "--allow-model-libraries",
            is_flag=True,
            help="Run op libraries that lie in the model's folder.",
        ),
        ops.PACK_OPTION,
        click.option(
            "--library",
            "libraries",
            multiple=True,
            metavar="FILE",
            help="An op library to load first. May be repeated.",
        ),
        click.option(
            "--tag",
            "tags",
            multiple=True,
            metavar="TAG",
            help="A tag of the meta graph. May be repeated.",
        ),
    ):
        command = option(command)
    return command


@main.command()
@click.argument("model")
@click.argument("request", type=click.File("rb"), default="-")
@click.option("--signature", metavar="KEY", help="The signature, if the request names none.")
@click.option(
    "--jsonl",
    is_flag=True,
    help="Read and write one instance a line. Implied by a .jsonl or .ndjson file.",
)
@click.option(
    "--batch-size",
    type=click.IntRange(min=1),
    default=64,
    show_default=True,
    help="Lines in a call.",
)
@click.option("--warm-up/--no-warm-up", default=True, help="Replay the model's warm-up requests.")
@_load_options
def run(
    model: str,
    request: IO[bytes],
    signature: str | None,
    jsonl: bool,
    batch_size: int,
    **options: Any,
) -> None:
    """Answer a TensorFlow Serving predict request, read from REQUEST or standard input.

    \b
      echo '{"instances": ["a b c"]}' | gateway run tokenizer
    """
    from gateway._api.model import load
    from gateway._predict import lines, predict

    output = sys.stdout.buffer
    with load(model, **options) as loaded:
        if jsonl or str(getattr(request, "name", "")).lower().endswith((".jsonl", ".ndjson")):
            lines.run(predict.choose(loaded, signature), request, output, batch_size)
        else:
            output.write(predict.answer(loaded, request, signature))


@main.command()
@click.argument("model")
@_load_options
def inspect(model: str, **options: Any) -> None:
    """Show a model's signatures, and each custom op with the library that provides it."""
    from gateway._inspect import model_report
    from gateway._load.loader import Options

    for line in model_report.describe(model, Options(**options)):
        click.echo(line)


@main.command()
@click.argument("model")
@click.argument("out")
@_load_options
def sign(model: str, out: str, **options: Any) -> None:
    """Write a copy of MODEL to OUT, with a signature for each of its functions."""
    from gateway._export import signed_copy
    from gateway._load.loader import Options

    for line in signed_copy.sign(model, out, Options(**options)):
        click.echo(line)


@main.command()
@click.argument("model")
@click.argument("request", type=click.File("rb"))
@click.option("-o", "--out", required=True, metavar="OUT", help="A new folder for the tuned model.")
@click.option(
    "--goal",
    type=click.Choice(["latency", "throughput"]),
    default="latency",
    show_default=True,
    help="One caller's time, or the calls a second of a caller on each processor.",
)
@click.option(
    "--tolerance",
    type=click.FloatRange(min=0),
    default=1e-4,
    show_default=True,
    help="How far an output may differ, as a fraction of its largest value.",
)
@click.option(
    "--seconds",
    type=click.FloatRange(0, 3600),
    default=1.0,
    show_default=True,
    help="How long to time each plan.",
)
@_load_options
def tune(
    model: str,
    request: IO[bytes],
    out: str,
    goal: str,
    tolerance: float,
    seconds: float,
    **options: Any,
) -> None:
    """Find the quickest way to run MODEL for a predict REQUEST, and write a copy that uses it."""
    from gateway._load.loader import Options
    from gateway._tune import tuning

    tuning.tune(model, request, out, Options(**options), goal, tolerance, seconds)


@main.command()
def doctor() -> None:
    """Show what was found, and how to mend what is wrong."""
    from gateway._inspect import installation

    sys.exit(0 if installation.report(click.echo) else 1)


@main.command()
def classpath() -> None:
    """Print the path of the core jar."""
    click.echo(environment.core_jar())
