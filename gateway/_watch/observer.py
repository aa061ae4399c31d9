"""Defines what a watch asks of the language that began it."""

import contextlib

from gateway import _log, _native
from gateway._load.plan import Plan
from gateway._watch.status import RolloutEvent


class Observer:
    """Is called on the watch's own threads, never under its lock."""

    def log(self, level: _log.Level, message: str) -> None:
        _log.to_logger(level, message)

    def check(self, ref: _native.ModelRef, plan: Plan) -> None:
        """May close this reference to a loaded version, and raises to reject the version."""

    def interrupt_check(self, ref: int) -> None:
        """Is told that the check of the reference with that id is no longer wanted."""

    def loading(self, name: str, number: int) -> contextlib.AbstractContextManager[None]:
        """Goes around the load and the warm-up of a version."""
        return contextlib.nullcontext()

    def swapped(self, name: str, event: RolloutEvent) -> None:
        pass
