"""Defines `gateway sign`."""

from typing import Any

import click

from gateway._cli.flags import load_options


@click.command()
@click.argument("model")
@click.argument("out")
@load_options
def sign(model: str, out: str, **options: Any) -> None:
    """Write a copy of MODEL to OUT, with a signature for each of its functions."""
    from gateway._export import signed_copy
    from gateway._load.options import Options

    for line in signed_copy.sign(model, out, Options(**options)):
        click.echo(line)
