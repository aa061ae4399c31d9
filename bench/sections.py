"""Lists what is measured. Each section returns figures that JSON can hold."""

import statistics
import tempfile
from collections.abc import Callable
from typing import Any

from bench.processes import (
    MODELS,
    ROOT,
    Row,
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


def _medians(commands: dict[str, list[object]], rounds: int) -> dict[str, Row]:
    """The contenders take turns, after one round that warms the caches."""
    runs = [{name: rows(each)[0] for name, each in commands.items()} for _ in range(rounds + 1)][1:]
    return {
        name: {key: statistics.median(one[name][key] for one in runs) for key in runs[0][name]}
        for name in commands
    }


def first(quick: bool) -> dict[str, Any]:
    def of(model: str) -> dict[str, Row]:
        work = MODELS / f"{model}-1"
        contenders = {
            "java": java("first", "gateway", work),
            "tfjava": tensorflow_java("first", "defaults", model, work),
            "python": python("first", "gateway", work),
            "tensorflow": python("first", "tensorflow", work),
        }
        return _medians(contenders, 1 if quick else 5)

    return {model: of(model) for model in ("half_plus_two", "tokenizer", "mobilenet")}


def load(quick: bool) -> dict[str, Any]:
    def of(model: str) -> dict[str, Row]:
        arguments = ("load", MODELS / "half_plus_two", MODELS / model)
        contenders = {"gateway": python(*arguments), "floor": floor(*arguments)}
        return _medians(contenders, 1 if quick else 5)

    return {model: of(model) for model in ("variables-100MB", "variables-1GB", "constants-100MB")}


def copies(quick: bool) -> dict[str, Any]:
    return {
        name: {row["name"]: row["median"] for row in rows(contender("copies", MODELS / "echo"))}
        for name, contender in (("java", java), ("python", python))
    }


def warm_up(quick: bool) -> dict[str, Any]:
    def of(model: str) -> dict[str, Row]:
        work = MODELS / f"{model}-1"
        contenders = {
            f"{language} {state}": contender("warm", state, work)
            for language, contender in (("java", java), ("python", python))
            for state in ("on", "off")
        }
        return _medians(contenders, 1 if quick else 3)

    return {model: of(model) for model in ("dense", "tokenizer", "encoder")}


def bridge(quick: bool) -> dict[str, Any]:
    """Times one source, compiled against TensorFlow Java and against gateway-tfjava."""
    real, ours = classpaths("tfjava")
    found = {}
    for name, classpath in (("tfjava", real), ("gateway", f"{environment.core_jar()}:{ours}")):
        with tempfile.TemporaryDirectory() as classes:
            run(
                "javac", "-cp", classpath, "-d", classes, ROOT / "java/tfjava/bench/SameSource.java"
            )
            arguments = (MODELS / "half_plus_two", 1 if quick else 3)
            found[name] = float(
                run("java", "-cp", f"{classes}:{classpath}", "SameSource", *arguments)
            )
    return found


def transform(quick: bool) -> dict[str, Any]:
    from bench import transform_lookup

    return transform_lookup.measure(quick)


def spark(quick: bool) -> dict[str, Any]:
    from bench import spark as on_spark

    _, ours = classpaths("spark")
    return on_spark.measure(quick, ours)


ALL: dict[str, Callable[[bool], Any]] = {
    section.__name__: section
    for section in (calls, first, load, copies, warm_up, bridge, transform, spark)
}
