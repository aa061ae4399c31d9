"""Gives a watcher its turns, for a watch that Python began. Poller.java is the twin."""

import atexit
import contextlib
import threading
from collections.abc import Callable
from typing import TypeAlias

from gateway import _native
from gateway._load.plan import Plan
from gateway._load.watch.attempt import Attempt
from gateway._load.watch.failures import as_failure
from gateway._load.watch.watcher import Watcher

Gate: TypeAlias = Callable[[_native.Hold, Plan], None]
"""A gate takes over a hold on a candidate, and raises to reject it."""

_AFTER_A_FAILURE = 1.0  # seconds


class Poller:
    """Runs one watcher on a daemon thread of its own, and each of its attempts on another.

    It has no hold on the model. The thread ends when the last hold has gone, and for no other
    reason. The exit does not wait for it: the core stops a load, as it does a call.
    """

    def __init__(self, watcher: Watcher, gate: Gate | None) -> None:
        self._watcher, self._gate = watcher, gate
        self._woken = threading.Event()
        self._started = 0
        self._is_exiting = False
        self._thread = threading.Thread(target=self._run, name="gateway-watch", daemon=True)
        watcher.wake = self._woken.set
        atexit.register(self._note_exit)
        self._thread.start()

    def _run(self) -> None:
        while self._watcher.is_on():
            delay = _AFTER_A_FAILURE
            try:
                delay = self._turn()
            except BaseException as error:
                with contextlib.suppress(BaseException):  # it may be the log that fails
                    self._watcher.stumble(as_failure(error))
            self._woken.wait(delay)
            self._woken.clear()
        self._watcher.stop(0)
        atexit.unregister(self._note_exit)

    def _turn(self) -> float:
        attempt, delay = self._watcher.turn()
        if attempt and attempt.id != self._started and (attempt.restores or not self._is_exiting):
            threading.Thread(
                target=self._try, args=(attempt,), name="gateway-load", daemon=True
            ).start()
            self._started = attempt.id
        return delay

    def _try(self, attempt: Attempt) -> None:
        failure = None
        try:
            if not self._watcher.prepare(attempt) and self._gate and attempt.needs_check:
                self._gate(attempt.lend(), attempt.plan)
        except BaseException as error:
            failure = as_failure(error)
        self._watcher.conclude(attempt, failure)

    def _note_exit(self) -> None:
        self._is_exiting = True

    def stop_unless_held(self) -> None:
        """Ends the thread and waits for it, unless somebody else still has a hold on the model."""
        if not self._watcher.is_on():
            self._watcher.stop()
            if self._thread is not threading.current_thread():  # a log handler may close the model
                self._thread.join(5)  # a file system may hang
