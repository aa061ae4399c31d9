"""Runs the recorded requests, and drops their answers."""

import contextlib
import time
from pathlib import Path

from gateway import _log, _native
from gateway._errors import GatewayError, Reason, StatusCode
from gateway._load.plan import Plan
from gateway._load.warmup import FILE, requests
from gateway._tf import records
from gateway._tf.arguments import Argument, dense

_REPEATS, _REPEAT_SECONDS = 24, 0.25


def _repeat(ref: _native.ModelRef, selector: int, arguments: list[Argument]) -> None:
    """Repeats a call, since TensorFlow's next few runs and the trial of threads are slow too."""
    end = time.monotonic() + _REPEAT_SECONDS
    for _ in range(_REPEATS):
        if time.monotonic() >= end:
            break
        ref.warm(selector, arguments)


class _Replay:
    """Runs the records of one model, and remembers what they did."""

    def __init__(self, ref: _native.ModelRef, plan: Plan, read_only: bool) -> None:
        self._ref, self._plan, self._read_only = ref, plan, read_only
        self._latest: dict[int, tuple[int, list[Argument]]] = {}
        self._skipped: dict[str, None] = {}
        self._strangers = 0

    def run(self, record: bytes) -> None:
        found = requests.of_record(record)
        self._strangers += bool(record) and not found
        for request in found:
            index = self._ref.signature(request.signature)
            signature = self._plan.signatures[index]
            names, arguments = list(request.inputs), list(map(dense, request.inputs.values()))
            asked = self._ref.select(signature.key, names, request.outputs)
            if signature.writes_state and self._read_only:
                self._skipped[signature.key] = None
                continue
            self._ref.warm(asked, arguments)
            if signature.repeatable:
                self._latest[index] = self._ref.select(signature.key, names), arguments

    def finish(self) -> None:
        for call in self._latest.values():
            # A real call fetches all outputs, but one that the record left out may fail on it.
            with contextlib.suppress(GatewayError):
                _repeat(self._ref, *call)
        title = f'Model "{self._plan.name}"'
        if self._skipped:
            _log.log(
                "INFO",
                f"{title} skips the warm-up of signatures that may write state: "
                f'{", ".join(self._skipped)}. To replay it too, give warm_up="all" in Python, or '
                "fullWarmUp() in Java.",
            )
        if self._strangers:
            _log.log(
                "WARNING",
                f"{title} has {self._strangers} records in {FILE} that hold no request, and were "
                "skipped. Write each as a PredictionLog.",
            )


def replay(ref: _native.ModelRef, file: Path, plan: Plan, read_only: bool) -> None:
    """Runs each record. One that fails, fails the load, as it does in TensorFlow Serving."""
    number, replaying = 1, _Replay(ref, plan, read_only)
    try:
        for record in records.read(file):
            replaying.run(record)
            number += 1
    except (GatewayError, OSError) as error:
        raise GatewayError(
            f'Model "{plan.name}" failed its warm-up, at record {number} of {FILE}. {error}\nWrite '
            "that file again, delete it, or load with warm-up switched off.",
            error.code if isinstance(error, GatewayError) else StatusCode.UNAVAILABLE,
            Reason.WARM_UP_FAILED,
        ) from None
    replaying.finish()
