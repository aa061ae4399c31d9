"""Times the Spark transformer against PySpark's predict_batch_udf, from Parquet to Parquet.

Each side keeps one session open in local mode, with Spark's default settings, and they take turns
at the same job. The first turn is not counted, so neither pays for start-up.
"""

import contextlib
import os
import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark

from bench import processes
from bench.figures import Rounds
from bench.processes import MODELS

MASTER = f"local[{len(os.sched_getaffinity(0))}]"
FILES, ROUNDS = 10, 5
INPUTS = {"dense": "x", "tokenizer": "text"}
SIDES = ("gateway", "predict_batch_udf")
_JOB = (sys.executable, "-P", Path(__file__).with_name("spark_job.py"))


def _environment(packages: Path, *others: Path) -> dict[str, object]:
    """`packages` is a folder that holds pyspark."""
    jars = processes.classpaths("spark")[1].replace(":", ",")
    options = f"--master {MASTER} --conf spark.ui.enabled=false --jars {shlex.quote(jars)}"
    return {
        "PYTHONPATH": ":".join(map(str, (*others, packages))),
        "SPARK_HOME": packages / "pyspark",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "PYSPARK_PYTHON": sys.executable,
        "PYSPARK_SUBMIT_ARGS": f"{options} pyspark-shell",
    }


def _megabytes(pid: int) -> float:
    process = psutil.Process(pid)
    return sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]) / 1e6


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


def _check_equal(model: str, outputs: list[Path], rows: int) -> None:
    ours, theirs = (pq.read_table(path).sort_by("id")["y"].combine_chunks() for path in outputs)
    if len(ours) != rows:
        raise RuntimeError(f"{model}: {len(ours)} rows were written, and not {rows}.")
    if model == "dense":
        np.testing.assert_allclose(ours.flatten(), theirs.flatten(), rtol=1e-4, atol=1e-5)
    elif not ours.cast(theirs.type).equals(theirs):
        raise RuntimeError(f"{model}: the two sides' outputs differ.")


def _in_turn(commands: dict[str, list[object]], folder: Path, env: dict[str, object]) -> Rounds:
    """Each side writes into the folder that has its name."""
    found: Rounds = {side: [] for side in commands}
    with contextlib.ExitStack() as stack:
        asks = {
            side: stack.enter_context(processes.waiting(command, **env))
            for side, command in commands.items()
        }
        for side in [*commands] * (ROUNDS + 1):
            row = asks[side](folder / side)
            found[side].append({"seconds": row["seconds"], "megabytes": _megabytes(row["pid"])})
    return {side: turns[1:] for side, turns in found.items()}


def _rounds(env: dict[str, object], model: str, folder: Path, rows: int) -> Rounds:
    source = _write_rows(folder / model, model, rows)
    arguments = [MODELS / model, INPUTS[model], "output_0", source]
    found = _in_turn({side: [*_JOB, side, *arguments] for side in SIDES}, folder, env)
    _check_equal(model, [folder / side for side in SIDES], rows)
    return found


def of_sentences(tuned: Path, onnx: Path, texts: list[str], expected: list[Any]) -> Rounds:
    """Embeds sentences with a tuned MiniLM, and with its ONNX form in the UDF.

    `expected` has Python's answers for each side, whose tokenizers differ on a few sentences.
    """
    with tempfile.TemporaryDirectory(prefix="bench-spark-") as temporary:
        folder, files = Path(temporary), len(os.sched_getaffinity(0))
        (source := folder / "rows").mkdir()
        for number in range(files):
            table = pa.table({"id": range(number, len(texts), files), "x": texts[number::files]})
            pq.write_table(table, source / f"{number}.parquet")
        commands: dict[str, list[object]] = {
            "gateway": [*_JOB, "gateway", tuned, "text", "embedding", source]
        }
        commands |= {side: [*_JOB, side, onnx, side, "", source] for side in ("udf", "sorted")}
        tools = processes.exporters(), processes.installed("onnxruntime", "onnxruntime==1.*")
        found = _in_turn(commands, folder, _environment(Path(pyspark.__file__).parents[1], *tools))
        for side in commands:
            got = pq.read_table(folder / side).sort_by("id")["y"].to_pylist()
            np.testing.assert_allclose(got, expected[side != "gateway"], rtol=1e-4, atol=1e-4)
    return {side: [row | {"rows": len(texts)} for row in rows] for side, rows in found.items()}


def measure(quick: bool) -> dict[str, Any]:
    """Times both sides on Spark 3.5, with models from bench/export.py."""
    found, env = {}, _environment(processes.installed("pyspark-3.5", "pyspark==3.5.10"))
    with tempfile.TemporaryDirectory(prefix="bench-spark-") as temporary:
        for model, full in {"dense": 1_000_000, "tokenizer": 200_000}.items():
            rows = full // 50 if quick else full
            found[model] = {"rows": rows, "rounds": _rounds(env, model, Path(temporary), rows)}
    return found
