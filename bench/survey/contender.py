"""gateway|openvino+SETTINGS|onnx+SETTINGS MODEL: times calls, for lines of THREADS SECONDS FOLDER.

It ends with an error if the model does not load, or if its answer is not Python's.
"""

import functools
import json
import pickle
import statistics
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bench import in_python

_TOLERANCE = 1e-3


def _calls(library: str, model: str, requests: Sequence[Any]) -> Callable[[Any], Any]:
    if library.startswith("openvino"):
        if "static" in library and len(requests) > 1:
            raise ValueError("the requests have several shapes")
        return in_python.openvino_caller(library, model, requests[0])
    if library.startswith("onnx"):
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int("one-thread" in library)
        session = onnxruntime.InferenceSession(model, options)
        return lambda inputs: session.run(None, inputs)[0]
    import gateway

    loaded = gateway.load(model)
    return lambda inputs: next(iter(loaded(**inputs).values()))


def _checked(library: str, model: str, folder: Path) -> Callable[[float], float]:
    """Returns a function that times all the requests for some seconds, and gives their mean."""
    requests, answers = zip(*pickle.loads((folder / "calls.pickle").read_bytes()), strict=True)
    call = _calls(library, model, requests)
    for inputs, want in zip(requests, answers, strict=True):
        np.testing.assert_allclose(call(inputs), want, atol=_TOLERANCE * np.abs(want).max())

    def time(seconds: float) -> float:
        times = in_python.sample(lambda: list(map(call, requests)), seconds)
        return statistics.median(times) / len(requests)

    return time


def main(library: str, model: str) -> None:
    checked = functools.cache(_checked)
    for line in sys.stdin:
        _, seconds, folder = line.rstrip("\n").split(" ", 2)
        median = checked(library, model, Path(folder))(float(seconds))
        print(json.dumps({"median": median}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
