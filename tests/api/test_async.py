"""Async calls from Python. AsyncTest.java has Java's."""

import asyncio
import concurrent.futures
import contextlib
import gc
import os

import numpy as np
import pytest

import gateway
from gateway import GatewayError, StatusCode
from support.models import model
from support.waiting import outcomes, until

pytestmark = pytest.mark.usefixtures("nothing_is_left")
ENDLESS = 2**62


def test_many_calls_each_get_their_own_answer_or_error():
    with gateway.load(model("basic/half_plus_two")) as loaded:
        calls = [loaded.call_async(x=[2.0 * i]) for i in range(3000)]
        *results, wrong, unnamed = outcomes(
            [*calls, loaded.call_async(x=["a"]), loaded.call_async([1.0])]
        )
        assert [result["y"][0] for result in results] == list(range(2, 3002))
        assert (wrong.code, "but got text" in str(wrong)) == (StatusCode.INVALID_ARGUMENT, True)
        assert "takes its inputs by name" in str(unnamed)
        metrics = loaded.signatures["serving_default"].metrics()
        assert (metrics.calls, metrics.errors, metrics.in_flight) == (3001, 1, 0)
        assert 0 < metrics.queue_seconds < metrics.total_seconds
    (closed,) = outcomes([loaded.call_async(x=[1.0])])
    assert closed.code == StatusCode.FAILED_PRECONDITION


def test_the_inputs_may_be_reused_before_the_call_is_awaited():
    with gateway.load(model("busy/chain")) as loaded:
        x = np.ones(1000, np.float32)
        call = loaded.signatures["late_sum"].call_async(n=64, x=x)
        x[:] = 0
        assert asyncio.run(call)["sum"] == 1000


def test_the_loop_goes_on_while_a_call_runs_and_a_timeout_of_asyncio_stops_it():
    async def main():
        loop = loaded.signatures["serving_default"]
        endless = asyncio.create_task(loop.call_async(n=ENDLESS))
        while (await loaded.signatures["entered"].call_async())["calls"] == 0:
            await asyncio.sleep(0.001)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(endless, 0.01)
        return loop.metrics().in_flight

    with gateway.load(model("basic/loop")) as loaded:
        assert asyncio.run(main()) == 0


@pytest.mark.parametrize("how", ["task", "unstarted task", "closed", "collected"])
@pytest.mark.filterwarnings("ignore:coroutine 'call_async' was never awaited")
def test_a_loop_that_is_given_up_is_stopped_and_gives_its_place_back(how):
    def entered():
        """It is refused while the last loop, which is being stopped, still has its place."""
        with contextlib.suppress(GatewayError):
            return loaded.signatures["entered"]()["calls"]

    async def give_up(count):
        call = loaded.call_async(n=ENDLESS)
        until(lambda: entered() == count)
        if how == "closed":
            call.close()
        elif how != "collected":
            kept.append(asyncio.create_task(call))
            if how == "task":
                await asyncio.sleep(0)
            kept[-1].cancel()
            await asyncio.wait(kept)

    kept = []
    with gateway.load(model("basic/loop"), max_pending=2) as loaded:
        for count in range(1, 6):
            asyncio.run(give_up(count))
            gc.collect()
            kept.clear()
        assert asyncio.run(loaded.call_async(n=3))["i"] == 3


def test_a_bad_id_before_a_loop_fails_in_tensorflows_own_words():
    with gateway.load(model("serving/recurrent")) as loaded:
        for _ in range(10):
            with pytest.raises(GatewayError, match=r"99 is not in \[0, 5\)") as caught:
                loaded(ids=[[1, 2, 3, 4, 0, 99]])
            assert caught.value.code == StatusCode.INVALID_ARGUMENT


def test_close_waits_for_calls_that_have_not_begun():
    with gateway.load(model("busy/chain")) as loaded:
        want = loaded(n=32)["y"]
        calls = [loaded.call_async(n=32) for _ in range(20)]
    assert gateway.stats().models == 0
    assert [result["y"] for result in outcomes(calls)] == [want] * 20


def test_loops_in_several_threads_share_a_model_and_leave_no_descriptor():
    def descriptors():
        gc.collect()
        return len(os.listdir("/proc/self/fd"))

    def run(x):
        return [result["y"][0] for result in outcomes([loaded.call_async(x=[x])])]

    with gateway.load(model("basic/half_plus_two")) as loaded:
        before = descriptors()
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            assert list(pool.map(run, range(0, 200, 2))) == [[i + 2] for i in range(100)]
        assert descriptors() == before
