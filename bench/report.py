"""Writes the results as Markdown tables. Those with a marked place go into docs/performance.md."""

import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from bench import targets
from bench.figures import BATCHES, TITLES, Ratio, Rounds, case, ratio, samples

_PEERS = {"untuned": "untuned", "tfjava": "TF Java", "onnx": "ONNX Runtime", "openvino": "OpenVINO"}


def _cell(value: str | float | Ratio) -> str:
    if isinstance(value, Ratio):
        low, median, high = map(_cell, (value.low, value.median, value.high))
        return median if value.low == value.high else f"{median} ({low} to {high})"
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.{1 if abs(value) >= 10 else 2}f}"


def table(head: Sequence[str], rows: Iterable[Sequence[str | float | Ratio]]) -> str:
    rule = ["---", *["--:"] * (len(head) - 1)]
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in (head, rule, *rows))


def _median(rounds: Rounds, contender: str, key: str = "median") -> float:
    return statistics.median(samples(rounds, contender, key))


def _targets(found: Iterable[targets.Target]) -> str:
    return table(
        ["", "measured", "target"],
        (
            [each.what, each.measured, f"{'≤' if each.at_most else '≥'} {each.bound:g}{each.unit}"]
            for each in found
        ),
    )


def _speeds(cases: dict[str, Rounds], key: str) -> str:
    def row(name: str, rounds: Rounds) -> list[str | float | Ratio]:
        speeds = (ratio(rounds, p, "tuned", key) if samples(rounds, p) else "" for p in _PEERS)
        return [name, _median(rounds, "tuned", key), *speeds]

    head = ["Model, rows", "µs per call", *(f"Over {peer}" for peer in _PEERS.values())]
    return table(head, map(row, cases, cases.values()))


def _calls(calls: Any) -> dict[str, str]:
    alone = {f"{TITLES[m]}, {b}": case(calls, m, b) for m in calls for b in BATCHES[m]}
    two = {f"{TITLES[m]}, 1": rounds for m in calls if (rounds := case(calls, m, 1, 2))}
    python = (
        (name, _median(rounds, "python"), ratio(rounds, "tensorflow", "python"))
        for name, rounds in alone.items()
        if "python" in rounds and name.endswith(", 1")
    )
    return {
        "calls": _speeds(alone, "median"),
        "two-callers": _speeds(two, "mean"),
        "python": table(
            ["Model, rows", "µs per call", "Speed-up over TensorFlow's Python"], python
        ),
    }


def _busy(models: Any) -> dict[str, str]:
    names = {
        "plain": "Untuned",
        "batched": "Batched",
        "tuned": "Tuned and batched",
        "onnx": "ONNX Runtime",
    }

    def cell(rounds: Rounds, name: str) -> str:
        return (
            f"{_cell(_median(rounds, name, 'rate'))} / {_cell(_median(rounds, name, 'p99') / 1e3)}"
        )

    rows = (
        [TITLES[model], *(cell(each["crowd"], name) for name in names)]
        for model, each in models.items()
        if "crowd" in each
    )
    return {"busy": table(["Model", *names.values()], rows)}


def _medians(models: Any, names: dict[str, str], keys: Sequence[str]) -> str:
    return table(
        ["Model", *names.values()],
        (
            [
                TITLES.get(model, model),
                *(" / ".join(_cell(_median(rounds, name, key)) for key in keys) for name in names),
            ]
            for model, rounds in models.items()
        ),
    )


def _first(models: Any) -> dict[str, str]:
    names = {"java": "Java", "tfjava": "TF Java", "python": "Python", "tensorflow": "TF Python"}
    return {"first": _medians(models, names, ("seconds", "megabytes"))}


def _deploy(found: Any) -> dict[str, str]:
    def row(model: str, rounds: Rounds) -> Iterator[str | float | Ratio]:
        yield TITLES[model]
        for state in "warm", "cold":
            sides = f"jar-{state}", f"tfjava-{state}"
            yield " / ".join(_cell(_median(rounds, side, "seconds")) for side in sides)
            yield ratio(rounds, *sides, "seconds")
        yield Ratio.of(*zip(*found["calls"][model], strict=True))

    head = ["Model", "Warm cache, s", "Ratio", "Empty cache, s", "Ratio", "Call time"]
    sizes = [["Size in MB", found["megabytes"]["jar"], found["megabytes"]["tfjava"]]]
    return {
        "deploy": table(head, (list(row(*each)) for each in found["first"].items())),
        "jar-size": table(["", "gateway-runtime", "TensorFlow Java's jars"], sizes),
    }


def _load(models: Any) -> dict[str, str]:
    names = {"gateway": "gateway", "floor": "floor"}
    return {"load": _medians(models, names, ("seconds", "megabytes"))}


def _warm_up(models: Any) -> dict[str, str]:
    names = {"java on": "with warm-up", "java off": "without"}
    return {"warm-up": _medians(models, names, ("fresh", "first", "steady"))}


def _copies(times: Any) -> dict[str, str]:
    cases = [
        ("100 MB, Java", "java", "floats", "floatsCopied"),
        ("the same, in place", "java", "floatsInPlace", "floatsCopied"),
        ("100 MB, Python", "python", "floats", "floatsCopied"),
        ("a million strings, Java", "java", "strings", "stringsCopied"),
        ("a million strings, Python", "python", "strings", "stringsCopied"),
    ]
    rows = ((what, *(times[side][key] / 1e3 for key in keys)) for what, side, *keys in cases)
    return {"copies": table(["in and out", "a call, ms", "two plain copies, ms"], rows)}


def _spark(models: Any) -> dict[str, str]:
    def row(model: str) -> list[str | float | Ratio]:
        rounds, sides = models[model]["rounds"], ("gateway", "predict_batch_udf")
        return [
            TITLES[model],
            models[model]["rows"] / _median(rounds, "gateway", "seconds"),
            ratio(rounds, sides[1], sides[0], "seconds"),
            " / ".join(_cell(max(samples(rounds, side, "megabytes"))) for side in sides),
        ]

    head = ["Model", "Rows per second", "Speed-up over the UDF", "MB, gateway / UDF"]
    return {"spark": table(head, map(row, models))}


def tables(results: dict[str, Any]) -> dict[str, str]:
    found: dict[str, str] = {}
    for section in (_calls, _busy, _first, _deploy, _load, _warm_up, _copies, _spark):
        if (name := section.__name__.removeprefix("_")) in results:
            found |= section(results[name])
    stated = list(targets.of(results))
    met = _targets(each for each in stated if each.is_met)
    missed = _targets(each for each in stated if not each.is_met)
    return found | {"met": met, "missed": missed}


def insert(made: dict[str, str], page: Path) -> None:
    """Puts each table in place of the one under the comment that has its name."""
    place = re.compile(r"<!-- ([\w-]+) -->\n(?:\|.*\n)*")

    def renewed(old: re.Match[str]) -> str:
        return f"<!-- {old[1]} -->\n{made[old[1]]}\n" if old[1] in made else old[0]

    page.write_text(place.sub(renewed, page.read_text()))
