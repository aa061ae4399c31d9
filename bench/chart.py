"""Draws the speed of a call at batch 1, against the gateway untuned."""

from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from bench.figures import TITLES, case, ratio, samples

_BARS = {
    "tfjava": ("TensorFlow Java", "#e69f00"),
    "onnx": ("ONNX Runtime", "#999999"),
    "openvino": ("OpenVINO", "#009e73"),
    "tuned": ("gateway, tuned", "#0072b2"),
}


def draw(calls: Any, file: Path) -> None:
    figure = Figure((11, 4), layout="constrained")
    axes = figure.subplots()
    for contender, (label, colour) in _BARS.items():
        places, speeds = [], []
        for place, rounds in enumerate(case(calls, model) for model in TITLES):
            shown = [name for name in _BARS if samples(rounds, name)]
            if contender in shown:
                places.append(place + 0.22 * (shown.index(contender) - (len(shown) - 1) / 2))
                speeds.append(ratio(rounds, "untuned", contender).median)
        axes.bar_label(axes.bar(places, speeds, 0.21, label=label, color=colour), fmt="%.1f")
    axes.axhline(1, color="black", linewidth=0.8, linestyle=":")
    axes.set_xticks(range(len(TITLES)), [t.replace(" from", "\nfrom") for t in TITLES.values()])
    axes.set_ylabel("times as fast as the gateway untuned")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "gateway"}):
        figure.savefig(file, metadata={"Date": None})
