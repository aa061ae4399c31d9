"""A good run prints nothing on stderr, and TensorFlow's warnings still get through."""

import re

import pytest

from gateway._tf import wheel
from support.models import model
from support.processes import java, python

CALL = "import sys, gateway; gateway.load(sys.argv[1])(**eval(sys.argv[2]))"
OLDER_START_UP = r"(?m)^.*(cuInit|Unable to register cu|InitializeLog|I0000 ).*\n"


def is_silent(done):
    """Releases before 2.21 print some lines of their own whatever the log level."""
    is_older = wheel.find().release < "2.21"
    return not (re.sub(OLDER_START_UP, "", done.stderr) if is_older else done.stderr)


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("text/tokenizer", "{'text': ['a']}"),
        ("forest/trees", "{'size': [0.5], 'colour': ['red']}"),  # its library resets the log level
        ("basic/compiled", "{'x': [[1, 2]]}"),
        ("keras3/saved", "{'inputs': [[1, 2, 3]]}"),
    ],
)
def test_python_is_silent(name, inputs):
    # glibc overwrites what is freed, so that a stream which was closed cannot pass unnoticed.
    assert is_silent(python(CALL, model(name), inputs, env={"MALLOC_PERTURB_": 165}))


@pytest.mark.skipif(wheel.find().release < "2.21", reason="it logs without Abseil")
def test_onednn_is_silent_about_a_dtype_that_it_lacks():
    env = {"TF_ENABLE_ONEDNN_OPTS": 1}
    assert is_silent(python(CALL, model("traffic/counts"), "{'x': [[1, 2], [3, 4]]}", env=env))


def test_java_is_silent_even_while_it_builds_the_index(tmp_path):
    done = java(
        "CallOnce", model("text/tokenizer"), "text", "a", env={"GATEWAY_CACHE_DIR": tmp_path}
    )
    assert done.stdout == "[[[a]]]\n"
    assert is_silent(done)


def test_tensorflows_own_warnings_get_through():
    code = """
        import sys, gateway
        try:
            gateway.load(sys.argv[1])
        except gateway.GatewayError:
            pass
    """
    assert "OP_REQUIRES failed" in python(code, model("broken/cut_variables")).stderr


def test_a_user_who_asks_for_info_lines_gets_them():
    done = python(CALL, model("basic/counter"), "{}", env={"TF_CPP_MIN_LOG_LEVEL": 0})
    assert "Reading SavedModel from" in done.stderr
