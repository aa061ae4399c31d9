"""Measures how a call to a transform that uses gateway.transform.lookup grows with its table."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import gateway

SIZES = (100, 100_000)
_ROOT = Path(__file__).resolve().parents[1]


def _key(number: int) -> str:
    return f"key {number}"


def write(folder: str) -> None:
    """Writes a transform of each size with Beam. It gives 2 for the first key, else 1."""
    import tensorflow as tf
    import tensorflow_transform as tft
    import tensorflow_transform.beam as tft_beam

    def preprocess(inputs: dict[str, Any]) -> dict[str, Any]:
        keys, counts = tft.count_per_key(inputs["word"])
        return {"count": gateway.transform.lookup(keys, counts, inputs["word"], -1)}

    features = {"word": tf.io.FixedLenFeature([], tf.string)}
    metadata = tft.DatasetMetadata.from_feature_spec(features)
    for size in SIZES:
        rows = [{"word": _key(number)} for number in (0, *range(size))]
        with tft_beam.Context(f"{folder}/scratch"):
            transform = (rows, metadata) | tft_beam.AnalyzeDataset(preprocess)
            _ = transform | tft_beam.WriteTransformFn(f"{folder}/{size}")


def _write_in_another_process(folder: str) -> None:
    """Exports elsewhere, to keep TensorFlow's Python and its log out of the measuring process."""
    code = "import sys, bench.transform_lookup as b; b.write(sys.argv[1])"
    command = [sys.executable, "-c", code, folder]
    done = subprocess.run(command, cwd=_ROOT, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"The transforms could not be written:\n{done.stderr}")


def _nanoseconds(model: gateway.Model, size: int, numbers: range) -> list[int]:
    """Times a call for each number. The keys are spread over the table, and answers are checked."""
    times = []
    for number in numbers:
        key = number * 7919 % size
        words = [_key(key)]
        start = time.perf_counter_ns()
        result = model(word=words)
        times.append(time.perf_counter_ns() - start)
        if result["count"].tolist() != [1 if key else 2]:
            raise RuntimeError(f"The table of {size} keys gave {result['count']} for {words}.")
    return times


def measure(quick: bool) -> dict[str, Any]:
    """Returns, for each size, the median microseconds of a call from Python in each round."""
    rounds, calls = (5, 200) if quick else (50, 1000)
    times: dict[int, list[float]] = {size: [] for size in SIZES}
    with tempfile.TemporaryDirectory() as folder:
        _write_in_another_process(folder)
        paths = [f"{folder}/{size}/transform_fn" for size in SIZES]
        with gateway.load(paths[0]) as small, gateway.load(paths[1]) as large:
            for first in range(0, (rounds + 1) * calls, calls):  # in turns, so noise hits both
                for size, model in zip(SIZES, (small, large), strict=True):
                    taken = _nanoseconds(model, size, range(first, first + calls))
                    times[size].append(statistics.median(taken) / 1e3)
    return {"few": times[SIZES[0]][1:], "many": times[SIZES[1]][1:]}  # less the warm-up
