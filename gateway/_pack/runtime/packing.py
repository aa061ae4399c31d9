"""Puts a runtime jar together, for `gateway runtime`. The same inputs give the same bytes."""

import contextlib
import os
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from gateway._backends import settings
from gateway._errors import GatewayError, StatusCode
from gateway._files import output, scratch
from gateway._graph import saved_model
from gateway._java import environment
from gateway._ops import elf, selection
from gateway._ops.index import Library
from gateway._pack import contents, jar, packing
from gateway._pack.runtime import binaries, cpython, layer, packages, proof
from gateway._pack.runtime.layer import Component, Layer
from gateway._tf import machine, processors, wheel


@dataclass(frozen=True)
class Wanted:
    """Says what a runtime must hold beyond its base."""

    models: Sequence[str] = ()
    tags: Sequence[str] = ()
    libraries: Sequence[str] = ()
    licenses: Sequence[str] = ()
    keeps_tensorflow: bool = False
    needs_engine: bool = False
    packs: Mapping[str, bytes] = field(default_factory=dict)
    """These entries of op packs are copied as they are."""


def _needs(wanted: Wanted) -> tuple[list[Library], bool]:
    """Returns the op libraries for all the models, and whether any is tuned for the engine."""
    libraries, uses_engine = selection.of_files(wanted.libraries), wanted.needs_engine
    for model in wanted.models:
        with saved_model.at(model, wanted.tags) as parsed:
            libraries += packing.needed_by(parsed, libraries)
            uses_engine |= settings.read(parsed.source.folder, parsed.source.name).uses("engine")
    return sorted(libraries, key=lambda x: (os.path.basename(x.path), x.ops)), uses_engine


def _refuse_outside_libraries(components: Sequence[Component]) -> None:
    """The trial cannot notice such a library, since this machine has it."""
    inside = {os.path.basename(name) for each in components for name in each.files}
    for path in (path for each in components for path in each.binaries):
        for name in elf.needed(str(path)):
            if not (inside & {name, cpython.private(name)} or binaries.is_c_runtime(name)):
                raise GatewayError(
                    f"{path} links to {name}, which a host with only Java would lack. Install "
                    "that package from its wheel on PyPI.",
                    StatusCode.FAILED_PRECONDITION,
                )


def _layer(kind: str, facts: Sequence[str], components: Sequence[Component]) -> Layer:
    _refuse_outside_libraries(components)
    glibc = max(binaries.glibc_needed(path) for each in components for path in each.binaries)
    return Layer(kind, glibc, facts, components)


def base(fetch_into: Path | None, licenses: Sequence[str] = ()) -> Layer:
    components = [packages.own(), packages.tensorflow(fetch_into), *cpython.components()]
    components += packages.libraries()
    if licenses:
        components.append(Component("given", "licences", {}, list(map(Path, licenses))))
    return _layer("base", [*cpython.facts(), *packages.FACTS], components)


def _engine() -> Layer:
    return _layer("engine", [f"path {packages.SITE}"], [packages.openvino()])


def tools() -> Layer:
    return _layer("tools", [f"path {packages.SITE}", cpython.libpython_fact()], packages.tools())


def _jar_manifest(module: str, *lines: str) -> dict[str, bytes | Path]:
    every = ["Manifest-Version: 1.0", f"Automatic-Module-Name: savedmodel.gateway.{module}", *lines]
    return {"META-INF/MANIFEST.MF": "".join(f"{line}\r\n" for line in [*every, ""]).encode()}


def _runnable() -> dict[str, bytes | Path]:
    """Lists what `java -jar` needs. Launcher.java says why the core is a jar inside the jar."""
    main = "Main-Class: savedmodel.gateway.launcher.Launcher"
    return _jar_manifest("runtime", main, "Enable-Native-Access: ALL-UNNAMED") | {
        "savedmodel/gateway/launcher/Launcher.class": Path(
            environment.library_folder(), "Launcher.class"
        ),
        f"{layer.ROOT}core.zip": Path(environment.core_jar()),
    }


def _write(file: IO[bytes], entries: Mapping[str, bytes | Path], layers: Sequence[Layer]) -> None:
    with zipfile.ZipFile(file, "w") as archive, contextlib.ExitStack() as stack:
        pool = ThreadPoolExecutor(processors.count())
        stack.callback(pool.shutdown, cancel_futures=True)
        jar.add(archive, entries)
        for each in layers:
            each.write(archive, pool)
    file.flush()


def _summary(path: Path, layers: Sequence[Layer], others: Iterable[Path] = ()) -> Iterator[str]:
    components = [component for each in layers for component in each.components]
    needed = [binaries.glibc_needed(file) for file in others if binaries.is_elf(file)]
    glibc = ".".join(map(str, max(needed + [each.glibc for each in layers])))
    yield (
        f"Wrote {path}: {path.stat().st_size / 1e6:.0f} MB, which unpacks to "
        f"{sum(each.size for each in layers) / 1e6:.0f} MB. It is for {machine.PLATFORM}, with "
        f"glibc {glibc} or later."
    )
    yield from (f"  {each.name} {each.version}" for each in components if each.files)


def write_runtime(wanted: Wanted, path: Path) -> Iterator[str]:
    """Writes the jar if it passes its trial, and yields the lines of a report as it goes."""
    proof.check_possible()
    libraries, uses_engine = _needs(wanted)
    layers = [_engine()] if uses_engine else []
    ops = contents.gather(libraries, wanted.licenses)
    fetches = packages.has_gpu_code() and not wanted.keeps_tensorflow
    with output.replacing(path) as file, scratch.temporary() as folder:
        if fetches:
            yield f"Fetching tensorflow-cpu {wheel.find().version} with pip..."
        layers.insert(0, base(folder if fetches else None, wanted.licenses))
        entries = _runnable() | dict(wanted.packs)
        if libraries:
            name = jar.Coordinates.default("runtime", wheel.find().version)
            entries |= jar.entries(ops, name, proven_with=layers[0].name)
        yield "Compressing, and then trying it with java..."
        _write(file, entries, layers)
        warnings = proof.load_from(Path(file.name), wanted.models, wanted.tags, folder)
    yield from _summary(path, layers, ops.files.values())
    yield from (f"  {x.file} of {x.source}: {', '.join(x.ops)}" for x in ops.libraries)
    yield from (f"Loaded {model} from it." for model in wanted.models)
    yield from warnings
    bare = [x.name for each in layers for x in each.components if not x.licenses]
    if (lacking := [*bare, *ops.unlicensed]) and not wanted.licenses:
        yield (
            f"No licence text was found for {', '.join(lacking)}. Add it with --license FILE "
            "before you pass the jar on."
        )


def write_fast(path: Path) -> Iterator[str]:
    layers = [_engine(), tools()]
    with output.replacing(path) as file:
        _write(file, _jar_manifest("fast"), layers)
    yield from _summary(path, layers)
