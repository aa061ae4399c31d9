"""Passes on what a watch does: to the log, to listeners, and through the core to Java."""

import weakref
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from gateway import _log, _native
from gateway._load.plan import Version
from gateway._watch.observer import Observer
from gateway._watch.status import ModelStatus, RolloutEvent
from gateway._watch.storage import Storage

Encode: TypeAlias = Callable[[Version | ModelStatus], bytes]


class Reporter:
    """Collects the news of one watch. Its user has the watcher's lock."""

    status: ModelStatus

    def __init__(self, storage: Storage, observer: Observer, in_core: _native.Versions) -> None:
        self._storage, self._observer, self._in_core = storage, observer, in_core
        self._events: list[RolloutEvent] = []
        self._problem: str | None = None
        self.notices: list[Callable[[], None]] = []
        """These are called without the lock, since a user's code may use the model."""
        self.swaps = self.rejections = 0
        self.encode: Encode | None = None
        self.listeners = weakref.WeakSet[Callable[[RolloutEvent], None]]()
        """A listener may refer to the model, which the watch must not keep alive."""

    def _log(self, level: _log.Level, message: str) -> None:
        self.notices.append(partial(self._observer.log, level, message))

    def swapped(self, number: int, previous: int, breaks: list[str]) -> None:
        self.swaps += 1
        self._events.append(event := RolloutEvent("swapped", number, previous))
        self.notices.append(partial(self._observer.swapped, self._storage.name, event))
        said = f"{self._storage.label} serves version {number} in place of {previous}."
        if breaks:
            self._log(
                "WARNING", f"{said} Calls that worked before may now fail. {' '.join(breaks)}"
            )
        else:
            self._log("INFO", said)

    def rejected(self, number: int, previous: int | None, reason: str, *, is_final: bool) -> None:
        self.rejections += 1
        self._events.append(RolloutEvent("rejected", number, previous, reason))
        when = "when it changes" if is_final else "after a pause"
        said = f"Version {number} of {self._storage.label} is not served"
        self._log("WARNING", f"{said}, and will be tried again {when}. {reason}")

    def publish(self, status: ModelStatus) -> None:
        if status.problem and status.problem != self._problem:
            stays = f"Version {status.version} stays in service. " * status.is_serving
            self._log("WARNING", stays + status.problem)
        self.status, self._problem = status, status.problem
        events, self._events = self._events, []
        if self.encode:
            self._in_core.set_status(self.encode(status))
        for event in events:
            for tell in list(self.listeners):
                tell(event)
