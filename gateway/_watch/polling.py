"""Polls a watch's storage."""

import contextlib
import time
from collections.abc import Mapping

from gateway._errors import GatewayError
from gateway._watch.stamps import EXTRAS, Stamp
from gateway._watch.states import Interest, Listing, Served
from gateway._watch.storage import Storage

_MOST_CANDIDATES = 2  # the newest may still be arriving


class Poller:
    """Serves one poll at a time."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._compared: tuple[Served, Stamp] | None = None

    def failed(self, error: GatewayError) -> Listing:
        failure = GatewayError(str(error), error.code)  # which has no traceback
        return Listing(self._storage.label, time.monotonic(), failure=failure)

    def poll(self, interest: Interest, *, is_written: bool) -> tuple[Listing, Stamp]:
        """Returns what is there, and the served version's stamp."""
        try:
            found = list(self._storage.versions())
            stamps = self._stamps(found, interest)
        except GatewayError as error:
            return self.failed(error), interest.served.stamp
        seen = Listing(self._storage.label, time.monotonic(), time.time(), found, stamps)
        return seen, self._restamp(interest.served, seen, is_written=is_written)

    def _stamps(self, found: list[int], interest: Interest) -> Mapping[int, Stamp]:
        """Stamps the versions that are followed, and the few that the policy may choose next."""
        served, followed = interest.served.number, interest.followed
        known = self._storage.unchanged({n: s for n, s in interest.settled.items() if n in found})
        stamps = {n: known.get(n) or self._storage.stamp(n) for n in found if n in followed}
        oldest, left = served if served in found else -1, _MOST_CANDIDATES * interest.follows_newest
        for number in sorted(found, reverse=True):
            if number <= oldest or not left:
                break
            if number not in stamps:
                stamps[number] = self._storage.stamp(number)
            if number not in interest.failed and not stamps[number].may_be_copying(time.time()):
                left -= 1
        return stamps

    def _restamp(self, served: Served, seen: Listing, *, is_written: bool) -> Stamp:
        """Returns the served version's new stamp if it is still the same model, else its old one.

        A file that no load reads does not count, and nor does a new asset, which the graph cannot
        name. The extras do not count once calls have written state, which a load would lose.
        """
        stamp = seen.stamps.get(served.number, served.stamp)
        if stamp == served.stamp or stamp.problem or (served, stamp) == self._compared:
            return served.stamp
        files = [file for file in stamp.read if not file.is_asset or file.path in served.contents]
        same = {file.path for file in files if file in served.stamp.files}
        with contextlib.suppress(GatewayError):
            changed = [file for file in files if file.path not in same]
            now = {path: crc for path, crc in served.contents.items() if path in same}
            now.update(self._storage.contents(served.number, stamp, changed))
            differing = {path for path, _ in now.items() ^ served.contents.items()}
            if not differing or (is_written and differing <= EXTRAS):
                return stamp
            self._compared = served, stamp
        return served.stamp
