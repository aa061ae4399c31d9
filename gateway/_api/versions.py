"""Ties a hold to the version that it serves, and repeats a call that a swap has overtaken."""

import contextlib
import time
from collections.abc import Callable
from typing import TypeVar

from gateway import _native
from gateway._api.listeners import Listeners
from gateway._errors import GatewayError, StatusCode, SupersededError
from gateway._load.plan import Plan, Version
from gateway._load.watch.watcher import Watcher

_T = TypeVar("_T")
_Inputs = TypeVar("_Inputs")


class Versions:
    """Knows which version a model serves now. Any number of threads may use it at once.

    A model and all its signatures refer to one of these, so the hold lasts as long as any of them.
    """

    def __init__(self, hold: _native.Hold, source: Plan | Watcher) -> None:
        self.hold = hold
        self.source = Version(0, source) if isinstance(source, Plan) else source
        self.listeners = Listeners()

    @property
    def current(self) -> Version:
        source = self.source
        return source if isinstance(source, Version) else source.current

    @property
    def watcher(self) -> Watcher:
        if isinstance(self.source, Version):
            raise GatewayError(
                "The model is not watched, so it has only one version. Watch the parent of its "
                "version folders.",
                StatusCode.FAILED_PRECONDITION,
            )
        return self.source

    def run(self, attempt: Callable[[Version], _T]) -> _T:
        """Gives the current version to `attempt`, and tries again if that is superseded first."""
        return self.call("", 0, lambda version, *_: attempt(version), None)

    def call(
        self,
        key: str | None,
        timeout_ms: int,
        attempt: Callable[[Version, int, _Inputs], _T],
        inputs: _Inputs,
    ) -> _T:
        """Does so for a call of a signature, which is also told the nanoseconds it has waited."""
        waited = 0
        while True:
            try:
                return attempt(self.current, waited, inputs)
            except SupersededError:
                start = time.monotonic_ns()
            if gap := self.hold.sit_out_gap(key, timeout_ms, waited, False):
                with contextlib.suppress(SupersededError):
                    gap.wait()
                waited += time.monotonic_ns() - start
