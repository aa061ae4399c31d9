"""Traces, and `gateway profile`. TraceTest.java is the twin, and covers the flight recorder."""

import collections
import dataclasses
import io
import itertools
import json

import numpy as np
import pytest

import gateway
from gateway._inspect import profiling
from support import processes, tuning
from support.models import model

pytestmark = pytest.mark.usefixtures("nothing_is_left")


def slices(text, category=None):
    events = json.loads(text)["traceEvents"]
    return [e for e in events if e["ph"] == "X" and category in (None, e["cat"])]


def marks(trace):
    return [op["args"]["mark"] for op in slices(trace.to_json(), "op") if "mark" in op["args"]]


def profile(name, request, *flags, **options):
    return processes.gateway("profile", model(name), "-", *flags, input=request, **options)


@pytest.mark.parametrize("options", [{}, {"run_on": "pool"}, {"batching": True}])
@pytest.mark.parametrize("timeout", [None, 60])
def test_a_trace_has_the_answer_and_stages_that_fill_the_call(options, timeout):
    with gateway.load(model("basic/half_plus_two"), **options) as loaded:
        signature = loaded.signatures["serving_default"]
        trace = (signature.with_timeout(timeout) if timeout else signature).trace(x=[2, 4])
        assert (signature.metrics().calls, signature.metrics().batches) == (1, 0)
    assert trace.result["y"].tolist() == [3, 4]
    (call,), ops = slices(trace.to_json(), "call"), slices(trace.to_json(), "op")
    *stages, session = slices(trace.to_json(), "stage")
    assert [each["name"] for each in stages] == [
        "converting inputs",
        "waiting",
        "running",
        "converting outputs",
    ]
    assert sum(each["dur"] for each in stages) == pytest.approx(call["dur"])
    assert "AddV2" in [op["name"] for op in ops]
    assert all(
        session["ts"] <= op["ts"] <= session["ts"] + session["dur"] - op["dur"] for op in ops
    )


@pytest.mark.parametrize("timeout", [None, 60])
def test_each_turn_of_a_loop_counts_and_no_two_ops_overlap_on_a_track(timeout):
    with gateway.load(model("basic/loop")) as loaded:
        signature = loaded.signatures["serving_default"]
        trace = (signature.with_timeout(timeout) if timeout else signature).trace(n=37)
    ops = slices(trace.to_json(), "op")
    assert collections.Counter(op["name"] for op in ops)["Less"] == 38
    assert not [op for op in ops if "brake" in op["args"]["name"]]
    for a, b in itertools.pairwise(sorted(ops, key=lambda op: (op["tid"], op["ts"]))):
        assert a["tid"] != b["tid"] or a["ts"] + a["dur"] <= b["ts"] + 1e-6


def test_a_traced_call_fails_as_any_other(tmp_path):
    with gateway.load(model("basic/half_plus_two")) as loaded:
        with pytest.raises(gateway.GatewayError, match="wants float32"):
            loaded.signatures["serving_default"].trace(x=["a"])
        with pytest.raises(gateway.GatewayError, match="cannot be written"):
            loaded.signatures["serving_default"].trace(x=[1]).save(tmp_path / "absent/trace.json")


@pytest.mark.parametrize("name", ["rows/slow", "serving/counted"])
def test_an_engines_part_is_marked_as_a_tail_or_as_an_op_and_when_it_declines(tmp_path, name):
    with gateway.load(model(name)) as loaded:
        ((key, spec),) = loaded.signatures["serving_default"].inputs.items()
    x = np.ones([size or 2 for size in spec.shape])
    folder = tuning.force(name, tmp_path, [tuning.request({key: x})], "engine")
    with tuning.load(folder) as loaded:
        trace = loaded.signatures["serving_default"].trace
        assert marks(trace(**{key: x})) == ["engine part"]
        assert marks(declined := trace(**{key: x * np.nan})) == ["engine part that declined"]
    assert "[engine part that declined]" in str(declined)


def test_the_command_totals_the_ops_suggests_tuning_and_writes_the_trace(tmp_path):
    request = tuning.request({"x": np.ones((200, 256))})
    text = profile("rows/slow", request, "--trace", tmp_path / "trace.json").stdout
    assert "Tanh x12\n" in text.partition("Ops by type")[2].partition("Ops by name")[0]
    assert "Try `gateway tune`" in " ".join(text.partition("Try next")[2].split())
    assert slices((tmp_path / "trace.json").read_text(), "op")


def test_the_command_traces_arrays_and_tells_of_lists_only_where_they_cost_more(monkeypatch):
    given, trace = [], gateway.Signature.trace
    monkeypatch.setattr(gateway.Signature, "trace", lambda s, x: given.append(x) or trace(s, x=x))
    with gateway.load(model("basic/half_plus_two")) as loaded:
        measured = profiling.measure(loaded, io.BytesIO(b'{"instances": [1, 2.5]}'), None)
    assert {(x.dtype.name, *x.tolist()) for x in given} == {("float32", 1, 2.5)}

    def advice(first, with_lists):
        timed = dataclasses.replace(measured, first=first, with_lists=with_lists, usual=[10**6])
        return " ".join(profiling.describe(timed))

    slow_lists, slow_start = advice(9e7, 8e7), advice(9e7, 1.1e6)
    assert "With lists for inputs, a call takes 80.00 ms" in slow_lists
    assert "The first call took" not in slow_lists
    assert "With lists" not in slow_start
    assert "The first call took 90.00 ms" in slow_start


def test_the_command_marks_a_table_that_is_rebuilt_on_each_call():
    text = profile("serving/rebuilding", '{"instances": ["b"]}').stdout
    assert text.count("[table rebuilt on each call]") == 2
    assert "A table is filled again on every call." in text


def test_the_command_calls_a_signature_that_prints_only_once():
    done = profile("serving/rebuilding", '{"instances": ["b"]}', "--signature", "printing")
    assert (done.stderr.count("printed"), "called only once" in done.stdout) == (1, True)


def test_the_command_refuses_a_value_that_numpy_would_convert():
    done = profile("basic/half_plus_two", '{"instances": ["3"]}', check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith('Error: Input "x"')


def test_the_command_words_a_bad_request():
    done = profile("basic/half_plus_two", '{"rows": [1]}', check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith('Error: The request has the unknown key "rows".')
