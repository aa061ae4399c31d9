"""Remembers the folders that a served model has saved, so that the watch does not load them.

The model in memory is such a save, plus the updates since. Loading the save would lose those.
"""

import threading
from collections import deque
from collections.abc import Hashable
from pathlib import Path

from gateway._sources.remote import Remote
from gateway._watch import stamps
from gateway._watch.stamps import Stamp

_MOST = 1024


class Saves:
    """Belongs to one loaded model, whichever version numbers that goes by. It is thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._identities = deque[Hashable](maxlen=_MOST)

    def note(self, folder: Path | Remote) -> None:
        identity = hash(stamps.of(folder).identity)
        with self._lock:
            self._identities.append(identity)

    def has(self, stamp: Stamp, *, only_latest: bool) -> bool:
        with self._lock:
            known = list(self._identities)
        return hash(stamp.identity) in (known[-1:] if only_latest else known)

    def forget_up_to(self, stamp: Stamp) -> None:
        """Once a save is served, going back to it or to an earlier one is a real load."""
        identity = hash(stamp.identity)
        with self._lock:
            while identity in self._identities:
                self._identities.popleft()
