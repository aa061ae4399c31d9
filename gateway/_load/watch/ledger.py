"""Remembers what a watch has seen, served and rejected, and asks the policy what is due."""

import math
import threading
import time
from collections.abc import Collection
from dataclasses import dataclass, field

from gateway._errors import GatewayError
from gateway._load.watch import policy
from gateway._load.watch.look import Look, Served
from gateway._load.watch.stamps import Contents, Stamp

_LONG_QUIET = 10.0
"""So many seconds must pass without a change, where a cut asset could not be detected."""


def _may_be_arriving(stamp: Stamp) -> bool:
    is_fresh = any(time.time() - file.changed / 1e9 < _LONG_QUIET for file in stamp.read)
    return stamp.may_be_cut and stamp.is_written_in_place and is_fresh


@dataclass
class Order:
    """Stands for what a caller waits for: the first version, a pin, or the end of a pin."""

    pinned: int | None
    has_looked: bool = False
    tried: dict[int, GatewayError | None] = field(default_factory=dict)
    """Each version is tried once for it. This has their failures, once they have failed."""
    done: threading.Event = field(default_factory=threading.Event)
    error: GatewayError | None = None

    def end(self, error: GatewayError | None) -> None:
        self.error = error
        self.done.set()


@dataclass(frozen=True)
class Failure:
    """Describes the last failure of a version, whose files have not changed since."""

    stamp: Stamp
    error: GatewayError
    count: int
    retry_at: float


class Ledger:
    """Holds the state of one watch. It reads no file, and its user has the lock."""

    def __init__(self, look: Look, interval: float) -> None:
        self._interval = interval
        self._steady_at: dict[int, float] = {}
        self.look = look
        self.served = Served()
        self.former: dict[int, Contents] = {}
        """This has the contents of each version that was served, with the latest last."""
        self.failures: dict[int, Failure] = {}
        self.pinned: int | None = None
        self.order: Order | None = None

    @property
    def has_begun(self) -> bool:
        return self.served.number >= 0

    @property
    def wanted(self) -> int | None:
        """This is the pin, or the one that has been ordered."""
        return self.order.pinned if self.order else self.pinned

    @property
    def is_urgent(self) -> bool:
        """This says that a caller is waiting for a version, which need not be seen twice."""
        is_elsewhere = self.wanted not in (None, self.served.number)
        return self.order is not None and (is_elsewhere or not self.has_begun)

    def _quiet_period(self, stamp: Stamp, before: Stamp | None) -> float:
        """Says how long a version that is new, or has just changed, must stay as it is."""
        is_growing = before is not None and before.inode == stamp.inode
        is_doubtful = stamp.may_be_cut and (is_growing or stamp.is_written_in_place)
        return max(self._interval, _LONG_QUIET * is_doubtful)

    def note(self, look: Look) -> None:
        before, self.look = self.look.stamps, look
        self._steady_at = {
            number: self._steady_at[number]
            if before.get(number) == stamp
            else look.at + self._quiet_period(stamp, before.get(number))
            for number, stamp in look.stamps.items()
        }
        if not look.failure:
            self.former = {n: files for n, files in self.former.items() if n in look.folders}
            self.failures = {
                n: f for n, f in self.failures.items() if look.stamps.get(n) == f.stamp
            }

    def _is_ready(self, number: int, stamp: Stamp, stuck: Collection[int]) -> bool:
        if (number, stamp) == (self.served.number, self.served.stamp):
            return False
        if self.order and number in self.order.tried:
            return False
        if self.is_urgent:
            return True
        if failure := self.failures.get(number):
            return not self.order and number not in stuck and time.monotonic() >= failure.retry_at
        is_steady = self.look.at >= self._steady_at[number]
        is_awaited = self.order is not None and number != self.served.number
        return is_steady or (is_awaited and not _may_be_arriving(stamp))

    def due(self, stuck: Collection[int]) -> int | None:
        """Returns the version to load. Earlier tries at those that are `stuck` have not ended."""
        present = {n: stamp for n, stamp in self.look.stamps.items() if self.wanted in (None, n)}
        ready = [
            number for number, stamp in present.items() if self._is_ready(number, stamp, stuck)
        ]
        if self.is_urgent:  # a caller cannot wait for a copy to end, but may have another version
            ready = [number for number in ready if not _may_be_arriving(present[number])] or ready
        return policy.next_version(present, ready, self.served.number)

    def wants(self, number: int, stamp: Stamp) -> bool:
        """Says whether a version that is being loaded is still of use."""
        look, served = self.look, self.served.number
        if self.wanted is None and number < served and served in look.folders:
            return False
        is_ordered = self.is_urgent and self.order is not None and number in self.order.tried
        is_same = bool(look.failure) or look.stamps.get(number) == stamp
        return self.wanted in (None, number) and (is_same or is_ordered)

    def serve(self, served: Served) -> None:
        if self.has_begun:
            self.former.pop(self.served.number, None)
            self.former[self.served.number] = self.served.contents
        self.served = served
        self.failures.pop(served.number, None)

    def fail(
        self, number: int, stamp: Stamp, error: GatewayError, *, most_tries: float, took: float
    ) -> bool:
        """Notes a failure, and says whether it is news."""
        last = self.failures.get(number)
        count = (
            last.count + 1 if last and (last.stamp, last.error.code) == (stamp, error.code) else 1
        )
        pause = policy.pause(count, self._interval, took) if count < most_tries else math.inf
        self.failures[number] = Failure(stamp, error, count, time.monotonic() + pause)
        if self.order and number in self.order.tried:
            self.order.tried[number] = error
        return count == 1

    def settle(self, outage: GatewayError | None) -> None:
        """Ends the order, now that nothing is due. A pin that could not be met is not kept."""
        order, error = self.order, None
        if order is None or not order.has_looked:
            return
        if self.is_urgent:
            failures = filter(None, (order.tried[n] for n in sorted(order.tried, reverse=True)))
            error = next(failures, None) or self.look.problem(order.pinned)
        elif order.pinned is not None:
            error = outage
        if error is None:
            self.pinned = order.pinned
        self.order = None
        order.end(error)
