"""A partition gives Python's answer far from its requests, and a bad one costs only itself."""

import base64
import json

import numpy as np

import gateway
from gateway import StatusCode
from gateway._backends import grappler, settings
from gateway._backends.openvino import faults
from gateway._tune import examples
from support import processes, tuning
from support.models import model


def with_every_trap(folder):
    calls, outcomes = tuning.recorded("traps/steps")
    requests = [tuning.request(calls["first"], key) for key, name in outcomes if name == "first"]
    return tuning.force(model("traps/steps"), folder, requests, "engine")


def wrong_answers(loaded):
    calls, outcomes = tuning.recorded("traps/steps")
    found = outcomes.items()
    return {
        key
        for (key, name), want in found
        if tuning.differences(loaded.signatures[key], calls[name], want)
    }


def test_each_known_trap_gets_pythons_answer_from_the_engine(tmp_path):
    with tuning.load(with_every_trap(tmp_path)) as loaded:
        assert wrong_answers(loaded) == set()
        assert [declined for _, declined in tuning.partition_counts(loaded) if declined] == []
    assert all(each.partitions for each in settings.read(tmp_path, "steps").signatures.values())


def test_a_load_leaves_out_the_bad_partitions_of_an_earlier_tuning(tmp_path, monkeypatch, caplog):
    with monkeypatch.context() as earlier:
        earlier.setattr(grappler, "find", lambda _: {})
        earlier.setattr(faults, "find", lambda _: {})
        with_every_trap(tmp_path)
    with gateway.load(tmp_path) as loaded:
        assert wrong_answers(loaded) == set()
    assert 'of signature "log_of_softmax" on TensorFlow' in caplog.text


def test_a_probe_is_as_long_as_a_layer_is_wide_which_shows_a_wrong_axis():
    request = tuning.request({"x": np.ones((1, 5, 8))})
    with tuning.surveyed(model("traps/lengthwise"), [request]) as survey:
        assert "request 0 with size 8 on axis 1" in [each.label for each in survey.checker.probes]


def test_a_partition_that_answers_no_request_is_left_out_and_the_other_is_kept(tmp_path):
    (tmp_path / "r.json").write_text(tuning.request({"x": np.ones((1, 8))}))
    processes.gateway(
        "tune", model("traps/two_parts"), "r.json", "-o", "out", "--seconds", "0.01", cwd=tmp_path
    )
    tuned = settings.read(tmp_path / "out", "").signatures["serving_default"]
    assert [cut.ops["MatMul"] for cut in tuned.partitions] == [30]
    assert "left every request to TensorFlow" in tuned.kept[0].reason


def test_probes_reach_inside_an_example_and_scale_its_numbers():
    example = gateway.example({"ids": [1, 2], "x": [0.5] * 8})
    request = json.dumps({"inputs": [{"b64": base64.b64encode(example).decode()}]})
    with tuning.surveyed(model("traps/example"), [request]) as survey:
        probes = {probe.label.partition(" with ")[2]: probe for probe in survey.checker.probes}
        for label in '-1 in feature "ids"', 'an empty feature "x"', '"examples" times 30':
            assert survey.checker.probes[probes[label]] == StatusCode.INVALID_ARGUMENT
    for factor in 0, 30, 1000:
        (changed,) = probes[f"its floats times {factor}"].inputs["examples"]
        assert examples.features_of(changed) == {
            "ids": ("int64_list", [1, 2]),
            "x": ("float_list", [factor / 2] * 8),
        }
