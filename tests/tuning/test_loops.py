"""The core runs the loops of recurrent layers, with the answers of TensorFlow's Python."""

import resource
from concurrent.futures import ThreadPoolExecutor

import pytest

import gateway
from gateway._backends.loops import plans
from support import processes, tuning

pytestmark = pytest.mark.usefixtures("nothing_is_left")

SCANS = "loops/scans"


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    return folder, tuning.force_recorded(SCANS, folder)


def loops(counts):
    return sum(count for op, count in counts if op.endswith("While"))


def test_each_loop_moves_though_its_length_is_open(tuned):
    for key, each in tuned[1].items():
        assert loops((kept.op, kept.count) for kept in each.kept) == 0, key
        assert sum(loops(cut.ops.items()) for cut in each.partitions) == 1 + (key == "lstm")
    assert "is a loop, which the gateway can run" in processes.gateway("inspect", tuned[0]).stdout


@pytest.mark.parametrize("most_weights", [plans._MOST_WEIGHTS, -1], ids=["rows", "openvino"])
def test_either_backend_gives_pythons_answers_and_errors(tuned, monkeypatch, most_weights):
    monkeypatch.setattr(plans, "_MOST_WEIGHTS", most_weights)
    assert tuning.wrong_answers(SCANS, tuned[0]) == []


@pytest.mark.parametrize(
    ("key", "call", "runs"),
    [
        ("gru", "enough for threads", [1, 0]),
        ("gru", "long with nan", [0, 1]),
        ("up_to_9", "many", [1, 0]),
        ("up_to_9", "enough for threads", [0, 1]),
        ("overflowing", "many", [0, 1]),
    ],
)
def test_only_an_unusual_call_is_left_to_tensorflow(tuned, key, call, runs):
    calls, _ = tuning.recorded(SCANS)
    with tuning.load(tuned[0]) as loaded:
        before = tuning.engine_runs(loaded)
        loaded.signatures[key](**calls[call])
        assert list(tuning.engine_runs(loaded) - before) == runs


def test_the_pool_runs_the_rest_of_the_signature_if_it_is_asked_for(tuned):
    def waits(signature, inputs):
        before = resource.getrusage(resource.RUSAGE_THREAD)
        signature(**inputs)
        after = resource.getrusage(resource.RUSAGE_THREAD)
        return after.ru_nvcsw + after.ru_nivcsw > before.ru_nvcsw + before.ru_nivcsw

    inputs = tuning.recorded(SCANS)[0]["many"]
    with gateway.load(tuned[0], run_on="pool") as loaded, ThreadPoolExecutor(1) as caller:
        calls = [caller.submit(waits, loaded.signatures["lstm"], inputs) for _ in range(32)]
        assert all(call.result() for call in calls)


def test_a_loop_stays_if_it_writes_or_counts_or_may_not_end_or_may_make_nan(tmp_path):
    for each in tuning.force_recorded("loops/stubborn", tmp_path).values():
        assert loops((kept.op, kept.count) for kept in each.kept) == 1
    assert tuning.wrong_answers("loops/stubborn", tmp_path) == []
