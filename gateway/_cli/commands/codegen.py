"""Defines `gateway codegen`."""

from pathlib import Path

import click

from gateway._cli.flags import TAG_OPTION


@click.command()
@click.argument("model", required=False)
@click.option(
    "--ops",
    metavar="DISTRIBUTION",
    help="Write wrappers for its stateless ops. It may also be an op pack or a .so file.",
)
@TAG_OPTION
@click.option("--package", required=True, metavar="NAME", help="The Java package.")
@click.option("--class", "name", metavar="NAME", help="The class. By default, after the source.")
@click.option(
    "-o",
    "--output",
    "root",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The root of the Java sources.",
)
def codegen(
    model: str | None,
    ops: str | None,
    tags: tuple[str, ...],
    package: str,
    name: str | None,
    root: Path,
) -> None:
    """Write a typed Java class for a model, or for custom ops.

    \b
      gateway codegen tokenizer --package com.example -o src/main/java
      gateway codegen --ops tensorflow-text --package com.example -o src/main/java
    """
    from gateway._codegen import java, sources

    java.check_names(package, name)
    if model and not ops:
        generated = sources.for_model(model, tags, package, name)
    elif ops and not (model or tags):
        generated = sources.for_ops(ops, package, name, click.echo)
    else:
        raise click.UsageError("Give either a MODEL, with its tags if need be, or --ops.")
    click.echo(f"Wrote {generated.write(root)}")
