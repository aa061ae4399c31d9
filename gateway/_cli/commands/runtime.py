"""Defines `gateway runtime` and its subcommands."""

from pathlib import Path

import click

from gateway._cli.flags import JAR_OPTION, LIBRARY_FILE_OPTION, LICENSE_OPTION, TAG_OPTION

_INSTALLED_OPTION = click.option(
    "--installed-tensorflow",
    is_flag=True,
    help="Pack TensorFlow as it is installed, and do not fetch the smaller tensorflow-cpu.",
)


@click.group()
def runtime() -> None:
    """Pack a jar with which Java needs no Python."""


@runtime.command()
@JAR_OPTION
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="MODEL",
    help="Add the op libraries that it needs, and OpenVINO if it is tuned. May be repeated.",
)
@TAG_OPTION
@LIBRARY_FILE_OPTION
@LICENSE_OPTION
@_INSTALLED_OPTION
def pack(
    output: Path,
    models: tuple[str, ...],
    tags: tuple[str, ...],
    libraries: tuple[str, ...],
    licenses: tuple[str, ...],
    installed_tensorflow: bool,
) -> None:
    """Write this Python, the gateway and TensorFlow into one jar, and try it with `java`.

    \b
      gateway runtime pack -o runtime.jar
      gateway runtime pack -o runtime.jar --model tokenizer --model ranker
    """
    if tags and not models:
        raise click.UsageError("--tag goes with --model.")
    from gateway._pack.runtime import packing

    wanted = packing.Wanted(models, tags, libraries, licenses, installed_tensorflow)
    for line in packing.write_runtime(wanted, output):
        click.echo(line)


@runtime.command()
@click.argument("old", type=click.Path(path_type=Path))
@JAR_OPTION
@_INSTALLED_OPTION
def upgrade(old: Path, output: Path, installed_tensorflow: bool) -> None:
    """Rewrite the runtime jar OLD for this release, with the same TensorFlow and ops."""
    from gateway._pack.runtime import upgrading

    for line in upgrading.upgrade(old, output, keeps_tensorflow=installed_tensorflow):
        click.echo(line)


@runtime.command("pack-fast")
@JAR_OPTION
def pack_fast(output: Path) -> None:
    """Write OpenVINO, and what `tune` needs, into a jar that goes beside a runtime."""
    from gateway._pack.runtime import packing

    for line in packing.write_fast(output):
        click.echo(line)
