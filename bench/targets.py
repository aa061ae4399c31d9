"""States each target, as a ratio within one section of the results."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bench.figures import TITLES, Calls


@dataclass(frozen=True)
class Target:
    """Holds one target, and what was measured against it."""

    what: str
    measured: float
    bound: float
    at_most: bool = False
    unit: str = "x"

    @property
    def is_met(self) -> bool:
        return self.measured <= self.bound if self.at_most else self.measured >= self.bound


def _calls(rows: Any) -> Iterator[Target]:
    calls = Calls(rows)

    def faster(model: str, ours: str, theirs: str, words: str, bound: float) -> Target:
        ratio = calls.median(theirs, model) / calls.median(ours, model)
        return Target(f"{TITLES[model]}: {words}", ratio, bound)

    defaults = "speed against TensorFlow Java's defaults"
    extra = calls.median("java", "half_plus_two") - calls.median("floor caller", "half_plus_two")
    yield Target("x / 2 + 2: time over the floor", extra, 3, True, " µs")
    for model in ("half_plus_two", "table"):
        yield faster(model, "java", "tfjava defaults", defaults, 5)
        yield faster(model, "java", "tfjava", "speed against its best settings", 2)
    yield faster("dense", "java", "tfjava defaults", defaults, 2.5)
    over = calls.median("java", "dense") / calls.median("floor", "dense")
    yield Target("dense network: time against the floor", over, 1.15, True)
    one, two = (calls.per_second("java", "dense", 1, threads) for threads in (1, 2))
    yield Target("dense network: two threads' throughput against one's", two / one, 1.8)
    for model in ("half_plus_two", "table", "dense"):
        yield faster(model, "python", "tensorflow", "speed from Python against TensorFlow's", 15)
    for model in ("encoder", "mobilenet"):
        yield faster(model, "java", "tfjava defaults", defaults, 1)
        yield faster(model, "java tuned", "tfjava defaults", "the same, tuned", 1.5)


def _first(models: Any) -> Iterator[Target]:
    for model, runs in models.items():
        what, ours = f"{TITLES[model]}, first result from Java", runs["java"]["seconds"]
        if model == "tokenizer":
            yield Target(what, ours, 1.5, True, " s")
        yield Target(f"{what}: sooner than TensorFlow Java", runs["tfjava"]["seconds"] / ours, 1)
        yield Target(
            f"{what}: sooner than TensorFlow's Python", runs["tensorflow"]["seconds"] / ours, 6
        )


def _load(models: Any) -> Iterator[Target]:
    for model, runs in models.items():
        for key, word in (("seconds", "time"), ("megabytes", "peak memory")):
            ratio = runs["gateway"][key] / runs["floor"][key]
            yield Target(f"loading {model}: {word} against the floor", ratio, 1.2, True)


def _warm_up(models: Any) -> Iterator[Target]:
    for model, runs in models.items():
        for language in ("Java", "Python"):
            run = runs[f"{language.lower()} on"]
            what = f"{TITLES[model]}, warmed and loaded later, {language}: first against steady"
            yield Target(what, run["first"] / run["steady"], 3, True)


def _bridge(times: Any) -> Iterator[Target]:
    what = "the same source: speed on `gateway-tfjava` against TensorFlow Java"
    yield Target(what, times["tfjava"] / times["gateway"], 1)


def _transform(figures: Any) -> Iterator[Target]:
    yield Target(
        "`transform.lookup`: time with 100,000 keys against 100", figures["ratio"], 3, True
    )


def _spark(figures: Any) -> Iterator[Target]:
    for model, run in figures["throughput"].items():
        yield Target(
            f"Spark, {TITLES[model]}: speed against `predict_batch_udf`", run["speedup"], 2
        )


def of(results: dict[str, Any]) -> Iterator[Target]:
    for section in (_calls, _first, _load, _warm_up, _bridge, _transform, _spark):
        if (name := section.__name__.removeprefix("_")) in results:
            yield from section(results[name])
