"""The requests that `gateway tune` makes up when it is given none."""

import numpy as np
import pytest

import gateway
from gateway._graph.specs import Port, SignaturePlan, TensorSpec
from gateway._tune import inventing, requests
from support.models import model


def invented(kind="dense", **inputs):
    """Each input is a dtype and a shape. Returns the first attempt, by the number of rows."""
    ports = tuple(Port(TensorSpec(name, kind, *each, ())) for name, each in inputs.items())
    signature = SignaturePlan("f", ports, (), (), (), "auto", False, False, False, "")
    return next(inventing.attempts(signature))


@pytest.mark.parametrize("length", [None, 128, 16])
def test_rows_of_ids_differ_in_length_and_are_padded_on_the_right_with_a_zero_mask(length):
    spec = "int32", (None, length)
    found = invented(input_ids=spec, attention_mask=spec, token_type_ids=spec)
    assert list(found) == [1, 32]
    ids, mask, types = found[32].values()
    lengths = mask.sum(1)
    assert (ids.dtype, ids.shape) == (np.int32, (32, length or lengths.max()))
    assert np.array_equal(mask, np.arange(ids.shape[1]) < lengths[:, None])
    assert (np.array_equal(ids > 0, mask), types.any()) == (True, False)
    assert 0 < 2 * lengths.min() < lengths.max()


@pytest.mark.parametrize(
    ("spec", "shapes"),
    [
        (("float32", (None, 8)), [(1, 8), (32, 8)]),
        (("float32", (2, 8)), [(2, 8)]),
        (("float32", ()), [()]),
        (("uint8", (None, None, None, 3)), [(1, 224, 224, 3), (4, 224, 224, 3)]),
        (("float32", (None, 3, None, None)), [(1, 3, 224, 224), (4, 3, 224, 224)]),
        (("string", (None,)), [(1,), (32,)]),
    ],
)
def test_open_sizes_get_usual_values(spec, shapes):
    assert [inputs["x"].shape for inputs in invented(x=spec).values()] == shapes


def test_sentences_and_ragged_rows_differ_in_length():
    texts = invented(x=("string", (None,)))[32]["x"]
    rows = invented("ragged", x=("int64", (None, None)))[32]["x"]
    assert [len(text.split()) for text in texts] == list(map(len, rows))
    assert len(set(map(len, rows))) > 8


@pytest.mark.parametrize(
    ("kind", "spec", "why"),
    [
        ("dense", ("float32", None), "its rank is not known"),
        ("dense", ("float32", (None, None)), r"no usual size fits float32 \[\?, \?\]"),
        ("dense", ("float32", (None,) * 4), "no usual size fits"),
        ("dense", ("int32", ()), "a single integer"),
        ("sparse", ("float32", (None, 4)), "it is sparse"),
    ],
)
def test_an_input_that_cannot_be_made_up_is_named(kind, spec, why):
    with pytest.raises(gateway.GatewayError, match=f'example of its input "x", since {why}'):
        invented(kind, x=spec)


def made_up(name):
    with gateway.load(model(name)) as loaded:
        return requests.made_up(loaded, loaded._plan)


def test_a_signature_that_refuses_made_up_text_names_its_input():
    with pytest.raises(gateway.GatewayError, match=r'input "date", since it refuses made-up'):
        made_up("traffic/dates")


def test_ids_shrink_until_they_fit_the_table():
    found, _ = made_up("tuning/clamped")
    assert [request.inputs["x"].max() for request in found] == [1, 1]


def test_a_signature_with_side_effects_gets_none_unless_it_is_the_default():
    found, _ = made_up("serving/tunable")
    assert {request.signature for request in found} == {"serving_default"}
