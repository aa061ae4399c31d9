"""gateway|openvino+SETTINGS|onnx+SETTINGS MODEL: times calls, for lines of THREADS SECONDS FOLDER.

It ends with an error if the model does not load, or if its answer is not Python's.
"""

import functools
import json
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bench import in_python

_TOLERANCE = 1e-3


def _call(library: str, model: str, inputs: dict[str, Any]) -> Callable[[], Any]:
    if library.startswith("openvino"):
        return in_python.openvino_call(library, model, inputs)
    if library.startswith("onnx"):
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int("one-thread" in library)
        session = onnxruntime.InferenceSession(model, options)
        return lambda: session.run(None, inputs)[0]
    import gateway

    loaded = gateway.load(model)
    return lambda: next(iter(loaded(**inputs).values()))


def _checked(library: str, model: str, folder: Path) -> Callable[[], Any]:
    call = _call(library, model, dict(np.load(folder / "inputs.npz")))
    (expected,) = np.load(folder / "expected.npz").values()
    np.testing.assert_allclose(call(), expected, atol=_TOLERANCE * np.abs(expected).max())
    return call


def main(library: str, model: str) -> None:
    checked = functools.cache(_checked)
    for line in sys.stdin:
        _, seconds, folder = line.rstrip("\n").split(" ", 2)
        times = in_python.sample(checked(library, model, Path(folder)), float(seconds))
        print(json.dumps({"median": statistics.median(times)}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
