"""Closing, collecting and failing, from Python. LifetimeTest.java is the twin."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gateway
from support.models import model
from support.processes import python
from support.waiting import until

pytestmark = pytest.mark.usefixtures("nothing_is_left")


def test_stats_count_a_model_and_its_bytes():
    before, folder = gateway.stats(), model("basic/counter")
    size = sum(
        f.stat().st_size for f in [*folder.glob("variables/*.data-*"), folder / "saved_model.pb"]
    )
    with gateway.load(folder):
        during = gateway.stats()
    assert during.models == before.models + 1
    assert during.handles > before.handles
    assert during.native_bytes == before.native_bytes + size


def test_close_waits_for_a_call_in_flight_which_does_not_hold_the_gil():
    loaded = gateway.load(model("basic/loop"))
    endless = loaded.signatures["serving_default"].with_timeout(1)
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(endless, n=2**62)
        until(lambda: loaded.signatures["entered"]()["calls"])
        models = gateway.stats().models
        loaded.close()
        assert gateway.stats().models == models - 1
        # It ran to its own deadline: closing did not cancel it.
        assert call.exception().code == gateway.StatusCode.DEADLINE_EXCEEDED


def test_each_call_that_races_with_close_is_right_or_says_closed():
    def call_until_closed(loaded, started, number):
        while True:
            try:
                assert loaded(x=[number])["y"].tolist() == [number / 2 + 2]
                started.release()
            except gateway.GatewayError as error:
                return str(error)

    with ThreadPoolExecutor(6) as pool:
        for _ in range(20):
            loaded, started = gateway.load(model("basic/half_plus_two")), threading.Semaphore(0)
            calls = [pool.submit(call_until_closed, loaded, started, n) for n in range(4)]
            assert started.acquire(timeout=60)
            for closing in [pool.submit(loaded.close), pool.submit(loaded.close)]:
                closing.result()
            assert {c.result() for c in calls} == {"The model is closed. Load it again to call it."}


def test_a_model_is_released_with_the_last_thing_that_came_from_it():
    before = gateway.stats().models
    signature = gateway.load(model("basic/counter")).signatures["serving_default"]
    result = signature()
    assert gateway.stats().models == before + 1
    del signature
    assert (gateway.stats().models, result["count"]) == (before, 1)


def test_two_loads_of_one_folder_share_no_table():
    with (
        gateway.load(model("basic/mutable_table")) as a,
        gateway.load(model("basic/mutable_table")) as b,
    ):
        a.signatures["put"](key=["new"], value=[1])
        assert (a(key=["new"])["value"], b(key=["new"])["value"]) == (1, -1)


def test_neither_results_nor_inputs_alias_the_weights():
    with gateway.load(model("basic/counter")) as loaded:
        given = np.array([4, 5, 6], np.float32)
        assigned = loaded.signatures["assign"](x=given)["y"]
        read = loaded.signatures["weights"]()
        given[:], assigned[:], read["a"][:] = 0, 0, 0
        assert read["b"].tolist() == loaded.signatures["weights"]()["a"].tolist() == [4, 5, 6]


@pytest.mark.parametrize("name", ["cut_variables", "no_assets", "py_function", "truncated"])
def test_a_failing_load_frees_all_it_took(name):
    with pytest.raises(gateway.GatewayError):
        gateway.load(model(f"broken/{name}"))


def test_a_failing_call_frees_all_it_took():
    with gateway.load(model("basic/shapes")) as loaded:
        held = gateway.stats()
        for key, inputs in [("pair", {"a": [1], "b": ["x"]}), ("fail", {"x": [np.nan]})]:
            with pytest.raises(gateway.GatewayError):
                loaded.signatures[key](**inputs)
            assert gateway.stats() == held


def test_after_a_fork_the_child_is_refused_and_the_parent_goes_on(tmp_path):
    code = """
        import os, sys, gateway
        model = gateway.load(sys.argv[1])
        if os.fork() == 0:
            for use in (lambda: model(word=["one"]), lambda: gateway.load(sys.argv[1])):
                try:
                    use()
                except gateway.GatewayError as error:
                    print(str(error).split(",")[0])
            model.close()
            sys.exit(0)
        print(os.wait()[1], model(word=["one"])["file"])
    """
    refusal = "This process was forked after a model was loaded"
    done = python(code, model("basic/archives/bare.zip"), env={"PYTHONWARNINGS": "ignore"})
    assert done.stdout.splitlines() == [refusal, refusal, r"0 b'zero\none\ntwo\n'"]
