"""Defines `gateway ops` and its subcommands."""

from pathlib import Path

import click

from gateway._cli.flags import (
    JAR_OPTION,
    LIBRARY_FILE_OPTION,
    LICENSE_OPTION,
    PACK_OPTION,
    TAG_OPTION,
)


@click.group()
def ops() -> None:
    """List custom ops, pack them into a jar, or start your own."""


@ops.command("list")
@LIBRARY_FILE_OPTION
@PACK_OPTION
def list_ops(libraries: tuple[str, ...], op_packs: tuple[str, ...]) -> None:
    """Show each custom op, its library and where that came from."""
    from gateway._inspect import op_list

    for line in op_list.describe(libraries, op_packs):
        click.echo(line)


@ops.command()
@click.argument("distribution", required=False)
@click.option("--model", metavar="MODEL", help="Pack the installed libraries that it needs.")
@TAG_OPTION
@LIBRARY_FILE_OPTION
@LICENSE_OPTION
@click.option("--coordinates", metavar="GROUP:ARTIFACT:VERSION", help="Its name in Maven.")
@JAR_OPTION
def pack(
    distribution: str | None,
    model: str | None,
    tags: tuple[str, ...],
    libraries: tuple[str, ...],
    licenses: tuple[str, ...],
    coordinates: str | None,
    output: Path,
) -> None:
    """Write a jar of op libraries, which then need no Python package.

    \b
      gateway ops pack tensorflow-text -o text-ops.jar
      gateway ops pack --model tokenizer -o tokenizer-ops.jar
      gateway ops pack --library my_op.so -o my-op.jar
    """
    if distribution and model:
        raise click.UsageError("Give a DISTRIBUTION or --model, not both.")
    if not (distribution or model or libraries):
        raise click.UsageError("Say what to pack: a DISTRIBUTION, --model or --library.")
    if tags and not model:
        raise click.UsageError("--tag goes with --model.")
    from gateway._pack import packing

    chosen, name = packing.select(distribution, model, tags, libraries)
    for line in packing.write(chosen, coordinates or name, licenses, output):
        click.echo(line)


@ops.command()
@click.argument("name")
def new(name: str) -> None:
    """Start a project in the folder NAME: a C++ op that builds into a wheel and a pack."""
    from gateway._pack import scaffold

    scaffold.create(name)
    click.echo(f"Wrote {name}/. Build its wheel and its pack:\n  cd {name} && python package.py")
