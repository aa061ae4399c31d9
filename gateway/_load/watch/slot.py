"""Keeps track of the version that is in service, and of the gap when there is none."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

from gateway import _native
from gateway._errors import GatewayError
from gateway._load.plan import Origin, Version
from gateway._load.read.source import Source
from gateway._load.watch.copies import Copy
from gateway._load.watch.saves import Saves

Save: TypeAlias = Callable[[int, Origin, Path], None]
"""It saves the model that has that hold, into a folder."""


class Slot:
    """Stands for the one place in the core that calls go to.

    Its user has the watcher's lock, except in `keep_state`, which may take long.
    """

    current: Version
    """In a gap, this is the version that was unloaded."""

    def __init__(self) -> None:
        self.in_core = _native.Versions()
        self.copy: Copy | None = None
        """The current version was loaded from this, if not from its own folder."""
        self.saves = Saves()
        self.was_written = False
        """This says that the version had been written before it was last unloaded."""
        self.since = time.time()
        self.outage = ""
        """This says why calls fail in a gap, rather than wait."""
        self._restore_at: float | None = None

    @property
    def is_gap(self) -> bool:
        return self._restore_at is not None

    def is_written(self) -> bool:
        """Says whether calls may have changed the state of the version that is in service."""
        with contextlib.suppress(GatewayError):  # in a gap, or once the model is closed
            return self.was_written or bool(_native.writes(self.current.id))
        return self.was_written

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

    def keep_state(self, hold: int, save: Save) -> None:
        """Saves what calls have written into the copy, from which the version may come back."""
        from gateway._files import scratch  # it brings shutil

        if self.copy and _native.writes(hold):
            self.was_written = True
            with scratch.temporary() as folder:
                save(hold, Origin.of(self.current.plan), folder / "saved")
                self.copy = self.copy.with_checkpoint_of(folder / "saved")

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
