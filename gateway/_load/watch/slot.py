"""Keeps track of the version that is in service, and of the gap when there is none."""

import time

from gateway import _native
from gateway._errors import GatewayError
from gateway._load.plan import Version
from gateway._load.read.source import Source
from gateway._load.watch.copies import Copy


class Slot:
    """Stands for the one place in the core that calls go to. Its user has the watcher's lock."""

    current: Version
    """In a gap, this is the version that was unloaded."""

    def __init__(self) -> None:
        self.in_core = _native.Versions()
        self.copy: Copy | None = None
        """The current version was loaded from this, if not from its own folder."""
        self.since = time.time()
        self.outage = ""
        """This says why calls fail in a gap, rather than wait."""
        self._restore_at: float | None = None

    @property
    def is_gap(self) -> bool:
        return self._restore_at is not None

    def fill(self, hold: _native.Hold, version: Version, description: bytes) -> int:
        """Serves the version, and takes its hold over. Returns the hold to retire, or zero."""
        old = self.in_core.swap(hold.hand_over(), description)
        self.current, self.since, self.outage, self._restore_at = version, time.time(), "", None
        return old

    def vacate(self) -> int:
        """Begins a gap, unless there is one. Returns the hold to close, or zero."""
        if self.is_gap:
            return 0
        old = self.in_core.vacate("")
        self.since, self._restore_at = time.time(), 0
        return old

    def to_restore(self) -> Source | None:
        """Returns what to bring the unloaded version back from, if it is time to try."""
        is_due = self._restore_at is not None and time.monotonic() >= self._restore_at
        return self.copy.source if self.copy and is_due else None

    def fail_calls(self, number: int, error: GatewayError, pause: float) -> None:
        """Notes that the unloaded version has not come back, and when to try again."""
        self.outage = (
            f"No version is served, since version {number} could not be brought back. {error}"
        )
        self._restore_at = time.monotonic() + pause
        self.in_core.vacate(self.outage)
