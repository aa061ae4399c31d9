"""Lists what is measured. Each section returns figures that JSON can hold."""

import tempfile
from collections.abc import Callable
from typing import Any

from bench.busy import busy
from bench.deploy import deploy
from bench.figures import Rounds
from bench.processes import (
    MODELS,
    ROOT,
    classpaths,
    floor,
    java,
    python,
    rows,
    run,
    tensorflow_java,
)
from bench.turns import calls
from gateway._java import environment


def _rounds(commands: dict[str, list[object]], count: int) -> Rounds:
    """The contenders take turns, after one round that warms the caches."""
    runs = [{name: rows(each)[0] for name, each in commands.items()} for _ in range(count + 1)][1:]
    return {name: [one[name] for one in runs] for name in commands}


def first(quick: bool) -> dict[str, Any]:
    def of(model: str) -> Rounds:
        work = MODELS / f"{model}-1"
        contenders = {
            "java": java("first", "gateway", work),
            "tfjava": tensorflow_java("first", "defaults", model, work),
            "python": python("first", "gateway", work),
            "tensorflow": python("first", "tensorflow", work),
        }
        return _rounds(contenders, 2 if quick else 5)

    return {model: of(model) for model in ("half_plus_two", "tokenizer", "mobilenet")}


def load(quick: bool) -> dict[str, Any]:
    def of(model: str) -> Rounds:
        arguments = ("load", MODELS / "half_plus_two", MODELS / model)
        contenders = {"gateway": python(*arguments), "floor": floor(*arguments)}
        return _rounds(contenders, 2 if quick else 5)

    return {model: of(model) for model in ("variables-100MB", "variables-1GB", "constants-100MB")}


def copies(quick: bool) -> dict[str, Any]:
    return {
        name: {row["name"]: row["median"] for row in rows(contender("copies", MODELS / "echo"))}
        for name, contender in (("java", java), ("python", python))
    }


def warm_up(quick: bool) -> dict[str, Any]:
    def of(model: str) -> Rounds:
        work = MODELS / f"{model}-1"
        contenders = {
            f"{language} {state}": contender("warm", state, work)
            for language, contender in (("java", java), ("python", python))
            for state in ("on", "off")
        }
        return _rounds(contenders, 2 if quick else 3)

    return {model: of(model) for model in ("dense", "tokenizer", "encoder")}


def bridge(quick: bool) -> dict[str, Any]:
    """Times one source, compiled against TensorFlow Java and against gateway-tfjava."""
    real, ours = classpaths("tfjava")
    sides = {"tfjava": real, "gateway": f"{environment.core_jar()}:{ours}"}
    found: Rounds = {name: [] for name in sides}
    with tempfile.TemporaryDirectory() as classes:
        for name, classpath in sides.items():
            source = ROOT / "java/tfjava/bench/SameSource.java"
            run("javac", "-cp", classpath, "-d", f"{classes}/{name}", source)
        for name in [*sides] * (2 if quick else 5):
            command = ("java", "-cp", f"{classes}/{name}:{sides[name]}", "SameSource")
            found[name].append({"median": float(run(*command, MODELS / "half_plus_two", 1))})
    return found


def transform(quick: bool) -> dict[str, Any]:
    from bench import transform_lookup

    return transform_lookup.measure(quick)


def spark(quick: bool) -> dict[str, Any]:
    from bench import spark as on_spark

    return on_spark.measure(quick)


ALL: dict[str, Callable[[bool], Any]] = {
    section.__name__: section
    for section in (calls, busy, first, deploy, load, copies, warm_up, bridge, transform, spark)
}
