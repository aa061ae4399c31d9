"""Decides what a watch does next. Every function here depends on its arguments alone."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import TypeAlias

from gateway._errors import GatewayError, Reason, StatusCode
from gateway._watch.states import Failure, Loading, State, States

_LASTING_CODES = (
    StatusCode.DATA_LOSS,
    StatusCode.INVALID_ARGUMENT,
    StatusCode.OUT_OF_RANGE,
    StatusCode.UNIMPLEMENTED,
)
_LASTING_REASONS = (Reason.CHECK_FAILED, Reason.INCOMPATIBLE_VERSION)
_LONGEST_PAUSE = 60.0


@dataclass(frozen=True)
class Load:
    number: int


@dataclass(frozen=True)
class Restore:
    """Loads the version that was unloaded, from its temporary copy."""


@dataclass(frozen=True)
class GiveUp:
    """Ends the attempt that is in progress."""

    is_late: bool


@dataclass(frozen=True)
class Reply:
    """Ends the pin request."""

    error: GatewayError | None


Action: TypeAlias = Load | Restore | GiveUp | Reply


def next_version(present: Collection[int], loadable: Collection[int], served: int) -> int | None:
    """Returns the newest loadable version, unless a newer one is served and still present."""
    newest = max(loadable, default=None)
    return None if newest is None or (newest < served and served in present) else newest


def _is_loadable(states: States, number: int, now: float) -> bool:
    state, request = states.of(number, now), states.request
    if state is State.SERVED or (request and number in request.tried):
        return False
    if states.is_urgent or state is State.READY:
        return True
    if state is State.ARRIVING and request:
        return number != states.served.number and not states.listing.may_be_copying(number)
    return state is State.RETRYABLE and not request


def _due(states: States, now: float) -> int | None:
    present = [number for number in states.listing.stamps if states.wanted in (None, number)]
    loadable = [number for number in present if _is_loadable(states, number, now)]
    if states.is_urgent:  # the caller cannot wait for a copy to end, but may have another version
        loadable = [n for n in loadable if not states.listing.may_be_copying(n)] or loadable
    return next_version(present, loadable, states.served.number)


def _is_wanted(states: States, loading: Loading) -> bool:
    listing, served, number = states.listing, states.served.number, loading.number
    if states.wanted is None and number < served and served in listing.numbers:
        return False
    is_awaited = states.is_urgent and states.request and number in states.request.tried
    is_same = listing.failure or listing.stamps.get(number) == loading.stamp
    return states.wanted in (None, number) and bool(is_same or is_awaited)


def reason_to_give_up(states: States, now: float) -> GiveUp | None:
    if not (loading := states.loading):
        return None
    if now >= loading.deadline:
        return GiveUp(is_late=True)
    return None if loading.restores or _is_wanted(states, loading) else GiveUp(is_late=False)


def next_action(states: States, now: float) -> Action | None:
    """Returns None if the watch has to wait: for a poll, for a load or for a pin request."""
    request = states.request
    if states.loading:
        return reason_to_give_up(states, now)
    if request and not request.is_polled:
        return None
    number = _due(states, now)
    is_restore_due = states.restore_at is not None and now >= states.restore_at
    if is_restore_due and (number is None or not states.is_urgent):
        return Restore()
    if number is not None:
        return Load(number)
    if not request:
        return None
    if states.is_urgent:
        failures = filter(None, (request.tried[n] for n in sorted(request.tried, reverse=True)))
        return Reply(next(failures, None) or states.listing.problem(request.pinned))
    is_unmet = states.outage and request.pinned is not None
    return Reply(GatewayError(states.outage, StatusCode.UNAVAILABLE) if is_unmet else None)


def rollback_target(states: States) -> int | None:
    """Returns the older version that was served last, else the newest older one that may load."""
    older = {n for n in states.listing.numbers if n < states.served.number} - states.failures.keys()
    return next((n for n in reversed(states.former) if n in older), max(older, default=None))


def pause(failures: int, interval: float, took: float) -> float:
    """Returns the seconds until the next try, which double with each failure in a row."""
    doubled = math.ldexp(min(max(interval, took), 1e9), min(failures, 32))
    return min(doubled, max(_LONGEST_PAUSE, 10 * took))


def failure_of(states: States, error: GatewayError, took: float, now: float) -> Failure:
    """Says when to retry the version that has just failed to load."""
    assert states.loading
    stamp, last = states.loading.stamp, states.failures.get(states.loading.number)
    times = last.times + 1 if last and (last.stamp, last.error.code) == (stamp, error.code) else 1
    # A try that unloads the served version makes every caller wait, so it is repeated only once.
    is_last = error.code in _LASTING_CODES or error.reason in _LASTING_REASONS
    is_last |= states.is_unavailable and times >= 2
    retry_at = math.inf if is_last else now + pause(times, states.interval, took)
    return Failure(stamp, error, times, retry_at)
