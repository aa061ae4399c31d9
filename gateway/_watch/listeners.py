"""Tells a model's listeners of its rollouts."""

import threading
from collections import deque
from collections.abc import Callable
from typing import TypeAlias

from gateway import _log
from gateway._watch.status import RolloutEvent

Listener: TypeAlias = Callable[[RolloutEvent], object]

_MOST_WAITING = 1024


class Listeners:
    """Takes events from a watch without ever blocking it, and delivers them in order.

    It has a daemon thread for as long as any are waiting.
    """

    def __init__(self) -> None:
        self.all: list[Listener] = []
        self._lock = threading.Lock()
        self._waiting = deque[tuple[RolloutEvent, list[Listener]]](maxlen=_MOST_WAITING)
        self._has_thread = False

    def __call__(self, event: RolloutEvent) -> None:
        with self._lock:
            self._waiting.append((event, list(self.all)))
            if not self._has_thread:
                threading.Thread(target=self._run, name="gateway-listeners", daemon=True).start()
                self._has_thread = True

    def _run(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._has_thread = False
                    return
                event, listeners = self._waiting.popleft()
            for listener in listeners:
                try:
                    listener(event)
                except BaseException as error:
                    _log.log("WARNING", f"A listener failed on {event}: {error!r}")
