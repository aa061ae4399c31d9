"""Each op that OpenVINO is trusted with, and each trap, against TensorFlow's Python."""

import pytest

from gateway._backends import settings
from gateway._backends.openvino import support
from gateway._tf.runtime import runtime
from support import tuning

# An op's result is empty in these calls. Under oneDNN, TensorFlow's Python then answers from
# uninitialised memory.
UNDEFINED_UNDER_ONEDNN = {
    "conv": [2],
    "conv_strided": [1, 2],
    "dilated": [1, 2, 3, 4],
    "trap_GatherV2": ["short"],
}


def defined(outcomes):
    left_out = UNDEFINED_UNDER_ONEDNN if runtime().uses_onednn else {}
    return [(k, call, x) for (k, call), x in outcomes.items() if call not in left_out.get(k, ())]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    calls, outcomes = tuning.recorded("tuning/steps")
    keys = [key for key, name in outcomes if name == "usual"]
    requests = [tuning.request(calls["usual"], key) for key in keys]
    return tuning.force("tuning/steps", tmp_path_factory.mktemp("steps"), requests, "engine")


@pytest.fixture(scope="module")
def loaded(folder):
    with tuning.load(folder) as model:
        yield model


def of_kind(folder, kind):
    found = settings.read(folder, "steps").signatures
    chosen = {k.removeprefix(kind): tuned for k, tuned in found.items() if k.startswith(kind)}
    assert chosen
    return chosen


def test_trusted_ops_make_one_part_and_none_is_trusted_untested(folder):
    trusted = of_kind(folder, "trusted_")
    assert {key: each.kept for key, each in trusted.items() if each.kept} == {}
    assert {len(each.partitions) for each in trusted.values()} == {1}
    assert {op for each in trusted.values() for op in each.partitions[0].ops} == support.OPS


def test_an_op_that_the_engine_would_get_wrong_stays_and_is_named(folder):
    for op, tuned in of_kind(folder, "trap_").items():
        assert op.partition("_")[0] in [each.op for each in tuned.kept]
        assert tuned.partitions


def test_every_answer_and_every_failure_is_pythons(loaded, capfd):
    calls, outcomes = tuning.recorded("tuning/steps")
    wrong = [
        (key, name, differs)
        for key, name, want in defined(outcomes)
        if (differs := tuning.differences(loaded.signatures[key], calls[name], want))
    ]
    assert wrong == []
    assert "op_level_cost_estimator" not in capfd.readouterr().err  # it warns of lost ranks
    assert sum(not isinstance(each, dict) for each in outcomes.values()) > 10


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        *[(name, True) for name in ("usual", "one", "large", "-40.0")],
        *[(name, False) for name in ("none", "short", "nan", "inf", "1e+30")],
    ],
)
def test_the_engine_takes_any_size_and_declines_what_it_would_get_wrong(loaded, name, answers):
    calls, _ = tuning.recorded("tuning/steps")
    before = tuning.engine_runs(loaded)
    tuning.outcome(loaded.signatures["trusted_all"], calls[name])
    assert list(tuning.engine_runs(loaded) - before) == [answers, not answers]


def test_every_length_answers_or_fails_as_in_python(tmp_path):
    calls, outcomes = tuning.recorded("tuning/lengths")
    requests = [tuning.request(calls[8], key) for key, length in outcomes if length == 8]
    with tuning.load(tuning.force("tuning/lengths", tmp_path, requests, "engine")) as model:
        wrong = [
            (key, length)
            for key, length, want in defined(outcomes)
            for _ in range(2)  # OpenVINO can skip its checks for a size that it has just seen
            if tuning.differences(model.signatures[key], calls[length], want)
        ]
        assert tuning.engine_runs(model)[0] >= len(outcomes) / 2
    assert wrong == []
