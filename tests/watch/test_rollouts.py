"""Status, gates, pins and unloading first, from Python. RolloutTest.java is the twin."""

import asyncio
import dataclasses
import gc
import queue
import re
import shutil
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest

import gateway
from gateway import GatewayError, RolloutEvent, StatusCode
from gateway._graph.specs import Port, TensorSpec
from gateway._watch import compatibility
from rollouts.launch import POLICIES, launch
from support.models import model
from support.versions import QUICK, add, after_three_looks, publish
from support.waiting import outcomes, until

pytestmark = pytest.mark.usefixtures("nothing_is_left")


@pytest.mark.parametrize("policy", POLICIES)
def test_random_steps_agree_with_a_plain_model_of_the_policy(policy):
    assert launch(50, 0, policy).startswith("50 steps")


def test_the_status_and_the_listeners_follow_swaps_and_rejections(tmp_path, caplog):
    add(tmp_path, 1)
    events, start = queue.Queue(), datetime.now(UTC)
    with gateway.watch(tmp_path, interval=QUICK) as watched:
        watched.add_listener(lambda _: 1 / 0)
        watched.add_listener(events.put)
        first = watched.status()
        add(tmp_path, 2)
        assert events.get(timeout=60) == RolloutEvent("swapped", 2, 1)
        add(tmp_path, 3, broken=True)
        rejection, status = events.get(timeout=60), watched.status()
        shutil.rmtree(tmp_path / "3")
        until(lambda: not watched.status().rejected)
    assert rejection == RolloutEvent("rejected", 3, 2, status.rejected[3])
    assert (first.version, status.version, status.swaps, status.rejections) == (1, 2, 1, 1)
    assert start < first.since < status.since < status.last_read < datetime.now(UTC)
    assert re.fullmatch(
        r"Serving version 2 since .* UTC\nRejected version 3: .*damaged variables(?s:.*)\n"
        r"The folder was last read at .* UTC",
        str(status),
    )
    assert caplog.text.count("ZeroDivisionError") == 2
    with pytest.raises(GatewayError, match="is closed"):
        watched.status()


def test_a_model_that_is_not_watched_has_a_status_and_cannot_be_pinned():
    with gateway.load(model("basic/versions")) as loaded:
        assert (loaded.status().version, loaded.status().last_read) == (10, None)
        with pytest.raises(GatewayError, match="is not watched"):
            loaded.pin(10)


def test_a_listener_may_roll_back_and_does_not_keep_its_model_alive(tmp_path):
    add(tmp_path, 1)
    before, watched = gateway.stats(), gateway.watch(tmp_path, interval=QUICK)
    watched.add_listener(lambda event, own=watched: event.version == 2 and own.roll_back())
    add(tmp_path, 2)
    until(lambda own=watched: own.status().pinned == 1)
    assert watched(x=[1])["y"] == 1
    del watched
    until(lambda: (gc.collect(), gateway.stats())[1] == before)


def test_a_check_sees_each_warmed_candidate_and_its_calls_are_not_counted(tmp_path):
    def check(candidate):
        seen.append((candidate.version, candidate(x=[0])["total"]))
        assert candidate.version != 2, "two is bad"
        return candidate.version != 3

    seen = []
    for number in (1, 2):
        publish(tmp_path, number, "serving/warm/default")
    with gateway.watch(tmp_path, interval=QUICK, check=check, warm_up="all") as watched:
        publish(tmp_path, 3, "serving/warm/default")
        until(lambda: 3 in watched.status().rejected)
        status = watched.status()
        assert watched.signatures["serving_default"].metrics().calls == 0
    assert (status.version, seen) == (1, [(2, 5), (1, 5), (3, 5)])
    assert "failed its check: AssertionError: two is bad" in status.rejected[2]
    assert status.rejected[3].endswith("It returned False.")


@pytest.mark.parametrize("begin", [gateway.load, gateway.watch])
def test_a_first_version_that_fails_its_check_is_refused(tmp_path, begin):
    add(tmp_path, 1)
    with pytest.raises(GatewayError, match="failed its check: SystemExit"):
        begin(tmp_path, check=lambda _: sys.exit())
    with pytest.raises(GatewayError, match="A check is a plain function"):
        begin(tmp_path, check=asyncio.sleep)


@pytest.mark.parametrize("unload_first", [False, True])
def test_an_incompatible_version_is_rejected_and_one_that_has_grown_is_served(
    tmp_path, unload_first
):
    wanted = {
        "reshaped": 'input "x" was float32 [?, 3] and is now float32 [?, 4]',
        "retyped": 'output "y" was float32 [?, 3] and is now int32 [?, 3]',
        "renamed": 'input "x" is gone; input "w" is new, and required',
        "rekeyed": 'Signature "serving_default" is gone.',
    }
    publish(tmp_path, 1, "packed/revisions/original")
    options = {"interval": QUICK, "require_compatible": True, "unload_first": unload_first}
    with gateway.watch(tmp_path, **options) as watched:
        since = watched.status().since
        for number, (name, words) in enumerate(wanted.items(), 2):
            publish(tmp_path, number, f"packed/revisions/{name}")
            until(lambda n=number: n in watched.status().rejected)
            assert words in watched.status().rejected[number]
        with pytest.raises(GatewayError, match="not compatible with version 1"):
            watched.pin(2)
        assert watched.status().since == since  # it was never unloaded
        publish(tmp_path, 6, "packed/revisions/grown")
        until(lambda: watched.version == 6)
        assert watched.roll_back() == 1  # although that drops what 6 has added


def test_without_that_gate_such_a_swap_is_warned_of(tmp_path, caplog):
    publish(tmp_path, 1, "packed/revisions/grown")
    with gateway.watch(tmp_path, interval=QUICK, require_compatible=False) as watched:
        publish(tmp_path, 2, "packed/revisions/original")
        until(lambda: watched.version == 2)
    assert [record.levelname for record in caplog.records] == ["WARNING"]
    assert (
        'may now fail. In signature "serving_default", input "extra" is gone; output "z"'
        in caplog.text
    )


@pytest.mark.parametrize(
    ("change", "as_input", "as_output"),
    [
        ({"dtype": "int64"}, True, False),
        ({"dtype": "float64"}, True, False),
        ({"dtype": "float32"}, False, False),
        ({"dtype": "int16"}, False, False),
        ({"shape": (None, None)}, True, True),
        ({"shape": None}, True, True),
        ({"shape": (2, 3)}, False, True),
        ({"shape": (None,)}, False, False),
        ({"kind": "ragged"}, False, False),
        ({"optional": False}, False, True),
    ],
)
def test_which_changes_of_an_optional_int32_matrix_are_compatible(change, as_input, as_output):
    def plan(side, spec):
        signature = dataclasses.replace(base.signatures[0], **{side: (Port(spec),)})
        return dataclasses.replace(base, signatures=(signature,))

    with gateway.load(model("basic/half_plus_two")) as loaded:
        base = loaded._plan
    old = TensorSpec("x", "dense", "int32", (None, 3), (), optional=True)
    new = dataclasses.replace(old, **change)
    found = [
        compatibility.breaks(plan(side, old), plan(side, new)) for side in ("inputs", "outputs")
    ]
    assert [not each for each in found] == [as_input, as_output]


def test_pins_take_effect_at_once_and_one_that_fails_changes_nothing(tmp_path):
    for number in range(1, 6):
        add(tmp_path, number, broken=number == 2)
    with gateway.watch(tmp_path, interval=3600) as watched:
        assert (watched.roll_back(), watched(x=[1])["y"]) == (4, 4)
        for number, words in (2, "damaged variables"), (9, "has no version 9. Pin one of"):
            with pytest.raises(GatewayError, match=words):
                watched.pin(number)
            assert (watched.version, watched.status().pinned) == (4, 4)
        assert [watched.roll_back(), watched.roll_back()] == [3, 1]
        with pytest.raises(GatewayError, match="no version before 1"):
            watched.roll_back()


def test_a_rollback_returns_to_what_was_served_and_unpinning_to_the_newest(tmp_path):
    add(tmp_path, 1)
    with gateway.watch(tmp_path, interval=QUICK) as watched:
        add(tmp_path, 3)
        until(lambda: watched.version == 3)
        add(tmp_path, 2)
        assert watched.roll_back() == 1
        after_three_looks(watched)
        watched.unpin()
        assert (watched.version, watched.status().pinned) == (3, None)


def test_unpinning_serves_a_version_that_no_look_has_seen(tmp_path):
    add(tmp_path, 1)
    with gateway.watch(tmp_path, version=1, interval=3600) as watched:
        add(tmp_path, 2)
        watched.unpin()
        assert watched.version == 2


def test_a_pin_that_is_overtaken_is_never_served(tmp_path):
    add(tmp_path, 2)
    add(tmp_path, 3)
    gate = Gate()
    with (
        gateway.watch(tmp_path, interval=QUICK, check=gate) as watched,
        ThreadPoolExecutor(1) as pool,
    ):
        pinning = pool.submit(watched.pin, 2)
        assert gate.reached.wait(60)
        watched.unpin()
        gate.verdicts.put(True)
        assert (pinning.exception().code, after_three_looks(watched).swaps) == (
            StatusCode.ABORTED,
            0,
        )


def test_a_pin_goes_by_the_files_that_are_there_now(tmp_path):
    add(tmp_path, 1)
    with gateway.watch(tmp_path, interval=0.5, load_timeout=30) as watched:
        publish(tmp_path, 2, "serving/endless/warm_up")
        until(lambda: watched.status().loading == 2)
        (tmp_path / "2").rename(tmp_path / "away")
        add(tmp_path, 2)
        watched.pin(2)
        assert watched(x=[1])["y"] == 2


def test_a_version_that_fails_in_a_gap_makes_callers_wait_only_twice(tmp_path):
    def check(candidate):
        tries.append(candidate.version)
        if candidate.version == 2:
            raise MemoryError

    tries = []
    add(tmp_path, 1)
    with gateway.watch(tmp_path, interval=QUICK, unload_first=True, check=check) as watched:
        add(tmp_path, 2)
        until(lambda: len(tries) == 3)
        for _ in range(50):
            after_three_looks(watched)
    assert tries == [1, 2, 2]


class Gate:
    """A check that holds version 2 until it is told its verdict."""

    def __init__(self):
        self.reached, self.verdicts = threading.Event(), queue.Queue()

    def __call__(self, candidate):
        if candidate.version == 2:
            self.reached.set()
            return self.verdicts.get(timeout=60)
        return True


@pytest.fixture
def in_a_gap(tmp_path, monkeypatch):
    """Yields a model whose version 1 is unloaded and removed, and the gate that 2 waits at."""
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    add(tmp_path, 1)
    gate, before = Gate(), gateway.stats().models
    with gateway.watch(
        tmp_path, interval=QUICK, unload_first=True, check=gate, max_pending=3
    ) as watched:
        add(tmp_path, 2)
        assert gate.reached.wait(60)
        shutil.rmtree(tmp_path / "1")
        assert gateway.stats().models == before + 1
        yield watched, gate
        gate.verdicts.put(True)
    until(lambda: list(scratch.iterdir()) == [])


@pytest.mark.parametrize(("verdict", "version"), [(True, 2), (False, 1)])
def test_calls_wait_out_a_gap_and_a_rejection_brings_the_old_version_back(
    in_a_gap, verdict, version
):
    watched, gate = in_a_gap
    signature, x, status = watched.signatures["serving_default"], np.float32([3]), watched.status()
    assert (status.is_serving, status.version, status.loading) == (False, None, 2)
    with pytest.raises(GatewayError, match="deadline of 20 ms"):
        signature.with_timeout(0.02)(x=x)
    with ThreadPoolExecutor(2) as pool:
        waiting = [pool.submit(signature, x=[3]), pool.submit(signature.trace, x=[3])]
        begun = watched.call_async(x=x)
        x[0] = 100
        until(lambda: signature.metrics().in_flight == 3)
        (refusal,) = outcomes([watched.call_async(x=x)])
        gate.verdicts.put(verdict)
        results = [waiting[0].result(), waiting[1].result().result, *outcomes([begun])]
    assert [(each.version, each["y"][0]) for each in results] == [(version, 3 * version)] * 3
    metrics = signature.metrics()
    assert (metrics.calls, metrics.in_flight, metrics.refusals) == (5, 0, 1)
    assert metrics.errors_by_code == {StatusCode.DEADLINE_EXCEEDED: 1, refusal.code: 1}
    assert 0 < metrics.queue_seconds <= metrics.total_seconds
    assert list(watched.status().rejected) == [2] * (not verdict)


def test_closing_in_a_gap_fails_the_calls_that_wait(in_a_gap):
    watched, _ = in_a_gap
    begun = watched.call_async(x=[1])
    watched.close()
    assert "is closed" in str(outcomes([begun])[0])


def test_calls_fail_if_the_old_version_cannot_be_brought_back(in_a_gap, tmp_path):
    watched, gate = in_a_gap
    (copy,) = tmp_path.glob("scratch/*/files/1")
    copy.rename(copy.with_name("away"))
    gate.verdicts.put(False)
    with pytest.raises(GatewayError, match="version 1 could not be brought back") as failure:
        watched(x=[1])
    assert (failure.value.code, watched.status().is_serving) == (StatusCode.UNAVAILABLE, False)
    with pytest.raises(GatewayError, match="No version is served"):
        watched.pin(1)
    copy.with_name("away").rename(copy)
    until(lambda: watched.status().is_serving)
    assert (watched(x=[1])["y"], watched.status().problem) == (1, None)
