"""The states of a watch's versions, and the action that follows from them. No file is read."""

import math

import pytest

from gateway import GatewayError, Reason, StatusCode
from gateway._watch import policy
from gateway._watch.stamps import Stamp
from gateway._watch.states import Listing, Loading, PinRequest, Served, State, States

STAMPS = {number: Stamp(problem=str(number)) for number in (1, 2, 3)}


def polled(states, at, *numbers):
    states.note_poll(Listing("", at, 0, numbers, {n: STAMPS[n] for n in numbers}))
    return states


@pytest.fixture
def states():
    """Version 2 is served, and version 3 has just appeared."""
    return polled(States(Listing(""), 1, Served(2, STAMPS[2])), 0, 1, 2, 3)


def fail(states, error):
    states.loading = Loading(3, STAMPS[3], math.inf, restores=False)
    states.note_failure(3, policy.failure_of(states, error, took=0, now=1))
    states.loading = None


def test_a_version_arrives_is_ready_and_is_loaded_until_its_deadline(states):
    assert [states.of(n, 0) for n in (2, 3)] == [State.SERVED, State.ARRIVING]
    assert policy.next_action(states, 0) is None
    polled(states, 1, 1, 2, 3)
    assert (states.of(3, 1), policy.next_action(states, 1)) == (State.READY, policy.Load(3))
    states.loading = Loading(3, STAMPS[3], 10, restores=False)
    assert (states.of(3, 2), policy.next_action(states, 2)) == (State.LOADING, None)
    assert policy.next_action(states, 10) == policy.GiveUp(is_late=True)
    assert policy.next_action(polled(states, 2, 1, 2), 2) == policy.GiveUp(is_late=False)


def test_a_passing_failure_is_retried_after_a_pause_once_its_load_has_ended(states):
    fail(states, GatewayError("", StatusCode.UNAVAILABLE))
    assert (states.of(3, 2.9), states.of(3, 3)) == (State.PAUSED, State.RETRYABLE)
    assert policy.next_action(states, 3) == policy.Load(3)
    states.stopping = {3}
    assert policy.next_action(states, 3) is None


def test_a_rejected_version_is_tried_again_only_for_a_pin(states):
    fail(states, error := GatewayError("", StatusCode.FAILED_PRECONDITION, Reason.CHECK_FAILED))
    assert (states.of(3, 1e9), policy.next_action(states, 1e9)) == (State.REJECTED, None)
    states.request = PinRequest(3, is_polled=True)
    assert policy.next_action(states, 2) == policy.Load(3)
    states.request.tried[3] = error
    assert policy.next_action(states, 2) == policy.Reply(error)


def test_an_unloaded_version_comes_back_first_unless_a_caller_waits_for_another(states):
    polled(states, 1, 1, 2, 3).restore_at = 0
    assert policy.next_action(states, 1) == policy.Restore()
    states.request = PinRequest(1, is_polled=True)
    assert policy.next_action(states, 1) == policy.Load(1)
