"""A slice of the generated models. `make differential` runs many more."""

from differential.batches import outcomes


def traits_of(suite, count, *more):
    found = outcomes(suite, [*range(count), *more])
    assert [each for each in found if each["verdict"] == "differs"] == []
    same = [each for each in found if each["verdict"] == "same"]
    assert len(same) > count * 0.7
    return {trait for each in same for trait in each["traits"]}


def test_generated_models_answer_as_in_python_before_and_after_a_save():
    assert {"TensorFlow 1", "TensorFlow 2"} <= traits_of("loaded", 16)


def test_chains_of_ops_that_are_shown_independent_are_so():
    assert len(traits_of("axes", 4)) > 5


def test_generated_networks_answer_as_in_python_on_each_backend():
    fits_rows = 143  # few seeds do
    assert {"on engine", "on rows", "on frozen"} <= traits_of("tuned", 11, fits_rows)


def test_generated_networks_answer_each_caller_in_a_batch_as_python_does_alone():
    assert {"is independent: independent", "mixes: not shown", "joined"} <= traits_of("batched", 24)
