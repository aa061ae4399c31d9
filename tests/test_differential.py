"""A slice of the generated models. `make differential` runs many more."""

from differential.batches import outcomes

SEEDS = range(16)


def test_generated_models_answer_as_in_python_before_and_after_a_save():
    found = outcomes(SEEDS)
    assert [each for each in found if each["verdict"] == "differs"] == []
    same = [each for each in found if each["verdict"] == "same"]
    assert len(same) > len(SEEDS) * 0.7
    assert {"TensorFlow 1", "TensorFlow 2"} <= {trait for each in same for trait in each["traits"]}
