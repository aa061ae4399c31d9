"""Defines `gateway sign`."""

from typing import Any

import click

from gateway._cli.flags import load_options


@click.command()
@click.argument("model")
@click.argument("out")
@click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="[KEY=]TENSOR",
    help="An input of a frozen graph. May be repeated.",
)
@click.option(
    "--output",
    "outputs",
    multiple=True,
    metavar="[KEY=]TENSOR",
    help="An output of a frozen graph. May be repeated.",
)
@load_options
def sign(
    model: str, out: str, inputs: tuple[str, ...], outputs: tuple[str, ...], **options: Any
) -> None:
    """Write a copy of MODEL to OUT, with a signature for each of its functions.

    A frozen graph becomes a SavedModel with one signature. Its inputs and outputs are those that
    `gateway inspect` suggests, unless flags name others.
    """
    from gateway._export import signed_copy
    from gateway._load.options import Options

    for line in signed_copy.sign(model, out, Options(**options), inputs, outputs):
        click.echo(line)
