"""Exports, tunes and times models of many kinds, and prints a table of speeds."""

import argparse
import contextlib
import json
import shutil
import sys
from collections.abc import Callable

from bench import figures, processes, turns
from bench.figures import Rounds
from bench.survey.models import MODELS

_FOLDER = processes.BUILD / "survey"
_COLUMNS = {
    "Untuned": "untuned",
    "OpenVINO": "openvino",
    "ONNX Runtime": "onnx",
    "The better peer": "openvino|onnx",
}


def export(name: str) -> None:
    folder, module = _FOLDER / name, MODELS[name].module
    if (folder / "calls.pickle").exists():
        return
    tools = processes.exporters()
    env = {"PYTHONPATH": tools, "TF_USE_LEGACY_KERAS": 1} if module == "from_hub" else {}
    processes.run(sys.executable, "-m", f"bench.survey.{module}", name, folder, **env)
    options = ["--opset=17", "--saved-model", folder / "model", "--output", folder / "model.onnx"]
    with contextlib.suppress(RuntimeError):  # ONNX Runtime then cannot take part
        processes.run(sys.executable, "-m", "tf2onnx.convert", *options, PYTHONPATH=tools)


def tune(name: str) -> None:
    folder = _FOLDER / name
    shutil.rmtree(folder / "tuned", ignore_errors=True)
    arguments = [folder / "model", folder / "request.json", "-o", folder / "tuned"]
    print(processes.run(sys.executable, "-m", "gateway", "tune", *arguments), flush=True)


def time(name: str) -> None:
    folder, asks = _FOLDER / name, {}
    contenders = {
        "untuned": ("gateway", "model"),
        "tuned": ("gateway", "tuned"),
        **{f"openvino {each}": (f"openvino+{each}", "model") for each in ("dynamic", "static")},
        **{f"onnx {x}": (f"onnx+{x}", "model.onnx") for x in ("all-threads", "one-thread")},
    }
    env = {"PYTHONPATH": processes.installed("onnxruntime", "onnxruntime==1.*")}
    with contextlib.ExitStack() as stack:
        for contender, (library, model) in contenders.items():
            command = [sys.executable, "-m", "bench.survey.contender", library, folder / model]
            ask = stack.enter_context(processes.waiting(command, **env))
            try:
                ask(1, turns.WARM_UP / 2, folder)
                asks[contender] = ask
            except RuntimeError as error:
                if library == "gateway":
                    raise
                print(f"{name} does not run on {contender}: {str(error).strip()[-300:]}")
        rounds = turns.case(asks, folder, 1, turns.ROUNDS)
    (folder / "rounds.json").write_text(json.dumps(rounds))


def _row(title: str, rounds: Rounds) -> str:
    speeds = (
        f"{figures.ratio(rounds, other, 'tuned'):.2f}"
        if figures.samples(rounds, other)
        else "fails"
        for other in _COLUMNS.values()
    )
    milliseconds = figures.Ratio.among(figures.samples(rounds, "tuned")).median / 1000
    return f"| {title} | {milliseconds:.3g} | {' | '.join(speeds)} |"


def report(names: list[str]) -> None:
    for is_held_out, heading in enumerate(("Model", "Held-out model")):
        print(f"\n| {heading} | Tuned, ms | {' | '.join(_COLUMNS)} |")
        print(f"|---|{'--:|' * (1 + len(_COLUMNS))}")
        for name in names:
            file = _FOLDER / name / "rounds.json"
            if MODELS[name].is_held_out == is_held_out and file.exists():
                print(_row(MODELS[name].title, json.loads(file.read_text())))


def main() -> None:
    steps: dict[str, Callable[[str], None]] = {"export": export, "tune": tune, "time": time}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", action="append", choices=MODELS, help="by default all")
    parser.add_argument(
        "--step", action="append", choices=[*steps, "report"], help="by default all"
    )
    asked = parser.parse_args()
    names, wanted = asked.model or list(MODELS), asked.step or [*steps, "report"]
    for name in names:
        for step in filter(wanted.__contains__, steps):
            steps[step](name)
    if "report" in wanted:
        report(names)


main()
