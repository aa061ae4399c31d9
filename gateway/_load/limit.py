"""Limits the time of a load, which another thread may then give up."""

import contextvars
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from gateway import _native
from gateway._errors import GatewayError, StatusCode
from gateway._tf import protos

_T = TypeVar("_T")
_TICK = 0.25  # seconds
_LONGEST = 1e9  # seconds; TensorFlow counts in microseconds, and would overflow


class Limit:
    """Stands for the time that one load may take, from now. Any thread may use it.

    Giving a load up stops its loops and waits. It cannot stop an ordinary op or the reading of a
    file, so the load runs on a thread that nobody has to wait for.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = min(seconds, _LONGEST)
        self._end = time.monotonic() + self._seconds
        self._refs: list[int] = []
        self.is_given_up = False

    @property
    def left(self) -> float:
        return max(self._end - time.monotonic(), 0)

    def error(self) -> GatewayError:
        return GatewayError(
            f"The load was given up at its time limit of {self._seconds:g} s. Look for a warm-up "
            "request or a check that never ends, or a store that is slow, or allow more time, with "
            "withLoadTimeout in Java or load_timeout in Python.",
            StatusCode.DEADLINE_EXCEEDED,
        )

    def check(self) -> None:
        if self.is_given_up or not self.left:
            raise self.error()

    def cover(self, ref: _native.ModelRef) -> None:
        """Has this model's runs stopped if the load is given up."""
        self._refs.append(ref.id)
        self.check()

    def give_up(self) -> None:
        self.is_given_up = True
        for ref in self._refs:
            _native.cancel_runs(ref)

    def added_to(self, run_options: bytes) -> bytes:
        """Limits the runs of TensorFlow's own loader, whose session cannot be reached meanwhile."""
        ours = protos.message("RunOptions")(timeout_in_ms=int(self.left * 1000) + 1000)
        return bytes(ours.SerializeToString()) + run_options  # the later of two values wins

    def apply(self, work: Callable[[], _T], meanwhile: Callable[[], None] = lambda: None) -> _T:
        """Does the work on a thread of its own, and waits for it for as long as this allows.

        `meanwhile` is called a few times a second, and may raise to give the work up.
        """
        from concurrent.futures import Future, wait

        outcome = Future[_T]()

        def run() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

        begin = contextvars.copy_context().run
        threading.Thread(target=begin, args=(run,), name="gateway-load", daemon=True).start()
        try:
            while not wait([outcome], min(self.left, _TICK)).done:
                if not self.left:
                    raise self.error()
                meanwhile()
        except BaseException:
            self.give_up()
            raise
        return outcome.result()


def checked(seconds: float) -> float:
    if not seconds > 0:
        raise GatewayError("A load's time limit must be longer than zero.")
    return seconds
