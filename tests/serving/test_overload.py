"""Deadlines, the bound on pending calls, and one busy model beside another."""

import asyncio
import concurrent.futures
import contextlib
import threading

import numpy as np
import pytest

import gateway
from gateway import GatewayError, StatusCode
from gateway._tf import processors
from support.models import model
from support.processes import python
from support.waiting import outcomes, until

pytestmark = pytest.mark.usefixtures("nothing_is_left")
ENDLESS = 2**62
WIDTH = max(processors.count(), 2)


def code_of(call, **inputs):
    try:
        call(**inputs)
    except GatewayError as error:
        return error.code


@contextlib.contextmanager
def pending(loaded, count, n=ENDLESS):
    """Has that many calls pending, of which as many run as can."""
    calls = [loaded.call_async(n=n) for _ in range(count)]
    try:
        yield
    finally:
        for call in calls:
            call.close()


@pytest.mark.parametrize("source", ["signature", "names", "config", "async"])
def test_a_deadline_ends_the_call_while_ops_that_cannot_be_stopped_go_on(source):
    config = {"operation_timeout_in_ms": 200} if source == "config" else None
    with gateway.load(model("busy/chain"), max_pending=1, config=config) as loaded:
        limited = loaded.signatures["serving_default"].with_timeout(0.2)
        calls = {
            "signature": lambda: limited(n=600),
            "names": lambda: loaded.run(["y"], {"n": 600}, timeout=0.2),
            "config": lambda: loaded(n=600),
            "async": lambda: asyncio.run(limited.call_async(n=600)),
        }
        with pytest.raises(GatewayError, match="stopped at its deadline of 200 ms") as caught:
            calls[source]()
        assert caught.value.code == StatusCode.DEADLINE_EXCEEDED
        assert code_of(loaded, n=2) == StatusCode.RESOURCE_EXHAUSTED  # by the work that goes on


def test_a_call_that_expires_or_is_cancelled_in_the_queue_never_begins():
    with gateway.load(model("basic/loop")) as loaded:
        entered = loaded.signatures["entered"]
        with pending(loaded, WIDTH + 3):
            until(lambda: entered()["calls"] == WIDTH)
            limited = loaded.signatures["serving_default"].with_timeout(0.02)
            assert code_of(limited, n=1) == StatusCode.DEADLINE_EXCEEDED
            assert outcomes([limited.call_async(n=1)])[0].code == StatusCode.DEADLINE_EXCEEDED
            waiting = [loaded.call_async(n=1) for _ in range(3)]
            for call in waiting:
                call.close()
            assert entered()["calls"] == WIDTH
            assert limited.metrics().in_flight == WIDTH + 3


def test_past_a_stated_bound_every_kind_of_call_is_refused_and_counted():
    with gateway.load(model("basic/loop"), max_pending=5) as loaded:
        loop = loaded.signatures["serving_default"]
        with pending(loaded, 5), concurrent.futures.ThreadPoolExecutor() as pool:
            codes = [
                code_of(loop, n=1),
                code_of(loop.with_timeout(60), n=1),
                pool.submit(code_of, loop, n=1).result(),
                pool.submit(code_of, loaded.signatures["entered"]).result(),
            ]
            (refusal,) = outcomes([loop.call_async(n=1)])
            assert {*codes, refusal.code} == {StatusCode.RESOURCE_EXHAUSTED}
            assert "it has 5 calls pending" in str(refusal)
            metrics = loop.metrics()
            assert (metrics.refusals, metrics.errors, metrics.in_flight) == (4, 4, 5)
        until(lambda: code_of(loop, n=1) is None)


def test_one_caller_at_a_time_is_never_refused_by_a_bound_of_one():
    with gateway.load(model("basic/half_plus_two"), max_pending=1) as loaded:
        limited = loaded.signatures["serving_default"].with_timeout(60)
        assert {limited(x=[2.0])["y"][0] for _ in range(3000)} == {3}


def test_with_no_stated_bound_async_calls_have_one_and_blocking_calls_wait():
    with (
        gateway.load(model("basic/loop")) as loaded,
        concurrent.futures.ThreadPoolExecutor() as pool,
    ):
        with pending(loaded, 16_384):
            assert outcomes([loaded.call_async(n=1)])[0].code == StatusCode.RESOURCE_EXHAUSTED
            patient = pool.submit(loaded, n=3)
        assert patient.result()["i"] == 3


def test_a_busy_model_refuses_what_it_could_not_answer_in_time_and_recovers():
    with gateway.load(model("busy/chain")) as loaded:
        chain = loaded.signatures["serving_default"]
        patient = chain.with_timeout(60)  # a brief call with no deadline would pass the queue by
        patient(n=100)
        before = chain.metrics()
        for _ in range(4):
            patient(n=100)
        usual = chain.metrics().since(before).quantile(0.25)
        with (
            pending(loaded, 500 * WIDTH, n=100),
            pytest.raises(GatewayError, match="too busy to answer within its deadline") as caught,
        ):
            chain.with_timeout(20 * usual)(n=100)
        assert (caught.value.code, chain.metrics().refusals) == (StatusCode.DEADLINE_EXCEEDED, 1)
        assert code_of(patient, n=100) is None


def test_endless_loops_on_every_processor_do_not_stall_another_model():
    """They are plain blocking calls, which only the end of the process stops."""
    code = """
        import os, sys, threading, gateway

        loop, other = gateway.load(sys.argv[1]), gateway.load(sys.argv[2], run_on="pool")
        for _ in range(2 * len(os.sched_getaffinity(0)) + 2):
            threading.Thread(target=lambda: loop(n=2**62), daemon=True).start()
        while loop.signatures["serving_default"].metrics().in_flight < threading.active_count() - 1:
            pass
        limited = other.signatures["serving_default"].with_timeout(60)
        print({float(call(x=[2.0])["y"][0]) for call in (other, limited) * 50})
    """
    done = python(code, model("basic/loop"), model("basic/half_plus_two"))
    assert (done.stdout, done.stderr) == ("{3.0}\n", "")


def test_a_loop_is_stopped_while_a_plain_one_runs_beside_it():
    code = """
        import asyncio, sys, threading, gateway

        loop = gateway.load(sys.argv[1], run_on=sys.argv[2])
        threading.Thread(target=lambda: loop(n=2**62), daemon=True).start()
        for begun in range(2, 9):
            calls = [loop.call_async(n=2**62)]
            while loop.signatures["entered"]()["calls"] < begun:
                pass
            calls.pop().close()
        print(asyncio.run(loop.call_async(n=3))["i"])
    """
    for run_on in "auto", "caller":
        assert python(code, model("basic/loop"), run_on, timeout=60).stdout == "3\n"


def test_ctrl_c_again_and_again_does_not_use_up_a_signatures_turns():
    code = """
        import os, signal, sys, gateway

        loop = gateway.load(sys.argv[1])
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for _ in range(len(os.sched_getaffinity(0)) + 3):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.2)
                loop(n=2**62)
            except KeyboardInterrupt:
                pass
        print(loop(n=3)["i"])
    """
    assert python(code, model("basic/loop"), timeout=60).stdout == "3\n"


def test_calls_that_wait_for_each_other_inside_the_graph_are_not_made_to_take_turns():
    with gateway.load(model("busy/meeting")) as loaded:
        results = outcomes([loaded.call_async(x=[i]) for i in range(100)])
        assert [result["y"].tolist() for result in results] == [[i + 100] for i in range(100)]


def test_long_blocking_calls_take_turns():
    with gateway.load(model("busy/chain")) as loaded:
        threads = [threading.Thread(target=lambda: loaded(n=128)) for _ in range(4 * WIDTH)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        metrics = loaded.signatures["serving_default"].metrics()
        assert (metrics.calls, metrics.errors) == (4 * WIDTH, 0)
        assert metrics.queue_seconds > 0


def test_a_thread_with_little_stack_hands_its_call_over():
    code = """
        import sys, threading, gateway

        model = gateway.load(sys.argv[1], run_on="caller")
        threading.stack_size(96 << 10)
        threading.Thread(target=lambda: print([model(x=[1])["y"] for _ in range(9)][-1][0])).start()
    """
    want = np.load(model("busy/deep_stack") / "want.npy")[0]
    assert float(python(code, model("busy/deep_stack")).stdout) == pytest.approx(want, rel=1e-4)


@pytest.mark.parametrize("bound", [0, -1, 1.5, True, "3"])
def test_a_bound_that_is_no_count_is_refused(bound):
    with pytest.raises(GatewayError, match="must be a whole number, 1 or more"):
        gateway.load(model("basic/half_plus_two"), max_pending=bound)
