"""Turns the samples of the text benchmark into tables."""

import statistics
from collections.abc import Iterator, Mapping

from bench import report
from bench.figures import Ratio, Rounds, ratio, samples
from bench.text.measuring import TITLES

_PEERS = "openvino|onnx"


def _speed(rounds: Rounds, ours: str, other: str) -> Ratio:
    return ratio(rounds, other, ours, "seconds")


def _rate(rounds: Rounds, name: str) -> float:
    return rounds[name][0]["rows"] / statistics.median(samples(rounds, name, "seconds"))


def of(results: Mapping[str, Rounds]) -> dict[str, str]:
    """`results` are by "MODEL.STEP". A table has a row for each model that has been timed."""

    def each(step: str) -> Iterator[tuple[str, Rounds]]:
        keys = ((title, f"{model}.{step}") for model, title in TITLES.items())
        return ((title, results[key]) for title, key in keys if key in results)

    def over(rounds: Rounds, *others: str) -> list[float | Ratio]:
        return [_rate(rounds, "tuned"), *(_speed(rounds, "tuned", other) for other in others)]

    def interfaces(model: str) -> Iterator[str | float | Ratio]:
        yield TITLES[model]
        for step in "one", "padded":
            yield from (
                _speed(results[f"{model}.{step}"], x, "tuned") for x in ("python", "bridge")
            )
        yield _rate(results[f"{model}.lines"], "all")
        yield 1 / _rate(results[f"{model}.lines"], "one")

    head = ["Model", "Sentences per second", "Over untuned", "Over ONNX Runtime", "Over OpenVINO"]
    usual = ("untuned", "onnx", "openvino")
    crowded = ["Over unbatched", "Over the faster peer"]
    crowded += (f"p99, ours / {peer}'s" for peer in ("ONNX Runtime", "OpenVINO"))
    timed = [
        m for m in TITLES if {f"{m}.{x}" for x in ("one", "padded", "lines")} <= results.keys()
    ]
    return {
        "text-padded": report.table(
            [*head, "Over a sorted peer", "Memory, tuned / untuned"],
            (
                [
                    title,
                    *over(r, *usual, "sorted"),
                    ratio(r, "tuned", "untuned", "megabytes").median,
                ]
                for title, r in each("padded")
            ),
        ),
        "text-one": report.table(head, ([title, *over(r, *usual)] for title, r in each("one"))),
        "text-two": report.table(head, ([title, *over(r, *usual)] for title, r in each("two"))),
        "text-crowd": report.table(
            [*head[:3], *crowded],
            (
                [
                    title,
                    _rate(r, "batched"),
                    *(_speed(r, "batched", other) for other in ("untuned", "tuned", _PEERS)),
                    *(ratio(r, "batched", f"{x} one-thread", "p99") for x in usual[1:]),
                ]
                for title, r in each("crowd")
            ),
        ),
        "text-interfaces": report.table(
            [
                "Model",
                *(f"{how}, {rows}" for rows in (1, 32) for how in ("Python", "Bridge")),
                "JSON lines per second",
                "One line, s",
            ],
            (list(interfaces(model)) for model in timed),
        ),
        "text-spark": report.table(
            ["Model", "Rows per second", "Over the UDF", "Over the UDF with sorted rows"],
            (
                [title, _rate(r, "gateway"), *(_speed(r, "gateway", x) for x in ("udf", "sorted"))]
                for title, r in each("spark")
            ),
        ),
    }
