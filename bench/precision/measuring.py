"""Tunes each model, gives each contender the unseen rows in turn, and scores their answers."""

import contextlib
import itertools
import json
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bench import processes
from bench.figures import Rounds
from bench.precision.models import CASES
from bench.text import contender
from bench.text import measuring as text
from bench.text.measuring import FOLDER
from gateway._backends import settings
from gateway._backends.openvino import instructions
from gateway._tune.precision import gates
from gateway._tune.precision.scoring import Tally

_ROUNDS = 21
_PEER_ROWS = {True: 128, False: 32}  # for calibration, of text and of images


def export() -> None:
    text.export()
    if (FOLDER / ".images").exists():
        return
    tools = processes.exporters()
    images = processes.installed("images", "scikit-image==0.26.* pillow")
    module = ["-m", "bench.precision.export", FOLDER, images / "skimage/data"]
    processes.run(sys.executable, *module, PYTHONPATH=f"{tools}:{images}", TF_USE_LEGACY_KERAS=1)
    for model in "resnet", "vit":
        options = [
            "--opset=17",
            "--saved-model",
            FOLDER / model,
            "--output",
            FOLDER / f"{model}.onnx",
        ]
        processes.run(sys.executable, "-m", "tf2onnx.convert", *options, PYTHONPATH=tools)
    (FOLDER / ".images").touch()


def tune(model: str) -> dict[str, Any]:
    """Also writes the same tuning without its reduced precision."""
    case, samples = CASES[model], FOLDER / "samples.jsonl"
    samples.write_text("\n".join(map(json.dumps, text.instances(model)[: case.samples])))
    for suffix in "reduced", "float32":
        shutil.rmtree(FOLDER / f"{model}.{suffix}", ignore_errors=True)
    flags = ["--precision=auto", "--samples", samples, "--accept", case.gate]
    start, out = time.monotonic(), FOLDER / f"{model}.reduced"
    print(processes.run(sys.executable, "-m", "gateway", "tune", FOLDER / model, "-o", out, *flags))
    seconds, chosen = time.monotonic() - start, settings.read(out, model)
    settings.write(chosen.in_float32(), shutil.copytree(out, FOLDER / f"{model}.float32"))
    kept = (
        f"{name}, {x.layers - x.float32_layers} of {x.layers}"
        for name, x in chosen.precisions.items()
    )
    return {"seconds": seconds, "plan": "; ".join(kept) or "float32"}


def peers(model: str) -> dict[str, Any]:
    tools = f"{processes.exporters()}:{processes.installed('onnxruntime', 'onnxruntime==1.*')}"
    paths = (FOLDER / f"{model}{suffix}" for suffix in ("", ".onnx", ".rows"))
    count = _PEER_ROWS[model in text.TITLES]
    processes.run(sys.executable, "-m", "bench.precision.peers", *paths, count, PYTHONPATH=tools)
    return {}


def _command(model: str, name: str, answers: Path) -> list[object]:
    family, precision = name.split()
    rows = FOLDER / f"{model}.rows"
    if family == "openvino":
        graph = FOLDER / f"{model}.{precision.replace('bfloat16', 'float32')}.xml"
        return [sys.executable, "-m", "bench.text.contender", name, graph, rows, answers]
    onnx = FOLDER / f"{model}{'.int8' * (precision == 'int8')}.onnx"
    how = "onnx" if family == "onnx" else "plain"
    path = FOLDER / f"{model}.{precision}"
    return processes.java("text", how, path, rows, jar="", onnx=onnx, answers=answers)


def _accuracy(model: str, answers: Path) -> dict[str, Any]:
    gate, expected = (
        gates.parse(CASES[model].gate),
        contender.read(FOLDER / f"{model}.rows")["expected"],
    )
    tally = Tally(gate)
    for number, *values in map(str.split, answers.read_text().splitlines()):
        tally.add(int(number), np.array(values, float), expected[int(number)])
    score = tally.score()
    return {"value": score.value, "passes": score.loss <= gate.allowance}


def calls(model: str) -> dict[str, Any]:
    """Each contender first answers all the unseen rows, which also warms it up."""
    case, found = CASES[model], dict[str, Any]()
    names = ["gateway reduced", "gateway float32", "onnx float32", "onnx int8", "openvino float32"]
    names += ["openvino int8", *["openvino bfloat16"] * ("bf16" in instructions.available())]
    files = {name: FOLDER / f"answers of {name}" for name in names}
    with contextlib.ExitStack() as stack:
        asks = {
            x: stack.enter_context(processes.waiting(_command(model, x, files[x]))) for x in names
        }
        for rows, count in case.calls.items():
            numbers = itertools.cycle(range(case.samples, case.samples + case.unseen))
            words = (",".join(map(str, itertools.islice(numbers, rows))) for _ in itertools.count())
            every, accuracy = list(itertools.islice(words, case.unseen // rows)), {}
            for name in names:
                asks[name](1, *every)
                accuracy[name] = _accuracy(model, files[name])
            rounds: Rounds = {name: [] for name in names}
            for number in range(_ROUNDS):
                order = list(itertools.islice(words, count))
                for name in names[:: -1 if number % 2 else 1]:
                    rounds[name].append(asks[name](1, *order) | {"rows": rows * count})
            found[str(rows)] = {"rounds": rounds, "accuracy": accuracy}
    return found


STEPS: dict[str, Callable[[str], dict[str, Any]]] = {x.__name__: x for x in (tune, peers, calls)}
