"""Keeps the version that is in service, with its temporary copy and its saves."""

import contextlib
import threading
import time

from gateway import _native
from gateway._errors import GatewayError
from gateway._load.plan import Origin, Version
from gateway._watch.copies import Copy
from gateway._watch.saves import Saves


class Slot:
    """Stands for the one place in the core that calls go to.

    Its user has the watcher's lock, except in `keep_state`, which may take long.
    """

    _current: Version

    def __init__(self) -> None:
        self.in_core = _native.Versions()
        self._swapping = threading.RLock()
        self.ref = 0
        """The id of the core's reference to the current version."""
        self.copy: Copy | None = None
        """The current version was loaded from this, if not from its own folder."""
        self.saves = Saves()
        self.was_written = False
        """This says that the version had been written before it was last unloaded."""
        self.since = time.time()

    @property
    def current(self) -> Version:
        """While the model is unavailable, this is the version that was unloaded.

        Any thread may read it. A call that the reader then makes goes to no older version.
        """
        with self._swapping:
            return self._current

    def is_written(self) -> bool:
        """Says whether calls may have changed the state of the version that is in service."""
        with contextlib.suppress(GatewayError):  # it is unloaded or closed
            return self.was_written or bool(_native.writes(self.ref))
        return self.was_written

    def fill(self, ref: _native.ModelRef, version: Version, description: bytes) -> int:
        """Serves the version, and takes `ref` over. Returns the reference to retire, or zero."""
        with self._swapping:
            self._current, self.since, self.ref = version, time.time(), ref.hand_over()
            return self.in_core.swap(self.ref, version.plan.version or 0, description)

    def vacate(self) -> int:
        """Makes calls wait for the next version. Returns the reference to close."""
        self.since = time.time()
        return self.in_core.vacate("")

    def keep_state(self, ref: int) -> None:
        """Saves what calls have written into the copy, from which the version may come back."""
        from gateway._files import scratch  # a plain load need not wait for these imports
        from gateway._save import saving

        if self.copy and _native.writes(ref):
            self.was_written = True
            with scratch.temporary() as folder:
                saving.save(ref, Origin.of(self.current.plan), folder / "saved", partial=True)
                self.copy = self.copy.with_checkpoint_of(folder / "saved")
