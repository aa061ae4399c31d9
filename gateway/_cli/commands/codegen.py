"""`gateway codegen`. It imports what it needs when it runs."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from gateway._cli.commands.ops import TAG_OPTION
from gateway._errors import GatewayError, StatusCode


def _for_model(path: str, tags: Sequence[str], package: str, name: str | None) -> tuple[str, str]:
    from gateway._cli import models
    from gateway._codegen import java, model_class

    with models.read(path, tags) as model:
        stem = model.source.name.partition(".")[0] if model.source.scratch else model.source.name
        name = name or java.class_name(stem, "Model")
        return name, model_class.generate(model, package, name)


def _register(source: str) -> tuple[str, list[str]]:
    """Loads the ops of a distribution, a pack or a library. Returns its name and theirs."""
    from gateway._ops import resolve, selection

    stem = os.path.basename(source).partition(".")[0]
    if source.endswith(".jar"):
        packs = resolve.packs([source])
        ops = [op for pack in packs for library in pack.manifest.libraries for op in library.ops]
        resolve.provide_ops(ops, resolve.Needs(f'"{source}"', packs=packs))
        if len(packs) == 1:
            stem = packs[0].manifest.name.partition(":")[2].partition(":")[0]
        return stem.removeprefix("gateway-ops-"), ops
    if ".so" in Path(source).suffixes:
        libraries = selection.of_files([source])
    else:
        distribution, libraries = selection.of_distribution(source)
        stem = distribution.name
    for library in libraries:
        resolve.load_library(library.path)
    return stem, [op for library in libraries for op in library.ops]


def _for_ops(source: str, package: str, name: str | None) -> tuple[str, str]:
    from gateway._codegen import op_class
    from gateway._load import single_op

    title, names = _register(source)
    ops = []
    for op in map(single_op.definition, sorted(set(names))):
        if obstacle := op_class.obstacle(op):
            click.echo(f"Left out {op.name}: {obstacle}.")
        else:
            ops.append(op)
    if not ops:
        raise GatewayError(
            f'"{source}" has no op that can be called by itself. Export a model that uses them, '
            "and generate a class for that.",
            StatusCode.FAILED_PRECONDITION,
        )
    name = name or op_class.default_name(title)
    return name, op_class.generate(ops, title, package, name)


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
    from gateway._codegen import java
    from gateway._files import output

    java.check_names(package, name)
    if model and not ops:
        name, text = _for_model(model, tags, package, name)
    elif ops and not (model or tags):
        name, text = _for_ops(ops, package, name)
    else:
        raise click.UsageError("Give either a MODEL, with its tags if need be, or --ops.")
    path = root.joinpath(*package.split("."), f"{name}.java")
    with output.replacing(path) as file:
        file.write(text.encode("ascii"))
    click.echo(f"Wrote {path}")
