"""Runs the recorded requests, and drops their answers."""

import contextlib
import time
from pathlib import Path

from gateway import _log, _native
from gateway._errors import GatewayError, StatusCode
from gateway._load.arguments import Argument, dense, routed
from gateway._load.plan import Plan
from gateway._load.warmup import FILE, records, requests

_REPEATS, _REPEAT_SECONDS = 24, 0.25


def _repeat(hold: _native.Hold, route: int, arguments: list[Argument]) -> None:
    """Repeats a call, since TensorFlow's next few runs and the trial of threads are slow too."""
    end = time.monotonic() + _REPEAT_SECONDS
    for _ in range(_REPEATS):
        if time.monotonic() >= end:
            break
        hold.warm(route, arguments)


class _Replay:
    """Runs the records of one model, and remembers what they did."""

    def __init__(self, hold: _native.Hold, plan: Plan, read_only: bool) -> None:
        self._hold, self._plan, self._read_only = hold, plan, read_only
        self._latest: dict[int, tuple[int, list[Argument]]] = {}
        self._skipped: dict[str, None] = {}
        self._strangers = 0

    def run(self, record: bytes) -> None:
        found = requests.of_record(record)
        self._strangers += bool(record) and not found
        for request in found:
            index = self._hold.signature(0, request.signature)
            signature = self._plan.signatures[index]
            names = dict.fromkeys(port.spec.name for port in signature.inputs).keys()
            route, arguments = routed(self._hold, 0, index, names, request.inputs, dense)
            asked = self._hold.narrow(route, request.outputs) if request.outputs else route
            if signature.writes_state and self._read_only:
                self._skipped[signature.key] = None
                continue
            self._hold.warm(asked, arguments)
            if signature.repeatable:
                self._latest[index] = route, arguments

    def finish(self) -> None:
        for call in self._latest.values():
            # A real call fetches all outputs, but one that the record left out may fail on it.
            with contextlib.suppress(GatewayError):
                _repeat(self._hold, *call)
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


def replay(hold: _native.Hold, file: Path, plan: Plan, read_only: bool) -> None:
    """Runs each record. One that fails, fails the load, as it does in TensorFlow Serving."""
    number, replaying = 1, _Replay(hold, plan, read_only)
    try:
        for record in records.read(file):
            replaying.run(record)
            number += 1
    except (GatewayError, OSError) as error:
        raise GatewayError(
            f'Model "{plan.name}" failed its warm-up, at record {number} of {FILE}. {error}\nWrite '
            "that file again, delete it, or load with warm-up switched off.",
            error.code if isinstance(error, GatewayError) else StatusCode.UNAVAILABLE,
        ) from None
    replaying.finish()
