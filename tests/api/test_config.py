"""A session's ConfigProto."""

import pytest

import gateway
from gateway import GatewayError, StatusCode
from gateway._tf import protos
from support.models import model
from support.processes import python

ENDLESS = 2**62


@pytest.mark.parametrize("form", ["dict", "message", "bytes"])
def test_a_config_reaches_tensorflow_in_each_form(form):
    fields = {"device_count": {"CPU": 0}}
    message = protos.message("ConfigProto")(**fields)
    config = {"dict": fields, "message": message, "bytes": message.SerializeToString()}[form]
    with pytest.raises(GatewayError, match="No CPU devices"):
        gateway.load(model("basic/half_plus_two"), config=config)


def test_the_defaults_stay_under_a_config():
    pinned = model("legacy/pinned_to_gpu")  # it loads only with soft placement
    with gateway.load(pinned, config={"use_per_session_threads": True}) as loaded:
        assert loaded(value=[2.0])["out"].tolist() == [3.0]


def test_its_timeout_stops_a_call_that_was_meant_for_the_callers_thread():
    code = f"""
        import sys, gateway
        config = dict(operation_timeout_in_ms=2000, inter_op_parallelism_threads=-1)
        try:
            gateway.load(sys.argv[1], config=config)(n={ENDLESS})
        except gateway.GatewayError as error:
            print(error.code.name)
    """
    assert python(code, model("basic/loop"), timeout=60).stdout == "DEADLINE_EXCEEDED\n"


def test_the_first_model_sizes_the_pools_and_other_sizes_are_refused():
    code = """
        import os, sys, gateway

        def load(**config):
            before = len(os.listdir("/proc/self/task"))
            try:
                kept.append(gateway.load(sys.argv[1], config=config))
                print("loaded", len(os.listdir("/proc/self/task")) - before >= 40)
            except gateway.GatewayError as error:
                print(error.code.name, str(error).partition(" for the whole")[0])

        kept = []
        load(intra_op_parallelism_threads=41, inter_op_parallelism_threads=3)
        load(intra_op_parallelism_threads=41)
        load()
        load(intra_op_parallelism_threads=2)
        load(inter_op_parallelism_threads=42)
        load(inter_op_parallelism_threads=42, use_per_session_threads=True)
    """
    refusal = (
        "FAILED_PRECONDITION The config sets {}_op_parallelism_threads to {}, but an earlier "
        "model fixed that pool at {}"
    )
    assert python(code, model("basic/half_plus_two")).stdout.splitlines() == [
        "loaded True",
        "loaded False",
        "loaded False",
        refusal.format("intra", 2, 41),
        refusal.format("inter", 42, 3),
        "loaded True",
    ]


def test_a_size_that_tensorflows_python_has_made_void_is_warned_of():
    """The count of threads shows that it is void, and so that the warning is still needed."""
    code = """
        import logging, os, sys, gateway, tensorflow as tf

        def load(**config):
            before = len(os.listdir("/proc/self/task"))
            kept.append(gateway.load(sys.argv[1], config=config))
            print(len(os.listdir("/proc/self/task")) - before >= 40)

        kept = []
        logging.getLogger("gateway").addHandler(logging.StreamHandler(sys.stdout))
        tf.config.threading.set_intra_op_parallelism_threads(3)
        tf.constant(1.0) + 1
        load(intra_op_parallelism_threads=3, use_per_session_threads=True)
        load(intra_op_parallelism_threads=41, use_per_session_threads=True)
        tf.compat.v1.Session()
        load(inter_op_parallelism_threads=41)
    """
    quiet, intra, void, inter, also = python(code, model("basic/half_plus_two")).stdout.splitlines()
    assert (quiet, void, also) == ("False",) * 3
    assert "intra_op_parallelism_threads to 41, which has no effect" in intra
    assert "fixed that pool at 3" in intra
    assert "inter_op_parallelism_threads to 41, which has no effect" in inter


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (b"\xff\xff", "is not a ConfigProto"),
        ("threads=1", "is not a ConfigProto"),
        ({"threads": 1}, 'has no field named "threads"'),
        ({"intra_op_parallelism_threads": -1}, "intra_op_parallelism_threads to -1"),
        ({"inter_op_parallelism_threads": 10**6}, "Give 1 to 4096"),
        ({"session_inter_op_thread_pool": [{"num_threads": -2}]}, "num_threads to -2"),
    ],
)
def test_a_bad_config_is_refused(config, words):
    with pytest.raises(GatewayError, match=words) as caught:
        gateway.load(model("basic/half_plus_two"), config=config)
    assert caught.value.code == StatusCode.INVALID_ARGUMENT
