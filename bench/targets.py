"""States each target, as a median of paired samples within one section of the results."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bench.busy import DEADLINES
from bench.figures import BATCHES, TITLES, Ratio, case, ratio, samples


@dataclass(frozen=True)
class Target:
    """Holds one target, and what was measured against it."""

    what: str
    measured: Ratio
    bound: float
    at_most: bool = False
    unit: str = "x"

    @property
    def is_met(self) -> bool:
        median = self.measured.median
        return median <= self.bound if self.at_most else median >= self.bound


_NAMES = {
    "tfjava defaults": "TensorFlow Java's defaults",
    "tfjava": "TensorFlow Java's best settings",
    "tensorflow": "TensorFlow's Python",
    "onnx|openvino": "the better of ONNX Runtime and OpenVINO",
    "onnx": "ONNX Runtime",
    "untuned": "untuned",
    "tuned": "tuned",
    "python": "from Python",
}
# Each row has models, our side, the other side, the least speed, and whether at every size.
_SPEEDS = (
    (("half_plus_two", "table"), "untuned", "tfjava defaults", 5, False),
    (("half_plus_two", "table"), "untuned", "tfjava", 2, False),
    (("half_plus_two", "table"), "python", "tensorflow", 15, False),
    (("dense",), "untuned", "tfjava defaults", 2.5, False),
    (("encoder", "mobilenet"), "untuned", "tfjava defaults", 1, False),
    (("encoder", "mobilenet"), "tuned", "tfjava defaults", 1.5, False),
    (("encoder", "mobilenet", "minilm"), "tuned", "onnx|openvino", 0.95, True),
    (("minilm_text",), "tuned", "untuned", 2, True),
    (("minilm_text", "dense"), "tuned", "onnx", 1, True),
    (("ranker",), "tuned", "untuned", 1.5, True),
    (tuple(TITLES), "tuned", "untuned", 0.97, True),
)


def _calls(calls: Any) -> Iterator[Target]:
    for models, ours, theirs, bound, is_for_all in _SPEEDS:
        for model in models:
            for batch in BATCHES[model] if is_for_all else (1,):
                what = f"{TITLES[model]}, batch {batch}, {_NAMES[ours]}: against {_NAMES[theirs]}"
                measured = ratio(case(calls, model, batch), theirs, ours)
                yield Target(what, measured, bound)
    small, dense = case(calls, "half_plus_two"), case(calls, "dense")
    pairs = zip(samples(small, "untuned"), samples(small, "floor caller"), strict=True)
    extra = Ratio.among([ours - floor for ours, floor in pairs])
    yield Target("x / 2 + 2: time over the floor", extra, 3, True, " µs")
    yield Target(
        "dense network: time against the floor", ratio(dense, "untuned", "floor"), 1.15, True
    )
    one, two = (samples(case(calls, "dense", 1, n), "untuned", "mean") for n in (1, 2))
    gain = Ratio.of([2 * each for each in one], two)
    yield Target("dense network: two threads' throughput against one's", gain, 1.8)
    for model, seconds in ("mobilenet", 60), ("minilm", 180):
        memory = ratio(case(calls, model), "tuned", "untuned", "megabytes")
        yield Target(f"{TITLES[model]}: resident memory, tuned against untuned", memory, 1.3, True)
        once = Ratio(*[calls[model]["tuning_seconds"]] * 3)
        yield Target(f"{TITLES[model]}: one run of `gateway tune`", once, seconds, True, " s")


def _overload(what: str, rounds: Any, deadline: int) -> Iterator[Target]:
    yield Target(
        f"{what}: answers against its peak", ratio(rounds, "overload", "peak", "rate"), 0.9
    )
    first, *later = samples(rounds, "overload", "megabytes")
    growth = Ratio.among([each / first for each in later])
    yield Target(f"{what}: memory against the first turn's", growth, 1.05, True)
    late = [max(t / 1e3 - deadline, 0) for t in samples(rounds, "overload", "longest_failure")]
    yield Target(
        f"{what}: a turn's latest error, past its deadline", Ratio.among(late), 20, True, " ms"
    )


def _busy(models: Any) -> Iterator[Target]:
    for model, each in models.items():
        title = TITLES[model]
        alone = ratio(each["alone"], "batched", "plain")
        yield Target(f"{title}, one caller: time with batching against without", alone, 1.05, True)
        if model not in DEADLINES:
            continue
        what, crowd = f"{title}, 32 callers", each["crowd"]
        against = "tuned and batched, against ONNX Runtime"
        yield Target(f"{what}: throughput, {against}", ratio(crowd, "tuned", "onnx", "rate"), 1.3)
        yield Target(f"{what}: p99, the same", ratio(crowd, "tuned", "onnx", "p99"), 1, True)
        at_rate = ratio(each["open"], "tuned", "onnx", "p99")
        yield Target(f"{what}: p99 at 80% of ONNX Runtime's peak, the same", at_rate, 1, True)
        gain = ratio(crowd, "batched", "plain", "rate")
        yield Target(f"{what}: throughput untuned, with batching against without", gain, 1.8)
        for name, words in ("plain", "untuned"), ("tuned", "tuned and batched"):
            what = f"{title}, {words}, at three times its peak"
            yield from _overload(what, each["overload"][name], DEADLINES[model])
        for name, words in ("plain", "unbatched"), ("batched", "batched"):
            p99 = Ratio.among([time / 1e3 for time in samples(each["beside"], name, "p99")])
            yield Target(
                f"x / 2 + 2 beside a saturated {title}, {words}: p99", p99, 20, True, " ms"
            )


def _first(models: Any) -> Iterator[Target]:
    for model, rounds in models.items():
        what = f"{TITLES[model]}, first result from Java"
        if model == "tokenizer":
            yield Target(what, Ratio.among(samples(rounds, "java", "seconds")), 1.5, True, " s")
        sooner = ratio(rounds, "tfjava", "java", "seconds")
        yield Target(f"{what}: sooner than TensorFlow Java", sooner, 1)


def _deploy(found: Any) -> Iterator[Target]:
    for model, rounds in found["first"].items():
        for state, word, bound in ("warm", "warm", 1), ("cold", "empty", 2):
            what = f"{TITLES[model]}, from the jar, cache {word}: time against TensorFlow Java"
            measured = ratio(rounds, f"jar-{state}", f"tfjava-{state}", "seconds")
            yield Target(what, measured, bound, True)


def _load(models: Any) -> Iterator[Target]:
    for model, rounds in models.items():
        for key, word in (("seconds", "time"), ("megabytes", "peak memory")):
            measured = ratio(rounds, "gateway", "floor", key)
            yield Target(f"loading {model}: {word} against the floor", measured, 1.2, True)


def _warm_up(models: Any) -> Iterator[Target]:
    for model, rounds in models.items():
        for language in ("Java", "Python"):
            times = (samples(rounds, f"{language.lower()} on", key) for key in ("first", "steady"))
            what = f"{TITLES[model]}, warmed and loaded later, {language}: first against steady"
            yield Target(what, Ratio.of(*times), 3, True)


def _bridge(rounds: Any) -> Iterator[Target]:
    what = "the same source: speed on `gateway-tfjava` against TensorFlow Java"
    yield Target(what, ratio(rounds, "tfjava", "gateway"), 1)


def _transform(times: Any) -> Iterator[Target]:
    what = "`transform.lookup`: time with 100,000 keys against 100"
    yield Target(what, Ratio.of(times["many"], times["few"]), 3, True)


def _spark(models: Any) -> Iterator[Target]:
    for model, each in models.items():
        speed = ratio(each["rounds"], "predict_batch_udf", "gateway", "seconds")
        yield Target(f"Spark, {TITLES[model]}: speed against `predict_batch_udf`", speed, 2)
        memory = ratio(each["rounds"], "predict_batch_udf", "gateway", "megabytes")
        yield Target(f"Spark, {TITLES[model]}: the UDF's memory over ours", memory, 2)


def of(results: dict[str, Any]) -> Iterator[Target]:
    for section in (_calls, _busy, _first, _deploy, _load, _warm_up, _bridge, _transform, _spark):
        if (name := section.__name__.removeprefix("_")) in results:
            yield from section(results[name])
