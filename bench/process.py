"""Times models in a child process against the same in the caller's, for docs/other-process.md."""

import contextlib
import statistics
from collections.abc import Sequence

from bench import processes, report, turns
from bench.figures import Ratio
from bench.processes import MODELS, java
from bench.text import measuring

CHILD = {"gateway.process": "child"}
Cells = list[str | float | Ratio]


def _both(*arguments: object) -> list[list[object]]:
    return [java(*arguments), java(*arguments, jar="", **CHILD)]


def _times(title: str, pairs: Sequence[Sequence[float]], unit: str) -> Cells:
    inside, child = (f"{statistics.median(side):,.3g} {unit}" for side in zip(*pairs, strict=True))
    more = Ratio.among([b - a for a, b in pairs])
    return [title, inside, child, f"{more:,.3g} {unit}", Ratio.among([b / a for a, b in pairs])]


def _small(title: str, model: str) -> Cells:
    return _times(title, turns.paired(_both("calls", "gateway"), model, 4), "µs")


def _text(title: str, names: Sequence[str], callers: int) -> Cells:
    traffic = measuring.Traffic(callers, 48 if callers == 1 else 288, 1)
    rounds = measuring.rounds("minilm", names, traffic, count=15)
    sides = ([1e3 * row["seconds"] / row["rows"] for row in rounds[name]] for name in names)
    return _times(title, list(zip(*sides, strict=True)), "ms")


def _large() -> list[Cells]:
    runs = [
        [{row["name"]: row["median"] / 1e3 for row in processes.rows(side)} for side in sides]
        for sides in [_both("copies", MODELS / "echo")] * 3
    ]
    titles = {
        "floats": "100 MB of floats, in and out",
        "floatsInPlace": "The same, from a direct buffer into an array",
        "strings": "A million strings, in and out",
    }
    return [_times(title, [[a[k], b[k]] for a, b in runs], "ms") for k, title in titles.items()]


def _start() -> Cells:
    sides = _both("first", "gateway", MODELS / "tokenizer-1")
    pairs = [[processes.rows(side)[0]["seconds"] for side in sides] for _ in range(8)]
    return _times("A warm start, to the tokenizer's first result", pairs[1:], "s")


def main() -> None:
    processes.export_models()
    measuring.export()
    with contextlib.redirect_stdout(None):
        measuring.tune("minilm")
    rows = [
        _small("x / 2 + 2", "half_plus_two"),
        _small("The tokenizer, one sentence", "tokenizer"),
        _text("Tuned MiniLM, one caller", ("tuned", "tuned child"), 1),
        _text("Tuned MiniLM, per call of 32 callers", ("tuned", "tuned child"), 32),
        _text("The same, batched", ("batched", "batched child"), 32),
        *_large(),
        _start(),
    ]
    table = report.table(["Work", "In-process", "`child`", "Extra time", "Ratio"], rows)
    print(table)
    report.insert({"process": table}, processes.ROOT / "docs/other-process.md")


main()
