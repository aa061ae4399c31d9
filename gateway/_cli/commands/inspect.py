"""Defines `gateway inspect`."""

from typing import Any

import click

from gateway._cli.flags import load_options


@click.command()
@click.argument("model")
@load_options
def inspect(model: str, **options: Any) -> None:
    """Show a model's signatures, and each custom op with the library that provides it."""
    from gateway._inspect import model_report
    from gateway._load.options import Options

    for line in model_report.describe(model, Options(**options)):
        click.echo(line)
