"""Makes a Java source file from what a user names: a model, a distribution, a pack or a library."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gateway._codegen import java, model_class, op_class
from gateway._errors import GatewayError, StatusCode
from gateway._files import output
from gateway._graph import saved_model
from gateway._ops import resolve, selection
from gateway._tf.runtime import runtime


@dataclass(frozen=True)
class Generated:
    """Holds the source of one Java class."""

    package: str
    name: str
    text: str

    def write(self, root: Path) -> Path:
        """Writes it into its package's folder under `root`, and returns the file."""
        path = root.joinpath(*self.package.split("."), f"{self.name}.java")
        with output.replacing(path) as file:
            file.write(self.text.encode("ascii"))
        return path


def for_model(path: str, tags: Sequence[str], package: str, name: str | None) -> Generated:
    with saved_model.at(path, tags) as model:
        stem = model.source.name.partition(".")[0] if model.source.scratch else model.source.name
        name = name or java.class_name(stem, "Model")
        return Generated(package, name, model_class.generate(model, package, name))


def _register(source: str) -> tuple[str, list[str]]:
    """Loads the ops of a distribution, a pack or a library. Returns its name and theirs."""
    stem = os.path.basename(source).partition(".")[0]
    if source.endswith(".jar"):
        packs = resolve.packs([source])
        ops = [op for pack in packs for library in pack.manifest.libraries for op in library.ops]
        resolve.provide(ops, resolve.Needs(f'"{source}"', packs=packs))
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


def for_ops(source: str, package: str, name: str | None, show: Callable[[str], None]) -> Generated:
    """Wraps each op that can be called by itself. `show` is told of those that cannot."""
    title, names = _register(source)
    ops = []
    for op in map(runtime().definition, sorted(set(names))):
        if obstacle := op_class.obstacle(op):
            show(f"Left out {op.name}: {obstacle}.")
        else:
            ops.append(op)
    if not ops:
        raise GatewayError(
            f'"{source}" has no op that can be called by itself. Export a model that uses them, '
            "and generate a class for that.",
            StatusCode.FAILED_PRECONDITION,
        )
    name = name or op_class.default_name(title)
    return Generated(package, name, op_class.generate(ops, title, package, name))
