"""Times the Spark transformer against PySpark's predict_batch_udf, from Parquet to Parquet.

Each run is a whole spark-submit in local mode, so start-up counts. Memory is the peak resident size
of all its processes together. Both sides have Spark's default settings, with its 1 GB of heap.
"""

import contextlib
import os
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark

from bench.processes import MODELS, ROOT

SPARK_HOME = Path(pyspark.__file__).parent
CORES = len(os.sched_getaffinity(0))
FILES = 10
INPUTS = {"dense": "x", "tokenizer": "text"}


@dataclass(frozen=True)
class Run:
    """Holds what one spark-submit took, and where it wrote."""

    rows: int
    seconds: float
    peak_bytes: int
    output: Path

    def figures(self) -> dict[str, float]:
        return {
            "seconds": round(self.seconds, 1),
            "rows_per_second": round(self.rows / self.seconds),
            "peak_mb": round(self.peak_bytes / 1e6),
        }


def _run(folder: Path, *command: object) -> tuple[float, int]:
    """Runs a command, and returns its seconds and its peak memory in bytes."""
    env = os.environ | {
        "SPARK_HOME": str(SPARK_HOME),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "PYSPARK_PYTHON": sys.executable,
        "PYSPARK_DRIVER_PYTHON": sys.executable,
    }
    sizes, start = [0], time.perf_counter()
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        arguments = list(map(str, command))
        with psutil.Popen(arguments, cwd=folder, env=env, stdout=log, stderr=log) as process:
            while process.poll() is None:
                with contextlib.suppress(psutil.NoSuchProcess):
                    sizes.append(_resident(process))
                time.sleep(0.1)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{arguments[0]} failed:\n{log.read()[-5000:]}")
    # A child that is being spawned, such as Hadoop's chmod, has its parent's size for a moment.
    lasting = (min(sizes[i : i + 3]) for i in range(len(sizes)))
    return time.perf_counter() - start, max(lasting)


def _resident(process: psutil.Process) -> int:
    return sum(each.memory_info().rss for each in [process, *process.children(recursive=True)])


def _prepare(folder: Path, ours: str) -> dict[str, list[object]]:
    """Compiles the gateway's program, and returns what spark-submit needs for each side."""
    classpath, source = f"{ours}:{SPARK_HOME}/jars/*", ROOT / "java/spark/bench/Score.java"
    _run(folder, "javac", "-proc:none", "-cp", classpath, "-d", ".", source)
    _run(folder, "jar", "cf", "score.jar", "Score.class")
    return {
        "gateway": ["--jars", ours.replace(":", ","), "--class", "Score", "score.jar"],
        "predict_batch_udf": [Path(__file__).with_name("spark_udf.py")],
    }


def _write_rows(folder: Path, model: str, rows: int) -> Path:
    random, each = np.random.default_rng(0), rows // FILES
    words = ["a", "b", "c", "d", "A", "unknown", "b,", "d."]
    folder.mkdir()
    for number in range(FILES):
        if model == "dense":
            flat = random.standard_normal(each * 128, np.float32)
            x = pa.ListArray.from_arrays(np.arange(each + 1, dtype=np.int32) * 128, flat)
        else:
            x = pa.array([" ".join(row) for row in random.choice(words, (each, 8)).tolist()])
        table = pa.table({"id": np.arange(each) + number * each, "x": x})
        pq.write_table(table, folder / f"{number}.parquet", use_dictionary=False)
    return folder


def _ten_times(source: Path) -> Path:
    folder = source.with_name(f"{source.name}-10")
    folder.mkdir()
    for file in source.iterdir():
        for copy in range(10):
            (folder / f"{copy}-{file.name}").hardlink_to(file)
    return folder


def _submit(program: list[object], model: str, source: Path, rows: int) -> Run:
    folder = source.parent
    output = Path(tempfile.mkdtemp(dir=folder)) / "scored"
    submit = [SPARK_HOME / "bin/spark-submit", "--master", f"local[{CORES}]"]
    arguments = [MODELS / model, INPUTS[model], source, output]
    seconds, peak = _run(folder, *submit, "--conf", "spark.ui.enabled=false", *program, *arguments)
    written = sum(pq.read_metadata(file).num_rows for file in output.glob("*.parquet"))
    if written != rows:
        raise RuntimeError(f"{model}: {written} rows were written, and not {rows}.")
    return Run(rows, seconds, peak, output)


def _check_equal(model: str, runs: list[Run]) -> None:
    ours, theirs = (pq.read_table(run.output).sort_by("id")["y"].combine_chunks() for run in runs)
    if model == "dense":
        np.testing.assert_allclose(ours.flatten(), theirs.flatten(), rtol=1e-4, atol=1e-5)
    elif not ours.cast(theirs.type).equals(theirs):
        raise RuntimeError(f"{model}: the two sides' outputs differ.")


def measure(quick: bool, ours: str) -> dict[str, Any]:
    """Times both sides on models from bench/export.py. `ours` is gateway-spark's classpath.

    A quick run has a fiftieth of the rows, so it shows little but start-up.
    """
    figures: dict[str, Any] = {"spark": pyspark.__version__, "cores": CORES, "throughput": {}}
    with tempfile.TemporaryDirectory(prefix="bench-spark-") as temporary:
        folder = Path(temporary)
        programs = _prepare(folder, ours)
        for model, full in {"dense": 1_000_000, "tokenizer": 200_000}.items():
            rows = full // 50 if quick else full
            source = _write_rows(folder / f"{model}-rows", model, rows)
            runs = {side: _submit(how, model, source, rows) for side, how in programs.items()}
            _check_equal(model, list(runs.values()))
            figures["throughput"][model] = {
                "rows": rows,
                **{side: run.figures() for side, run in runs.items()},
                "speedup": round(runs["predict_batch_udf"].seconds / runs["gateway"].seconds, 2),
            }
            if model == "dense":
                large = _submit(programs["gateway"], model, _ten_times(source), 10 * rows)
                figures["memory"] = [
                    {"rows": run.rows, **run.figures()} for run in (runs["gateway"], large)
                ]
    return figures
