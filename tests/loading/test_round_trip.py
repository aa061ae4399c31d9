"""Random values come back unchanged, through the Python binding and through JNI."""

import json

import jpype
import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import gateway
from support.models import model
from support.processes import programs
from table import outcomes
from table.value_cases import FLOATS, INTEGERS

SHAPES = arrays.array_shapes(min_dims=0, max_dims=5, min_side=0, max_side=3)


@st.composite
def tensors(draw):
    name = draw(st.sampled_from([*INTEGERS, *FLOATS, "complex64", "complex128", "bool", "string"]))
    shape = draw(SHAPES)
    if name == "string":
        return name, draw(arrays.arrays(object, shape, elements=st.binary(max_size=40)))
    if name == "bfloat16":
        return name, draw(arrays.arrays(np.uint16, shape)).view(ml_dtypes.bfloat16)
    return name, draw(arrays.arrays(name, shape))


def nested(leaves, depth):
    return leaves if depth == 0 else st.lists(nested(leaves, depth - 1), max_size=4)


LONGS = st.integers(-(2**63), 2**63 - 1)
RAGGED = st.one_of(
    st.tuples(st.just("ragged_deep"), nested(LONGS, 4)),
    st.tuples(st.just("ragged_text"), nested(st.text(max_size=30), 3)),
    st.tuples(st.just("ragged_int32_splits"), nested(st.floats(width=32), 2)),
    st.tuples(st.just("ragged_pairs"), nested(st.lists(LONGS, min_size=2, max_size=2), 2)),
)


def _both(name):
    gateway.jvm.start([programs()])
    with gateway.load(model(name)) as loaded, gateway.jvm.export(loaded) as bundle:
        yield loaded, bundle


@pytest.fixture(scope="module")
def echo():
    yield from _both("basic/echo")


@pytest.fixture(scope="module")
def composites():
    yield from _both("basic/composites")


def _java(value):
    if isinstance(value, list):
        return jpype.JClass("java.util.ArrayList")(list(map(_java, value)))
    if not isinstance(value, np.ndarray):
        return jpype.JObject(value)
    tensor = jpype.JClass("savedmodel.gateway.Tensor")
    shape = jpype.JArray(jpype.JLong)(value.shape)
    if value.dtype.kind == "O":
        flat = jpype.JArray(jpype.JByte, 2)([jpype.JArray(jpype.JByte)(x) for x in value.flat])
        return tensor.of(flat, shape) if value.ndim else tensor.scalar(flat[0])
    dtype = jpype.JClass("savedmodel.gateway.DataType").valueOf(value.dtype.name.upper())
    return jpype.JClass("Literals").tensor(dtype, value.tobytes().hex(), shape)


def _through_java(bundle, key, value):
    result = jpype.JClass("Outcomes").attempt(
        lambda: bundle.function(key).call({"x": _java(value)})
    )
    return json.loads(str(result))["outputs"][0]


def _same(got, want):
    return json.dumps(got, sort_keys=True) == json.dumps(want, sort_keys=True)


@given(tensors())
def test_a_dense_tensor_comes_back_bit_for_bit(echo, drawn):
    (name, array), (loaded, bundle) = drawn, echo
    back = loaded.signatures[name](x=array.T)["y"].T  # transposed, so that it is not contiguous
    assert (back.dtype, back.shape) == (array.dtype, array.shape)
    assert (
        back.tolist() == array.tolist() if name == "string" else back.tobytes() == array.tobytes()
    )
    # With no shape, Tensor.of makes a vector.
    sent = array if name == "string" else np.atleast_1d(array)
    assert _same(_through_java(bundle, name, sent)[1], outcomes.dense(sent))


@given(RAGGED)
def test_nested_lists_come_back_as_the_same_ragged_rows(composites, drawn):
    (key, rows), (loaded, bundle) = drawn, composites
    back = loaded.signatures[key](x=rows)["y"]
    again = outcomes.attempt(lambda: loaded.signatures[key](x=back).items())
    assert _same(again["outputs"][0][2], rows)
    assert _same(_through_java(bundle, key, rows), again["outputs"][0])


@given(st.floats(-65519, 65519), st.sampled_from(["float16", "bfloat16"]))
def test_a_float_rounds_to_16_bits_as_numpy_rounds_it(echo, number, name):
    back = echo[0].signatures[name](x=[number])["y"]
    assert back.tobytes() == np.array([number], np.float32).astype(name).tobytes()


@given(st.integers(-(2**65), 2**65), st.sampled_from(INTEGERS))
def test_an_integer_is_kept_exactly_or_refused(echo, number, name):
    if np.iinfo(name).min <= number <= np.iinfo(name).max:
        assert echo[0].signatures[name](x=number)["y"].item() == number
    else:
        with pytest.raises(gateway.GatewayError, match="is out of range"):
            echo[0].signatures[name](x=number)
