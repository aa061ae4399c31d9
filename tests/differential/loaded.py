"""Exports a generated model, and compares the gateway with Python before and after a save."""

import numpy as np
import tensorflow as tf
from tensorflow.core.function.polymorphism.function_type import sanitize_arg_name

import gateway
from differential import keras_models, tf1_models, tf2_models
from differential.recipe import python_doing

CALLS = 6


def _arrays(value):
    if hasattr(value, "dense_shape"):
        return list(map(np.asarray, [value.indices, value.values, value.dense_shape]))
    if hasattr(value, "flat_values"):
        return list(map(np.asarray, [value.flat_values, *value.nested_row_splits]))
    return [np.asarray(value)]


def _assert_same(got, want, where):
    """Python gives None for an output that is an op, and the gateway leaves that out."""
    got, want = ({k: v for k, v in each.items() if v is not None} for each in (got, want))
    assert got.keys() == want.keys(), f"{where}: outputs {list(got)}, not {list(want)}"
    for name, value in want.items():
        message = f"{where}, output {name!r}"
        for ours, theirs in zip(_arrays(got[name]), _arrays(value), strict=True):
            assert ours.shape == theirs.shape, message
            if theirs.dtype == object:
                text = lambda items: [tf.compat.as_bytes(item) for item in items.flat]
                assert text(ours) == text(theirs), message
            else:
                np.testing.assert_allclose(ours, theirs, 1e-5, 1e-5, err_msg=message, strict=True)


def _call_python(loaded, key, inputs):
    tensors = {
        n: tf.constant(v, tf.string if v.dtype == object else None) for n, v in inputs.items()
    }
    return loaded.signatures[key](**tensors)


def _refuse_dead(outputs, inputs):
    """Python can lose an output when it inlines a write among branches, and gives [] in its place.

    No generated model has an empty dense output unless an input is empty.
    """
    if all(value.size for value in inputs.values()):
        dense = [value for value in outputs.values() if isinstance(value, tf.Tensor)]
        assert all(value.shape != (0,) for value in dense), "an output is a dead tensor"


def _as_python_spells(function, inputs):
    """Renames the inputs to the keys of the structured signature, where it has them all."""
    keys = list(function.function_type.parameters)
    renamed = {sanitize_arg_name(name): value for name, value in inputs.items()}
    return renamed if set(renamed) == set(keys) else inputs


def _compare_calls(rng, recipe, oracle, model, stage, python_copy=None):
    for number in range(CALLS):
        key = rng.choice(list(recipe.samplers))
        inputs = recipe.samplers[key](rng)
        if rng.random() < 0.5:
            inputs = _as_python_spells(oracle.signatures[key], inputs)
        with python_doing("call"):
            want = _call_python(oracle, key, inputs)
            _refuse_dead(want, inputs)
        where = f"{stage}, call {number} of {key!r}"
        _assert_same(model.signatures[key](**inputs), want, where)
        if python_copy:
            _assert_same(_call_python(python_copy, key, inputs), want, f"in Python, {where}")


def export(rng, folder):
    (family,) = rng.choices([tf1_models, tf2_models, keras_models], [30, 65, 5])
    (folder / "scratch").mkdir()
    return family.export(rng, folder / "model", folder / "scratch")


def compare(rng, folder, recipe):
    load_in_python = lambda path: tf.saved_model.load(str(path), recipe.tags)
    options = {"tags": recipe.tags, "run_on": rng.choice(["auto", "caller", "pool"])}
    with python_doing("load"):
        oracle = load_in_python(folder / "model")
    with gateway.load(folder / "model", **options) as model:
        _compare_calls(rng, recipe, oracle, model, "as exported")
        model.save(folder / "copy", partial=not recipe.is_saved)
    python_copy = load_in_python(folder / "copy")
    with gateway.load(folder / "copy", **options) as copy:
        if recipe.is_saved:
            _compare_calls(rng, recipe, oracle, copy, "after saving", python_copy)
        else:
            _compare_calls(rng, recipe, python_copy, copy, "after saving")
