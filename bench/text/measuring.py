"""Gives each contender the same calls in turn. Each round has other calls."""

import contextlib
import itertools
import json
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from bench import processes
from bench.figures import Rounds
from bench.text import contender
from gateway._java import environment

FOLDER = processes.BUILD / "text"
TITLES = {
    "minilm": "MiniLM from ids",
    "minilm_text": "MiniLM from text",
    "distilbert": "DistilBERT",
    "reranker": "MiniLM reranker",
}
ROUNDS = 7
_GROUP = 4
"""A peer that is sorted by hand gets calls of so many rows."""


class Traffic(NamedTuple):
    """Describes one round."""

    callers: int
    requests: int
    rows: int


def export() -> None:
    if (FOLDER / ".done").exists():
        return
    tools = processes.exporters()
    module = ["-m", "bench.text.export", FOLDER]
    processes.run(sys.executable, *module, PYTHONPATH=tools, TF_USE_LEGACY_KERAS=1)
    for model in FOLDER.glob("*.erf"):
        options = ["--opset=17", "--saved-model", model, "--output", model.with_suffix(".onnx")]
        processes.run(sys.executable, "-m", "tf2onnx.convert", *options, PYTHONPATH=tools)
    (FOLDER / ".done").touch()


def instances(model: str) -> list[dict[str, Any]]:
    columns = contender.read(FOLDER / f"{model}.rows")
    del columns["expected"]
    return [
        {
            k: v if isinstance(v, str) else contender.padded([v])[0].tolist()
            for k, v in zip(columns, row, strict=True)
        }
        for row in zip(*columns.values(), strict=True)
    ]


def tune(model: str) -> None:
    """The only request is one sentence, with no padding."""
    request, tuned = FOLDER / "request", FOLDER / f"{model}.tuned"
    request.write_text(json.dumps({"instances": instances(model)[:1]}))
    shutil.rmtree(tuned, ignore_errors=True)
    print(
        processes.run(sys.executable, "-m", "gateway", "tune", FOLDER / model, request, "-o", tuned)
    )


def _command(model: str, name: str) -> list[object]:
    family, *settings = name.split()
    plain, rows = FOLDER / model, FOLDER / f"{model}.rows"
    path = plain if family in ("untuned", "openvino", "onnx") else FOLDER / f"{model}.tuned"
    if family in ("openvino", "python"):
        library = "gateway" if family == "python" else name
        return [sys.executable, "-m", "bench.text.contender", library, path, rows]
    if family == "bridge":
        jars = f"{environment.core_jar()}:{processes.classpaths('tfjava')[1]}"
        others = processes.classpaths("bench")[1].split(":")
        jars += "".join(f":{jar}" for jar in others if "org.tensorflow" not in jar)
        main = "savedmodel.gateway.bench.Main"
        return ["java", "-Xmx2g", "-cp", jars, main, "text", family, path, rows]
    how = (
        "+".join([family, *settings])
        if family == "onnx"
        else "batched"
        if family == "batched"
        else "plain"
    )
    onnx = FOLDER / f"{model.removesuffix('_text')}.onnx"
    process = {"gateway.process": "child"} if "child" in settings else {}
    return processes.java("text", how, path, rows, jar="", onnx=onnx, **process)


def _orders(model: str, traffic: Traffic) -> Iterator[Mapping[bool, list[str]]]:
    """Yields each round's requests, as they come and as they are sorted by hand."""
    lengths = [len(each["input_ids"]) for each in instances(model.removesuffix("_text"))]
    numbers = itertools.cycle(range(len(lengths)))

    def words(calls: Sequence[Sequence[int]]) -> str:
        return ";".join(",".join(map(str, rows)) for rows in calls)

    while True:
        requests = [list(itertools.islice(numbers, traffic.rows)) for _ in range(traffic.requests)]
        ordered = [sorted(rows, key=lengths.__getitem__) for rows in requests]
        groups = (
            [rows[at : at + _GROUP] for at in range(0, len(rows), _GROUP)] for rows in ordered
        )
        yield {False: [words([rows]) for rows in requests], True: list(map(words, groups))}


def rounds(model: str, names: Sequence[str], traffic: Traffic, count: int = ROUNDS) -> Rounds:
    """Every other round goes backwards. The first two warm up, and let OpenVINO's streams adapt."""
    found: Rounds = {name: [] for name in names}
    with contextlib.ExitStack() as stack:
        own = {name: name.removeprefix("sorted ") for name in names}
        asks = {
            name: stack.enter_context(processes.waiting(_command(model, name)))
            for name in dict.fromkeys(own.values())
        }
        for number, order in zip(range(count + 2), _orders(model, traffic), strict=False):
            for name in names[:: -1 if number % 2 else 1]:
                row = asks[own[name]](traffic.callers, *order[name != own[name]])
                found[name].append(row | {"rows": traffic.requests * traffic.rows})
    return {name: rows[2:] for name, rows in found.items()}


def _scale(model: str) -> int:
    """DistilBERT takes three times as long, and so gets fewer calls."""
    return 1 if model == "distilbert" else 3


_ALONE = ("untuned", "tuned", "python", "bridge", "openvino", "onnx all-threads")
_CROWDED = ("untuned", "tuned", "batched", "openvino one-thread", "onnx one-thread")


def one(model: str) -> Rounds:
    return rounds(model, (*_ALONE, "batched"), Traffic(1, 16 * _scale(model), 1))


def padded(model: str) -> Rounds:
    names = (*_ALONE, "sorted openvino", "sorted onnx all-threads")
    return rounds(model, names, Traffic(1, min(_scale(model), 2), 32))


def two(model: str) -> Rounds:
    return rounds(model, _CROWDED, Traffic(2, 32 * _scale(model), 1))


def crowd(model: str) -> Rounds:
    return rounds(model, _CROWDED, Traffic(32, 96 * _scale(model), 1))


def lines(model: str) -> Rounds:
    """Times `gateway run --jsonl` from start to end, on one line and on all."""
    given, found = instances(model), Rounds()
    for count in [1, len(given)] * 3:
        (file := FOLDER / "lines.jsonl").write_text("\n".join(map(json.dumps, given[:count])))
        start = time.perf_counter()
        processes.run(sys.executable, "-m", "gateway", "run", FOLDER / f"{model}.tuned", file)
        row = {"seconds": time.perf_counter() - start, "rows": count}
        found.setdefault("one" if count == 1 else "all", []).append(row)
    return found


def spark(model: str) -> Rounds | None:
    from bench import spark as on_spark

    if model != "minilm_text":
        return None
    texts = [each["text"] for each in instances(model)]
    expected = [contender.read(FOLDER / f"{x}.rows")["expected"] for x in (model, "minilm")]
    return on_spark.of_sentences(FOLDER / f"{model}.tuned", FOLDER / "minilm.onnx", texts, expected)


STEPS: dict[str, Callable[[str], Rounds | None]] = {
    step.__name__: step for step in (tune, one, padded, two, crowd, lines, spark)
}
