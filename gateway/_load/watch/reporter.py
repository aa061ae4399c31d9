"""Passes on what a watch does: to the log, to Python's listeners, and through the core to Java."""

import weakref
from collections.abc import Callable
from typing import TypeAlias

from gateway import _log, _native
from gateway._load.plan import Version
from gateway._load.watch.status import ModelStatus, RolloutEvent

Encode: TypeAlias = Callable[[Version | ModelStatus | RolloutEvent], bytes]


class Reporter:
    """Collects the news of one watch, while its user has the watcher's lock."""

    status: ModelStatus

    def __init__(self, shown: str, in_core: _native.Versions) -> None:
        self._shown, self._in_core = shown, in_core
        self._events: list[RolloutEvent] = []
        self._problem: str | None = None
        self.lines: list[tuple[_log.Level, str]] = []
        """These are logged without the lock, since a handler may use the model."""
        self.swaps = self.rejections = 0
        self.encode: Encode | None = None
        self.audience = weakref.WeakSet[Callable[[RolloutEvent], None]]()
        """A listener may refer to the model, which the watch must not keep alive."""

    def swapped(self, number: int, previous: int, breaks: list[str]) -> RolloutEvent:
        self.swaps += 1
        self._events.append(RolloutEvent("swapped", number, previous))
        said = f"{self._shown} serves version {number} in place of {previous}."
        if breaks:
            warning = f"{said} Calls that worked before may now fail. {' '.join(breaks)}"
            self.lines.append(("WARNING", warning))
        else:
            self.lines.append(("INFO", said))
        return self._events[-1]

    def rejected(self, number: int, previous: int | None, reason: str, *, may_pass: bool) -> None:
        self.rejections += 1
        self._events.append(RolloutEvent("rejected", number, previous, reason))
        when = "after a pause" if may_pass else "when it changes"
        said = f"Version {number} of {self._shown} is not served, and will be tried again {when}."
        self.lines.append(("WARNING", f"{said} {reason}"))

    def publish(self, status: ModelStatus) -> None:
        if status.problem and status.problem != self._problem:
            stays = f"Version {status.version} stays in service. " * status.is_serving
            self.lines.append(("WARNING", stays + status.problem))
        self.status, self._problem = status, status.problem
        events, self._events = self._events, []
        if self.encode:
            self._in_core.post(self.encode(status), list(map(self.encode, events)))
        for event in events:
            for tell in list(self.audience):
                tell(event)
