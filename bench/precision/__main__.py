"""Tunes and times models at reduced precision, and writes their tables into docs/precision.md."""

from collections.abc import Iterator
from typing import Any

from bench import processes, report, steps
from bench.figures import Ratio, ratio
from bench.precision import measuring
from bench.precision.models import CASES

_RESULTS = processes.BUILD / "precision"
_OURS = "gateway reduced"


def _speeds(model: str, calls: dict[str, Any]) -> Iterator[list[str | float | Ratio]]:
    for rows, found in calls.items():
        rounds, accuracy = found["rounds"], found["accuracy"]
        peers = [name for name in rounds if not name.startswith("gateway")]
        passing = [name for name in peers if accuracy[name]["passes"]]
        rivals = ["gateway float32"], [x for x in peers if "float32" in x], passing, peers
        speeds = (ratio(rounds, "|".join(some), _OURS, "seconds") for some in rivals)
        yield [f"{CASES[model].title}, {rows}", *speeds]


def _accuracies(model: str, tuned: dict[str, Any], calls: dict[str, Any]) -> list[str | float]:
    first, case = next(iter(calls.values())), CASES[model]
    values = (first["accuracy"][name]["value"] for name in (_OURS, "openvino int8", "onnx int8"))
    sizes = (ratio(x["rounds"], _OURS, "gateway float32", "megabytes") for x in calls.values())
    memory = max(each.median for each in sizes)
    gate = case.gate.partition(":")[2].replace(":", " ")
    return [
        case.title,
        gate,
        *(f"{x:.4f}" for x in values),
        tuned["plan"],
        tuned["seconds"],
        memory,
    ]


def main() -> None:
    results = steps.run("bench-precision", CASES, measuring.export, measuring.STEPS, _RESULTS)
    timed = [model for model in CASES if f"{model}.calls" in results]
    rivals = ["our float32", "the best float32 peer", "the best peer that passes", "the best peer"]
    scored = ["Ours", "OpenVINO int8", "ONNX Runtime int8"]
    made = {
        "precision-speed": report.table(
            ["Model, rows", *(f"Over {each}" for each in rivals)],
            (row for model in timed for row in _speeds(model, results[f"{model}.calls"])),
        ),
        "precision-accuracy": report.table(
            ["Model", "Gate", *scored, "Our plan, layers", "Tuning, s", "Memory over float32"],
            (_accuracies(x, results[f"{x}.tune"], results[f"{x}.calls"]) for x in timed),
        ),
    }
    print("\n\n".join(made.values()))
    report.insert(made, processes.ROOT / "docs/precision.md")


main()
