"""Times calls. A machine's speed drifts, so a model's contenders take short turns."""

import contextlib
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from bench import processes
from bench.figures import TITLES
from bench.processes import BUILD, MODELS, Row, floor, java, python, tensorflow_java
from gateway._tf import wheel

LARGE = ("encoder", "mobilenet")
TENSORFLOW_JAVA_SETTINGS = ("defaults", "caller", "caller+one-thread", "xla")
WARM_UP, TURN = 1.0, 0.15  # seconds
ROUNDS, SECONDS_A_CASE = 11, 45


def _tuned(model: str) -> Path:
    folder = BUILD / "tuned" / model
    shutil.rmtree(folder, ignore_errors=True)
    request = MODELS / f"{model}-1" / "request.json"
    command = [sys.executable, "-m", "gateway", "tune", MODELS / model, request, "-o", folder]
    print(processes.run(*command))
    return folder


def _contenders(model: str) -> dict[str, list[object]]:
    site = wheel.find().folder.parent
    libraries = processes.text_libraries(site) if model == "tokenizer" else ""
    found = {
        "java": java("calls", "gateway"),
        "floor caller": floor("calls", "caller", libraries),
        "floor pool": floor("calls", "pool", libraries),
        "java 2.18": java("calls", "gateway"),
    }
    if model in LARGE:
        found["java tuned"] = java("calls", "gateway", model=_tuned(model))
    # XLA slows every other model down, and MobileNetV2 so much that it would double the run.
    for settings in TENSORFLOW_JAVA_SETTINGS[: 4 if model == "encoder" else 3]:
        found[f"tfjava {settings}"] = tensorflow_java("calls", settings, model)
    return found | {
        "python": python("calls", "gateway"),
        "tensorflow": python("calls", "tensorflow"),
    }


def _case(asks: dict[str, Callable[..., Row]], work: Path, threads: int, rounds: int) -> list[Row]:
    """Other tenants only ever slow a turn down, so the quickest counts. A slow case gets fewer."""
    turns: dict[str, list[Row]] = {name: [] for name in asks}
    end = time.monotonic() + SECONDS_A_CASE
    for _ in range(rounds):
        for name, ask in asks.items():
            turns[name].append(ask(threads, TURN, work))
        if time.monotonic() > end:
            break
    return [
        {"contender": name, "workload": work.name, "threads": threads}
        | {key: min(turn[key] for turn in own) for key in own[0]}
        | {"p99": statistics.median(turn["p99"] for turn in own)}
        for name, own in turns.items()
    ]


def calls(quick: bool, models: tuple[str, ...] = tuple(TITLES)) -> list[Row]:
    found = []
    old = {"PYTHONPATH": processes.tensorflow_218()}
    for model in models:
        with contextlib.ExitStack() as stack:
            asks = {
                name: stack.enter_context(
                    processes.waiting(line, **(old if "2.18" in name else {}))
                )
                for name, line in _contenders(model).items()
            }
            for batch in (1,) if quick else (1, 64):
                work = MODELS / f"{model}-{batch}"
                for ask in asks.values():
                    ask(1, WARM_UP * (2 if batch == 1 else 0.5), work)  # first, the JIT compiler
                for threads in (1, 2):
                    case = _case(asks, work, threads, 3 if quick else ROUNDS)
                    medians = ", ".join(f"{row['contender']} {row['median']:.1f}" for row in case)
                    print(f"{work.name}, {threads} at once, µs: {medians}", flush=True)
                    found += case
    return found
