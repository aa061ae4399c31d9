"""Which signatures can take very different times for inputs of one size."""

import pytest

import gateway
from support.models import model
from support.processes import python


@pytest.fixture(scope="module")
def signatures():
    with gateway.load(model("work/all")) as loaded:
        return loaded._plan.signatures


def test_the_graph_shows_whether_values_set_the_work(signatures):
    assert len(signatures) > 10
    assert {s.key for s in signatures if s.time_varies} == {
        s.key for s in signatures if s.key.startswith("varies")
    }


@pytest.mark.parametrize("name", ["basic/half_plus_two", "text/tokenizer", "tuning/ranker"])
def test_common_small_models_may_stay_on_the_callers_thread(name):
    with gateway.load(model(name)) as loaded:
        assert not any(each.time_varies for each in loaded._plan.signatures)


def test_ctrl_c_does_not_depend_on_how_long_earlier_calls_took():
    """A call that went to a worker has waited in the queue, and only such a call can be left."""
    with gateway.load(model("work/all")) as loaded:
        signature = loaded.signatures["varies_fill"]
        for _ in range(20):
            before = signature.metrics()
            signature(n=[1])
            assert signature.metrics().since(before).queue_seconds > 0


def test_the_first_ctrl_c_stops_a_loop():
    """With a bound of one, no other call is admitted until the loop has stopped."""
    code = """
        import contextlib, signal, sys, gateway

        loop = gateway.load(sys.argv[1], max_pending=1)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        with contextlib.suppress(KeyboardInterrupt):
            loop(n=2**62)
        while True:
            with contextlib.suppress(gateway.GatewayError):
                sys.exit(print(loop(n=3)["i"]))
    """
    assert python(code, model("basic/loop"), timeout=60).stdout == "3\n"
