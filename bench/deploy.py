"""Measures the jars that `make publish-runtime` makes, beside TensorFlow Java's."""

import os
import shutil
from pathlib import Path
from typing import Any

from bench import processes, turns
from bench.figures import Rounds
from bench.processes import BUILD, MODELS, classpaths, java, rows, run

_FOLDER = BUILD / "deploy"
_MODELS = ("half_plus_two", "tokenizer", "mobilenet")


def _packed() -> tuple[Path, str]:
    """Returns the runtime jar, and a classpath of it, its core and tensorflow-text's op pack."""
    gateway = run("java/runtime/environment").strip(), "-P", "-m", "gateway"
    runtime, text = _FOLDER / "runtime.jar", _FOLDER / "text.jar"
    run(*gateway, "runtime", "pack", "-o", runtime)
    run(*gateway, "ops", "pack", "tensorflow-text", "-o", text)
    return runtime, f"{run(*gateway, 'classpath').strip()}:{runtime}:{text}"


def _first_results(model: str, jars: str, count: int) -> Rounds:
    """Each side starts with an empty cache, and then again with the cache that it has filled."""
    work, cache = MODELS / f"{model}-1", _FOLDER / "cache"
    theirs = processes.tensorflow_java("first", "defaults", model, work)
    theirs.insert(1, f"-Dorg.bytedeco.javacpp.cachedir={cache}")
    sides = {"jar": java("first", "gateway", work, jar=jars, **{"gateway.cache": cache})}
    sides["tfjava"] = theirs
    found: Rounds = {f"{side}-{state}": [] for side in sides for state in ("cold", "warm")}
    for number in range(count + 1):
        for side in list(sides)[:: -1 if number % 2 else 1]:
            shutil.rmtree(cache, ignore_errors=True)
            for state in "cold", "warm":
                os.sync()  # so that no turn pays for the writes of the one before
                found[f"{side}-{state}"].append(rows(sides[side])[0])
    return {name: every[1:] for name, every in found.items()}


def deploy(quick: bool) -> dict[str, Any]:
    runtime, jars = _packed()
    theirs = (Path(x) for x in classpaths("bench")[1].split(":") if "/org.tensorflow/" in x)
    packed = java("calls", "gateway", jar=jars, **{"gateway.cache": _FOLDER / "own-cache"})
    return {
        "megabytes": {
            "jar": runtime.stat().st_size / 1e6,
            "tfjava": sum(path.stat().st_size for path in theirs) / 1e6,
        },
        "first": {model: _first_results(model, jars, 2 if quick else 7) for model in _MODELS},
        "calls": {
            model: turns.paired([packed, java("calls", "gateway")], model, 2 if quick else 6)
            for model in _MODELS
        },
    }
