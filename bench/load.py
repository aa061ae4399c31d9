"""Times the load of models with 100 signatures, against TensorFlow's own loader in its C API."""

import ctypes
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import gateway
from bench import processes
from gateway._tf import wheel

SIGNATURES, LAYERS, PAIRS = 100, 1500, 9
FOLDER = processes.MODELS.parent / "signatures"


def _export() -> None:
    """Each signature adds its own number to one shared chain of ops."""
    import tensorflow as tf

    def chain(x: Any) -> Any:
        for layer in range(LAYERS):
            x = tf.tanh(x * float(layer))
        return x

    specs, v1 = [tf.TensorSpec([None, 8], name="x")], tf.compat.v1
    shared = tf.function(chain, specs, autograph=False)
    functions = {
        f"s{n}": tf.function(lambda x, n=n: {"y": shared(x) + n}, specs, autograph=False)
        for n in range(SIGNATURES)
    }
    tf.saved_model.save(tf.Module(), str(FOLDER / "TensorFlow 2"), functions)
    with tf.Graph().as_default(), v1.Session() as session:
        y = chain(x := v1.placeholder(tf.float32, [None, 8]))
        define = v1.saved_model.predict_signature_def
        signatures = {f"s{n}": define({"x": x}, {"y": y + n}) for n in range(SIGNATURES)}
        builder = v1.saved_model.Builder(str(FOLDER / "TensorFlow 1"))
        builder.add_meta_graph_and_variables(session, ["serve"], signatures)
        builder.save()


def _bare(path: Path) -> float:
    library = ctypes.CDLL(str(wheel.find().library))

    def made(name: str, *arguments: object) -> ctypes.c_void_p:
        function = library[name]
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    options, graph, status = (
        made(f"TF_New{kind}") for kind in ("SessionOptions", "Graph", "Status")
    )
    tags = (ctypes.c_char_p * 1)(b"serve")
    start = time.perf_counter()
    arguments = options, None, bytes(path), tags, 1, graph, None, status
    session = made("TF_LoadSessionFromSavedModel", *arguments)
    seconds = time.perf_counter() - start
    assert library.TF_GetCode(status) == 0
    library.TF_DeleteSession(session, status)
    library.TF_DeleteGraph(graph)
    return seconds


def _ours(path: Path) -> float:
    start = time.perf_counter()
    with gateway.load(path):
        return time.perf_counter() - start


def main() -> None:
    if not (FOLDER / "TensorFlow 1").exists():
        processes.run(sys.executable, "-c", "import bench.load; bench.load._export()")
    for path in sorted(FOLDER.iterdir()):
        _ours(path)  # this opens TensorFlow, which neither side should pay for
        pairs = []
        for number in range(PAIRS):
            order = -1 if number % 2 else 1
            pairs.append([side(path) for side in (_ours, _bare)[::order]][::order])
        low, median, high = statistics.quantiles(ours / bare for ours, bare in pairs)
        ours, bare = map(statistics.median, zip(*pairs, strict=True))
        print(
            f"{path.name}: {ours:.2f} s, and {bare:.2f} s bare. Median of {PAIRS} paired ratios: "
            f"{median:.2f}, quartiles {low:.2f} to {high:.2f}."
        )


if __name__ == "__main__":
    main()
