"""Times calls. A machine's speed drifts, so a model's contenders take short turns."""

import contextlib
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench import figures, processes
from bench.figures import BATCHES, LARGE, Rounds
from bench.processes import BUILD, MODELS, Row, floor, java, python, tensorflow_java
from gateway._tf import wheel

WARM_UP, TURN = 1.0, 0.15  # seconds
ROUNDS = 11
_SMALL = ("half_plus_two", "table", "tokenizer", "dense")
_FROM_PYTHON = {"python": "gateway", "tensorflow": "tensorflow"}


def tune(model: str, folder: Path, *flags: str) -> float:
    """Tunes for every size that is measured, and returns the seconds that took."""
    shutil.rmtree(folder, ignore_errors=True)
    requests = [MODELS / f"{model}-{batch}" / "request.json" for batch in BATCHES[model]]
    start = time.monotonic()
    print(
        processes.run(
            sys.executable, "-m", "gateway", "tune", MODELS / model, *requests, "-o", folder, *flags
        )
    )
    return time.monotonic() - start


def _tensorflow_java_settings(model: str) -> tuple[str, ...]:
    """Leaves out the settings that only slow that model down."""
    if model == "minilm_text":  # MiniLM from ids stands for it
        return ()
    if model in LARGE:
        return ("defaults", "xla" if model == "encoder" else "caller")
    return ("defaults", "caller", "caller+one-thread")


def _contenders(model: str, tuned: Path) -> dict[str, list[object]]:
    found = {"untuned": java("calls", "gateway"), "tuned": java("calls", "gateway", model=tuned)}
    if model == "dense" or model in LARGE:
        onnx = MODELS / f"{model.removesuffix('_text')}.onnx"
        for settings in "all-threads", "one-thread":
            command = java(
                "calls", f"onnx+{settings}", onnx=onnx, tokenizer=MODELS / "minilm_tokens"
            )
            found[f"onnx {settings}"] = command
        for settings in ("dynamic", "static", "static+one-thread") if "text" not in model else ():
            found[f"openvino {settings}"] = python("calls", f"openvino+{settings}")
    for settings in _tensorflow_java_settings(model):
        found[f"tfjava {settings}"] = tensorflow_java("calls", settings, model)
    if model in _SMALL:
        site = wheel.find().folder.parent
        libraries = processes.text_libraries(site) if model == "tokenizer" else ""
        found |= {f"floor {side}": floor("calls", side, libraries) for side in ("caller", "pool")}
        found |= {name: python("calls", library) for name, library in _FROM_PYTHON.items()}
    return found


def case(asks: dict[str, Callable[..., Row]], work: Path, threads: int, rounds: int) -> Rounds:
    """Every other round goes backwards, so that no contender always follows the same one."""
    found: Rounds = {name: [] for name in asks}
    for number in range(rounds):
        for name in list(asks)[:: -1 if number % 2 else 1]:
            found[name].append(asks[name](threads, TURN, work))
    times = (f"{name} {statistics.median(figures.samples(found, name)):.1f}" for name in found)
    print(f"{work.name}, {threads} at once, µs: {', '.join(times)}", flush=True)
    return found


def _model(model: str, rounds: int) -> dict[str, Any]:
    tuned, cases = BUILD / "tuned" / model, {}
    seconds = tune(model, tuned)
    with contextlib.ExitStack() as stack:
        asks = {
            name: stack.enter_context(processes.waiting(command))
            for name, command in _contenders(model, tuned).items()
        }
        for batch in BATCHES[model]:
            work = MODELS / f"{model}-{batch}"
            for ask in asks.values():
                ask(1, WARM_UP * (2 if batch == 1 else 0.5), work)  # first, the JIT compiler
            for threads in (1, 2) if batch == 1 and model in ("dense", *LARGE) else (1,):
                for ask in asks.values() if threads > 1 else ():
                    ask(threads, 2 * WARM_UP, work)  # OpenVINO's streams follow the callers
                cases[f"batch {batch}, {threads} at once"] = case(asks, work, threads, rounds)
    return {"tuning_seconds": seconds, "cases": cases}


def calls(quick: bool, models: tuple[str, ...] = tuple(BATCHES)) -> dict[str, Any]:
    return {model: _model(model, 3 if quick else ROUNDS) for model in models}


def paired(sides: list[list[object]], model: str, count: int) -> list[list[float]]:
    """Returns the median times of two processes' calls, in each of many rounds of short turns.

    No two processes run at quite the same speed, so each side has `count`, and leads in half.
    """
    work, pairs = processes.MODELS / f"{model}-1", []
    for number in range(count):
        order = -1 if number % 2 else 1
        with contextlib.ExitStack() as stack:
            asks = [stack.enter_context(processes.waiting(side)) for side in sides[::order]]
            for ask in asks:
                ask(1, 3 * WARM_UP, work)
            pairs += [[ask(1, TURN, work)["median"] for ask in asks][::order] for _ in range(15)]
    return pairs
