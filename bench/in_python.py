"""Runs the Python contenders. Like the others, each prints a JSON object for each measurement.

calls gateway|tensorflow|openvino+SETTINGS    with lines of THREADS SECONDS WORKLOAD as input
first gateway|tensorflow WORKLOAD
warm on|off WORKLOAD
load SMALL_MODEL MODEL
copies ECHO_MODEL
"""

import functools
import json
import re
import statistics
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

START = time.perf_counter()


def megabytes(field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) * 1024 / 1e6


def _input(workload: Path) -> tuple[str, Any]:
    import numpy as np

    name = (workload / "input").read_text()
    if (workload / "texts").exists():
        return name, (workload / "texts").read_text().splitlines()
    shape = list(map(int, (workload / "shape").read_text().split()))
    file, dtype = ("ints", np.int32) if (workload / "ints").exists() else ("floats", np.float32)
    return name, np.fromfile(workload / file, dtype).reshape(shape)


def openvino_caller(settings: str, folder: str, like: dict[str, Any]) -> Callable[[Any], Any]:
    """Has OpenVINO read the SavedModel itself. It has no Java API on Maven Central."""
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]  # it sends telemetry
    import openvino

    core = openvino.Core()
    model = core.read_model(folder)
    if "static" in settings:
        model.reshape({name: list(value.shape) for name, value in like.items()})
    properties = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
    if "one-thread" in settings:
        properties |= {"INFERENCE_NUM_THREADS": "2", "NUM_STREAMS": "2"}
    compiled, own = core.compile_model(model, "CPU", properties), threading.local()

    def call(inputs: dict[str, Any]) -> Any:
        if not hasattr(own, "request"):
            own.request = compiled.create_infer_request()
        return own.request.infer(inputs, share_inputs=True)[0]

    return call


def _caller(library: str, workload: Path) -> Callable[[], Any]:
    """Makes a call that goes from a numpy array or a list of str, to a numpy array."""
    import numpy as np

    model, (name, given) = (workload / "model").read_text(), _input(workload)
    if library.startswith("openvino"):
        inputs = dict(map(_input, (file.parent for file in workload.rglob("input"))))
        call: Callable[[], Any] = functools.partial(openvino_caller(library, model, inputs), inputs)
    elif library == "gateway":
        import gateway

        loaded = gateway.load(model)

        def call() -> Any:
            (output,) = loaded(**{name: given}).values()
            return getattr(output, "flat_values", output)
    else:
        import tensorflow as tf

        if "tokenizer" in workload.name:
            import tensorflow_text  # noqa: F401
        restored = tf.saved_model.load(model)

        def call() -> Any:
            signature = restored.signatures["serving_default"]
            (output,) = signature(**{name: tf.constant(given)}).values()
            return getattr(output, "flat_values", output).numpy()

    got, expected = call().ravel(), (workload / "expected").read_text().splitlines()
    if got.dtype.kind == "O":
        assert [item.decode() for item in got] == expected
    else:
        assert np.allclose(got, np.array(expected, float), rtol=1e-3, atol=1e-3)
    return call


def sample(call: Callable[[], Any], seconds: float) -> list[float]:
    """Microseconds, of one call at least."""
    times: list[float] = []
    before = time.perf_counter()
    end = before + seconds
    while before < end or not times:
        call()
        after = time.perf_counter()
        times.append((after - before) * 1e6)
        before = after
    return times


def calls(library: str) -> None:
    caller = functools.cache(_caller)
    with ThreadPoolExecutor(1) as pool:
        for line in sys.stdin:
            threads, seconds, workload = line.rstrip("\n").split(" ", 2)
            work = (caller(library, Path(workload)), float(seconds))
            other = pool.submit(sample, *work) if threads == "2" else None
            times = sorted(sample(*work) + (other.result() if other else []))
            row = {"median": statistics.median(times), "mean": statistics.fmean(times)}
            print(json.dumps(row | {"p99": times[len(times) * 99 // 100]}), flush=True)


def first(library: str, workload: str) -> None:
    _caller(library, Path(workload))
    print(json.dumps({"seconds": time.perf_counter() - START, "megabytes": megabytes("VmHWM")}))


def warm(state: str, workload: str) -> None:
    import gateway

    name, given = _input(Path(workload))

    def first_and_steady() -> tuple[float, float]:
        with gateway.load(Path(workload, "warm"), warm_up=state == "on") as model:
            call = functools.partial(model, **{name: given})
            return sample(call, 0)[0], statistics.median(sample(call, 1))

    (fresh, _), (first, steady) = first_and_steady(), first_and_steady()
    print(json.dumps({"fresh": fresh, "first": first, "steady": steady}))


def load(small: str, model: str) -> None:
    import gateway

    gateway.load(small).close()
    before, start = megabytes("VmRSS"), time.perf_counter()
    with gateway.load(model):
        seconds = time.perf_counter() - start
        print(json.dumps({"seconds": seconds, "megabytes": megabytes("VmHWM") - before}))


def copies(model: str) -> None:
    import numpy as np

    import gateway

    echo = gateway.load(model).signatures
    floats, texts = np.ones(25_000_000, np.float32), [f"string number {n}" for n in range(10**6)]
    work = {
        "floats": lambda: echo["float32"](x=floats),
        "floatsCopied": lambda: floats.copy().copy(),
        "strings": lambda: echo["string"](x=texts),
        "stringsCopied": lambda: [item.decode() for item in [text.encode() for text in texts]],
    }
    for name, call in work.items():
        print(json.dumps({"name": name, "median": statistics.median(sample(call, 1.5))}))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
