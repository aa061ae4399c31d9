"""Measures one plan. It runs in a child process, since some settings are fixed for a process."""

import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gateway._api.model import Model
from gateway._api.signature import Signature
from gateway._errors import GatewayError
from gateway._load import loader
from gateway._load.options import Options

_WARM_UP_CALLS = 20  # enough for the signature to choose its thread, and for XLA to compile


@dataclass(frozen=True)
class Job:
    """Tells the child process what to load, call and time."""

    options: Options
    signature: str
    inputs: dict[str, Any]
    threads: int
    seconds: float


@dataclass(frozen=True)
class Measurement:
    """Holds what the child process found."""

    outputs: dict[str, Any]
    """These are of three calls, since a model may have state, and XLA compiles for the third."""
    seconds: float
    """This is the median call's time, over the number of threads."""


def _sample(
    signature: Signature, job: Job, seconds: float, most: float = float("inf")
) -> list[float]:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 2 or (time.perf_counter() < end and len(times) < most):
        start = time.perf_counter()
        signature(**job.inputs)
        times.append(time.perf_counter() - start)
    return times


def _measure(folder: str, job: Job) -> Measurement:
    with (
        Model(*loader.load(folder, job.options)) as model,
        ThreadPoolExecutor(job.threads) as pool,
    ):
        signature = model.signatures[job.signature]
        outputs = {
            f'"{name}" of call {call}': value
            for call in (1, 2, 3)
            for name, value in signature(**job.inputs).items()
        }
        # As in a server, calls are timed off the main thread, which pays for being interruptible.
        pool.submit(_sample, signature, job, job.seconds / 2, _WARM_UP_CALLS).result()
        runs = [pool.submit(_sample, signature, job, job.seconds) for _ in range(job.threads)]
        times = [seconds for run in runs for seconds in run.result()]
    return Measurement(outputs, statistics.median(times) / job.threads)


def serve(folder: str, reply: str) -> None:
    try:
        measurement = _measure(folder, pickle.load(sys.stdin.buffer))
    except GatewayError as error:
        sys.exit(f"\0{error}")
    Path(reply).write_bytes(pickle.dumps(measurement))


def run(folder: Path, job: Job, timeout: float | None) -> Measurement:
    """Measures a plan, or raises GatewayError if it fails, crashes or takes too long."""
    code = "import sys; from gateway._tune.trial import serve; serve(*sys.argv[1:])"
    path = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    with tempfile.NamedTemporaryFile() as reply:
        try:
            child = subprocess.run(
                [sys.executable, "-P", "-c", code, folder, reply.name],
                input=pickle.dumps(job),
                capture_output=True,
                timeout=timeout,
                env=os.environ | path,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise GatewayError(f"it took over {timeout:.0f} s") from None
        if child.returncode != 0:
            _, told, message = child.stderr.decode(errors="replace").rpartition("\0")
            raise GatewayError(
                message.strip() if told else f"it ended with status {child.returncode}"
            )
        measurement: Measurement = pickle.load(reply)
        return measurement
