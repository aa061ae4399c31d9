"""Defines `gateway profile`."""

from pathlib import Path
from typing import IO, Any

import click

from gateway._cli.flags import REQUIRE_TUNED_OPTION, load_options


@click.command()
@click.argument("model")
@click.argument("request", type=click.File("rb"))
@click.option("--signature", metavar="KEY", help="The signature, if the request names none.")
@click.option(
    "--trace",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the call's trace to this file, for Perfetto.",
)
@REQUIRE_TUNED_OPTION
@load_options
def profile(
    model: str, request: IO[bytes], signature: str | None, trace: Path | None, **options: Any
) -> None:
    """Show where the time of a call goes, and what to try next.

    REQUEST is a file with a request, as `gateway run` reads it, or - for standard input.
    """
    from gateway._api.loading import load
    from gateway._inspect import profiling

    with load(model, **options) as loaded:
        measured = profiling.measure(loaded, request, signature)
    click.echo("\n".join(profiling.describe(measured)))
    if trace:
        measured.trace.save(trace)
        click.echo(f"\nWrote {trace}. Open it at https://ui.perfetto.dev.")
