"""Loops and other composite ops move as plain ops, with the answers of TensorFlow's Python."""

from gateway._backends import settings
from gateway._backends.lowering.integers import Sum
from gateway._load.tuned.extending import Loaded
from support import tuning
from support.models import model


def forced(name, folder):
    calls, outcomes = tuning.recorded(name)
    requests = [tuning.request(calls["usual"], key) for key, call in outcomes if call == "usual"]
    return settings.read(tuning.force(model(name), folder, requests, "engine"), "").signatures


def wrong_answers(name, folder):
    calls, outcomes = tuning.recorded(name)
    with tuning.load(folder) as loaded:
        wrong = [
            (key, call)
            for (key, call), want in outcomes.items()
            if tuning.differences(loaded.signatures[key], calls[call], want)
        ]
        assert all(answered >= 3 for answered, _ in tuning.partition_counts(loaded))
    return wrong


def products(tuned):
    return [cut.ops.get("MatMul", 0) for cut in tuned.partitions]


def test_each_step_of_a_recurrent_layer_moves_into_one_partition(tmp_path):
    found = forced("lowering/layers", tmp_path)
    # With a mask, Keras runs one more step in each direction, for the shape of its result.
    assert [products(found[key]) for key in ("gru", "lstm", "keras_2")] == [[4], [12], [4]]
    assert found["gru"].kept == found["grouped"].kept == found["keras_2"].kept == ()
    assert [each.op for each in found["biased"].kept] == ["Cumsum"]
    (asserting,) = found["asserting"].partitions
    assert sum("Shape" not in name for name in asserting.outputs) == 1
    assert wrong_answers("lowering/layers", tmp_path) == []


def test_a_loop_that_writes_or_whose_end_depends_on_the_data_stays(tmp_path):
    for tuned in forced("lowering/stubborn", tmp_path).values():
        assert any(each.op.endswith("While") for each in tuned.kept)
    assert wrong_answers("lowering/stubborn", tmp_path) == []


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
