"""Polls a watch's storage."""

import contextlib
import time
from collections.abc import Collection

from gateway._watch.stamps import EXTRAS, Stamp
from gateway._watch.states import Listing, Served
from gateway._watch.storage import Storage


class Poller:
    """Belongs to the watch's own thread."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._compared: tuple[Served, Stamp] | None = None

    def poll(self, served: int, others: Collection[int | None]) -> Listing:
        """Stamps the versions that the policy may choose, and those `others`."""
        label = self._storage.label
        try:
            found = list(self._storage.versions())
        except OSError as error:
            return Listing(label, time.monotonic(), failure=str(error.strerror))
        oldest = served if served in found else 0
        stamps = {n: self._storage.stamp(n) for n in found if n >= oldest or n in others}
        return Listing(label, time.monotonic(), time.time(), found, stamps)

    def restamp(self, served: Served, seen: Listing, *, is_written: bool) -> Stamp:
        """Returns the served version's new stamp if it is still the same model, else its old one.

        A file that no load reads does not count, and nor does a new asset, which the graph cannot
        name. The extras do not count once calls have written state, which a load would lose.
        """
        stamp = seen.stamps.get(served.number, served.stamp)
        if stamp == served.stamp or stamp.problem or (served, stamp) == self._compared:
            return served.stamp
        files = [file for file in stamp.read if not file.is_asset or file.path in served.contents]
        same = {file.path for file in files if file in served.stamp.files}
        with contextlib.suppress(OSError):
            changed = (file for file in files if file.path not in same)
            now = {path: crc for path, crc in served.contents.items() if path in same}
            now.update(self._storage.contents(served.number, changed))
            differing = {path for path, _ in now.items() ^ served.contents.items()}
            if not differing or (is_written and differing <= EXTRAS):
                return stamp
            self._compared = served, stamp
        return served.stamp
