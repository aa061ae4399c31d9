"""Runs a Python contender, LIBRARY MODEL ROWS [ANSWERS], as Text.java runs those in Java."""

import json
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from bench.in_python import megabytes

PIXELS = "pixel_values"
_Call = Callable[[dict[str, Any]], Any]


def _rows(file: Path) -> list[Any]:
    if file.name == PIXELS:
        return list(np.fromfile(file, ">f4").astype(np.float32).reshape(-1, 3, 224, 224))
    lines = file.read_text().splitlines()
    return lines if file.name == "text" else [np.array(line.split(), float) for line in lines]


def read(folder: Path) -> dict[str, list[Any]]:
    """Returns each input's rows, and under "expected" their answers."""
    return {file.name: _rows(file) for file in folder.iterdir()}


def padded(rows: Sequence[Any]) -> Any:
    if isinstance(rows[0], str):
        return rows
    if rows[0].ndim > 1:
        return np.stack(rows)
    made = np.zeros((len(rows), max(map(len, rows))), np.int32)
    for place, row in zip(made, rows, strict=True):
        place[: len(row)] = row
    return made


def _openvino(settings: str, model: str) -> _Call:
    """For text, the gateway's tokenizer runs first, since OpenVINO cannot."""
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]  # it sends telemetry
    import openvino

    hint = "THROUGHPUT" if "one-thread" in settings else "LATENCY"
    precision = "bf16" if "bfloat16" in settings else "f32"
    properties = {"INFERENCE_PRECISION_HINT": precision, "PERFORMANCE_HINT": hint}
    if hint == "THROUGHPUT":
        properties["NUM_STREAMS"] = "2"
    compiled = openvino.Core().compile_model(model.removesuffix("_text"), "CPU", properties)
    tokenizer = model.endswith("_text") and _gateway(model.replace("_text", "_tokens"))
    own = threading.local()

    def call(given: dict[str, Any]) -> Any:
        if tokenizer:
            ids, mask = map(tokenizer(**given).get, ("ids", "mask"))
            given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0}
        if not hasattr(own, "request"):
            own.request = compiled.create_infer_request()
        return own.request.infer(given, share_inputs=True)[0]

    return call


def _gateway(model: str) -> Any:
    import gateway

    return gateway.load(model)


def main(library: str, model: str, folder: str, written: str = "") -> None:
    columns = read(Path(folder))
    expected = columns.pop("expected")
    loaded = _gateway(model) if library == "gateway" else None
    call = (lambda x: next(iter(loaded(**x).values()))) if loaded else _openvino(library, model)

    def timed(request: list[list[int]]) -> tuple[float, list[Any]]:
        start = time.perf_counter()
        given = (
            {k: padded([v[row] for row in rows]) for k, v in columns.items()} for rows in request
        )
        answers = list(map(call, given))
        return time.perf_counter() - start, answers

    pools: dict[str, ThreadPoolExecutor] = {}
    for line in sys.stdin:
        callers, *words = line.split()
        requests = [[list(map(int, x.split(","))) for x in word.split(";")] for word in words]
        pool = pools.setdefault(callers, ThreadPoolExecutor(int(callers)))
        start = time.perf_counter()
        found = list(pool.map(timed, requests))
        seconds = time.perf_counter() - start
        numbers = [row for request in requests for rows in request for row in rows]
        got = np.vstack([answer for _, answers in found for answer in answers])
        if written:
            np.savetxt(written, np.column_stack([numbers, got]), "%.9g")
        else:
            np.testing.assert_allclose(got, [expected[row] for row in numbers], 1e-3, 1e-3)
        p99 = sorted(each for each, _ in found)[len(found) * 99 // 100]
        row = {"seconds": seconds, "p99": p99, "megabytes": megabytes("VmRSS")}
        print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
