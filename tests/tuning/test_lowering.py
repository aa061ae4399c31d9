"""Composite ops move as plain ops, with the answers of TensorFlow's Python."""

from gateway._backends.lowering.integers import Sum
from gateway._load.tuned.extending import Loaded
from support import tuning
from support.models import model


def test_a_grouped_convolution_and_a_swish_move_into_one_partition(tmp_path):
    found = tuning.force_recorded("lowering/layers", tmp_path)
    assert found["grouped"].kept == ()
    assert [each.op for each in found["biased"].kept] == ["Cumsum"]
    (asserting,) = found["asserting"].partitions
    assert sum("Shape" not in name for name in asserting.outputs) == 1
    assert tuning.wrong_answers("lowering/layers", tmp_path) == []


def test_a_model_that_was_cut_without_lowering_still_runs_tuned(tmp_path, monkeypatch):
    calls, outcomes = tuning.recorded("lowering/layers")
    with monkeypatch.context() as earlier:
        earlier.setattr(Loaded, "lowered", lambda _, flat: flat)
        request = tuning.request(calls["usual"], "grouped")
        tuning.force(model("lowering/layers"), tmp_path, [request], "engine")
    with tuning.load(tmp_path) as loaded:
        arguments = loaded.signatures["grouped"], calls["many"], outcomes["grouped", "many"]
        assert tuning.differences(*arguments) == []
        assert tuning.answered(loaded, tuning.differences, *arguments) == 1


def test_an_open_size_is_not_taken_for_a_multiple():
    size = Sum.of("size")
    assert not size.plus(Sum(2)).is_multiple_of(2)
    assert size.plus(size).plus(Sum(2)).is_multiple_of(2)
