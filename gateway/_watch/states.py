"""Holds what a watch knows, and names the state of each version. It reads no file and no clock."""

import enum
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from gateway._errors import GatewayError, StatusCode
from gateway._watch.stamps import Contents, Stamp


class State(enum.Enum):
    """Says where a version's files, as the last poll saw them, are on their way into service."""

    ARRIVING = enum.auto()
    """They have changed recently."""
    READY = enum.auto()
    LOADING = enum.auto()
    SERVED = enum.auto()
    PAUSED = enum.auto()
    """They failed to load. The watch waits for a while, and until that load has ended."""
    RETRYABLE = enum.auto()
    """They failed to load, and the pause is over."""
    REJECTED = enum.auto()
    """They are tried again only if they change or are pinned."""


@dataclass(frozen=True)
class Listing:
    """Holds the result of one poll."""

    label: str
    """What messages call the storage."""
    at: float = -math.inf
    """When the poll ended, by the monotonic clock."""
    wall_time: float = 0
    numbers: Collection[int] = ()
    stamps: Mapping[int, Stamp] = field(default_factory=dict)
    """These are only of the versions that the policy may choose."""
    failure: GatewayError | None = None

    def problem(self, pinned: int | None) -> GatewayError | None:
        """Says why there is no version to serve, if there is none."""
        if self.failure:
            return GatewayError(str(self.failure), self.failure.code)
        if not self.numbers:
            text = (
                "has no version folder. Put each version in one whose name is a number, such as 1/."
            )
        elif pinned is not None and pinned not in self.numbers:
            numbers = ", ".join(map(str, sorted(self.numbers)))
            text = f"has no version {pinned}. Pin one of these: {numbers}."
        else:
            return None
        return GatewayError(f"{self.label} {text}", StatusCode.NOT_FOUND)

    def may_be_copying(self, number: int) -> bool:
        return self.stamps[number].may_be_copying(self.wall_time)


@dataclass(frozen=True)
class Served:
    """Describes the files that the served version came from."""

    number: int = -1
    stamp: Stamp = field(default_factory=Stamp)
    contents: Contents = field(default_factory=dict)


class Interest(NamedTuple):
    """Says which versions the next poll must look at."""

    served: Served
    followed: Collection[int | None]
    failed: Collection[int]
    settled: Mapping[int, Stamp]
    """These are not expected to change."""
    follows_newest: bool


class Loading(NamedTuple):
    """Describes the attempt that is in progress."""

    number: int
    stamp: Stamp
    deadline: float
    restores: bool
    """This says that it brings back the version that was unloaded."""


class Failure(NamedTuple):
    """Describes the last failure of a version whose files have not changed since."""

    stamp: Stamp
    error: GatewayError
    times: int
    retry_at: float


@dataclass
class PinRequest:
    """Stands for a caller that waits: for the first version, for a pin, or for the end of a pin."""

    pinned: int | None
    is_polled: bool = False
    """This says that the storage has been polled since the request was made."""
    tried: dict[int, GatewayError | None] = field(default_factory=dict)
    """Each version is tried once for a request. The values are their failures."""
    is_over: bool = False
    error: GatewayError | None = None


@dataclass
class States:
    """Is all that the policy looks at. The watcher changes it, under its lock."""

    listing: Listing
    interval: float
    served: Served = field(default_factory=Served)
    loading: Loading | None = None
    stopping: Collection[int] = ()
    """These versions have a load that was given up, and has not ended."""
    steady_at: Mapping[int, float] = field(default_factory=dict)
    failures: dict[int, Failure] = field(default_factory=dict)
    former: dict[int, Contents] = field(default_factory=dict)
    """The contents of each version that was served, with the latest last."""
    pinned: int | None = None
    request: PinRequest | None = None
    restore_at: float | None = None
    """While no version is loaded, this says when to bring the unloaded one back."""
    outage: str = ""
    """This says why the unloaded version could not be brought back."""

    @property
    def has_begun(self) -> bool:
        return self.served.number >= 0

    @property
    def is_unavailable(self) -> bool:
        return self.restore_at is not None

    @property
    def wanted(self) -> int | None:
        """This is the version that is pinned, or that a caller has asked to pin."""
        return self.request.pinned if self.request else self.pinned

    @property
    def is_urgent(self) -> bool:
        """This says that a caller is waiting for a version which is not the served one."""
        is_elsewhere = self.wanted not in (None, self.served.number)
        return self.request is not None and (is_elsewhere or not self.has_begun)

    def of(self, number: int, now: float) -> State:
        files = number, self.listing.stamps[number]
        if files == (self.served.number, self.served.stamp):
            return State.SERVED
        if self.loading and files == self.loading[:2]:
            return State.LOADING
        if not (failure := self.failures.get(number)):
            return State.READY if self.listing.at >= self.steady_at[number] else State.ARRIVING
        if failure.retry_at == math.inf:
            return State.REJECTED
        is_paused = now < failure.retry_at or number in self.stopping
        return State.PAUSED if is_paused else State.RETRYABLE

    @property
    def interest(self) -> Interest:
        served, failed = self.served.number, frozenset(self.failures)
        loading = self.loading.number if self.loading else None
        least = served if served in self.listing.numbers else 0  # the policy takes none below
        final = {n for n, each in self.failures.items() if each.retry_at == math.inf or n < least}
        final |= {served} if self.listing.stamps.get(served) == self.served.stamp else set()
        if self.request:  # its caller must see each change that came before it
            final = self.request.tried.keys() & failed
        settled = {
            n: stamp for n, stamp in self.listing.stamps.items() if n in final and stamp.read
        }
        followed = failed | {served, self.wanted, loading}
        return Interest(self.served, followed, failed, settled, follows_newest=self.wanted is None)

    def note_poll(self, listing: Listing) -> None:
        before, self.listing = self.listing.stamps, listing
        self.steady_at = {
            number: self.steady_at[number]
            if before.get(number) == stamp
            else listing.at + max(self.interval, stamp.quiet_period(before.get(number)))
            for number, stamp in listing.stamps.items()
        }
        if not listing.failure:
            self.former = {n: files for n, files in self.former.items() if n in listing.numbers}
            failures = self.failures.items()
            self.failures = {n: f for n, f in failures if listing.stamps.get(n) == f.stamp}

    def note_swap(self, served: Served) -> None:
        if self.has_begun:
            self.former.pop(self.served.number, None)
            self.former[self.served.number] = self.served.contents
        self.served = served
        self.failures.pop(served.number, None)

    def note_failure(self, number: int, failure: Failure) -> None:
        self.failures[number] = failure
        if self.request and number in self.request.tried:
            self.request.tried[number] = failure.error
            # A poll stamps only the newest few, and the next may be one that it has left out.
            self.request.is_polled &= self.request.pinned is not None

    def end_request(self, error: GatewayError | None) -> None:
        """A pin that could not be met is not kept."""
        if request := self.request:
            request.is_over, request.error, self.request = True, error, None
            self.pinned = self.pinned if error else request.pinned
