"""TensorFlow Serving's JSON, answered in this process. test_cli.py tests the command around it."""

import contextlib
import functools
import io
import json
import math

import pytest

import gateway
from gateway._predict import lines, outputs, predict
from support.models import model

INF = math.inf


@pytest.fixture(scope="module")
def loaded():
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda name: stack.enter_context(gateway.load(model(name))))


@pytest.fixture(scope="module")
def answer(loaded):
    def ask(name, key, request):
        text = request if isinstance(request, str) else json.dumps(request)
        return json.loads(predict.answer(loaded(name), io.BytesIO(text.encode()), key))

    return ask


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("YQ", "a"),
        ("YWI", "ab"),
        ("YWJj\nYWJj", "abcabc"),
        (" Y\tQ =\r\n= \v\f", "a"),
        ("YQ..", "a"),
        ("Pz8_Pj4-", "???>>>"),
        ("Pz8/Pj4+", "???>>>"),
    ],
)
def test_base64_may_be_unpadded_wrapped_or_safe_for_urls(answer, text, expected):
    assert answer("basic/echo", "string", {"inputs": {"b64": text}}) == {"outputs": expected}


@pytest.mark.parametrize("text", ["Y", "YQ==YQ==", "Y!Q=", "YQ\u00a0", "data:image/png;base64,YQ"])
def test_what_is_not_base64_is_refused_with_its_input(answer, text):
    with pytest.raises(gateway.GatewayError, match=r'Input "x" has a "b64" that is not base64'):
        answer("basic/echo", "string", {"instances": [{"b64": text}]})


# fmt: off
@pytest.mark.parametrize(("name", "key", "request_", "reply"), [
    ("formats/predict", "parts", {"instances": [{"real": 1, "imag": 2}]}, [-1]),
    ("formats/predict", "b64", {"instances": [{"b64": 4}]}, [8]),
    ("formats/predict", "b64", {"inputs": {"b64": [4]}}, [8]),
    ("formats/predict", "top", {"instances": [1, 2, 3]}, [3, 2]),
    ("formats/predict", "positive", {"instances": [-1, 2]}, [{"y": 2, "z": -2}]),
    ("formats/predict", "positive", {"instances": [-1]}, []),
    ("basic/echo", "complex64", {"instances": [{"real": 1, "imag": 2}]}, [{"real": 1, "imag": 2}]),
    ("basic/echo", "float32", {"inputs": [[1e39, 1], [-1e308, 10**39]]}, [[INF, 1], [-INF, INF]]),
    ("basic/echo", "float32", {"instances": [3.4028235e38, 3.4028236e38]}, [3.4028235e38, INF]),
    ("basic/echo", "float64", '{"inputs": [Inf, -Inf, Infinity, 1e39]}', [INF, -INF, INF, 1e39]),
    ("basic/shapes", "pair", '{"inputs": {"a": [Inf], "b": [1e39]}}',
     {"product": [INF], "sum": [INF]}),
    ("basic/composites", "sparse_text",
     {"inputs": {"x": [[0, 1]], "x_1": [{"b64": "YQ"}], "x_2": [1, 2]}},
     {"indices": [[0, 1]], "values": ["a"], "dense_shape": [1, 2]}),
    ("basic/composites", "sparse_text",
     {"instances": [{"indices": [[1]], "values": [{"b64": "YQ"}], "dense_shape": [2]}]},
     [{"indices": [[1]], "values": ["a"], "dense_shape": [2]}]),
])
def test_a_predict_request_gets_the_answer_that_serving_gives(answer, name, key, request_, reply):
    assert list(answer(name, key, request_).values()) == [reply]


@pytest.mark.parametrize(("key", "request_", "results"), [
    (None, {"examples": [{"x": 1.0}, {"x": [4.0]}, {}]}, [2.5, 4, 2]),
    (None, {"context": {"x": 2.0, "count": 10}, "examples": [{}, {"x": 4.0}]}, [13, 14]),
    (None, {"examples": [{"count": True}, {"count": []}]}, [3, 2]),
    (None, {"examples": [{"b64": "YQ"}, {"b64": {"b64": "YQ"}}, {"b64": [{"b64": ""}]}]},
     [4, 3, 2]),
    (None, {"examples": [{"real": 1, "imag": 2}]}, [2]),
    (None, {"examples": [{"x": 1e39}, {"x": 2**65}]}, [INF, 1.8446744e19]),
    ("column", {"examples": [{"x": 0.2}]}, [2.1]),
    ("classify", {"examples": [{"x": 0.2}, {}]},
     [[["up", 2.1], ["down", -2.1]], [["up", 2], ["down", -2]]]),
    ("scores", {"examples": [{}]}, [[["", 2], ["", -2]]]),
    ("classes", {"examples": [{}]}, [[["up", 0], ["down", 0]]]),
    ("unmarked_regress", {"examples": [{}]}, [2]),
    ("unmarked_classify", {"examples": [{}]}, [[["", 2], ["", -2]]]),
])
def test_examples_are_classified_or_regressed(answer, key, request_, results, capfd):
    assert answer("formats/examples", key, request_) == {"results": results}
    assert "Data loss" not in capfd.readouterr().err


@pytest.mark.parametrize(("key", "request_", "message"), [
    (None, {"examples": []}, '"examples" must be a list with at least one example'),
    (None, {"examples": [{}, [1.0]]}, "Example 1 is not an object"),
    (None, {"examples": [{}], "context": None}, "The context is not an object"),
    (None, {"examples": [{}, {"x": [1.0, None]}]}, 'Example 1: Feature "x" has a null at [1]'),
    (None, {"examples": [{"x": [[1.0]]}]}, 'Feature "x" has an unusable value at [0]'),
    (None, {"examples": [{"x": [10**400, "a"]}]}, 'Feature "x" has both text and numbers'),
    (None, {"examples": [{"count": 2**63}]}, "all numbers that fit int64"),
    (None, {"examples": [{"x": {"b64": "!"}}]}, 'Example 0: Feature "x" has a "b64" that is not'),
    (None, {"examples": [{"\ud800": 1}]}, "has an unpaired surrogate"),
    (None, {"examples": [{"x": 1}]}, "Write 1.0 for a float feature"),
    (None, {"examples": [{}], "instances": [1]}, 'has both "instances" and "examples"'),
    (None, {"context": {}, "instances": [1]}, '"context" goes only with "examples"'),
    ("predict", {"examples": [{}]}, 'neither classifies nor regresses'),
    ("matrix", {"examples": [{}]}, '"outputs" is float32 [1, 2], but regress wants'),
    ("vector", {"examples": [{}]}, '"scores" is float32 [1], but classify wants'),
    ("numbered", {"examples": [{}]}, '"classes" is float32 [1, 2], but classify wants string'),
    ("unequal", {"examples": [{}]}, '"scores" is float32 [1, 1], but classify wants floats [1, 2]'),
])
def test_what_is_wrong_with_examples_is_named(answer, key, request_, message):
    with pytest.raises(gateway.GatewayError) as error:
        answer("formats/examples", key, request_)
    assert message in str(error.value)
# fmt: on


def test_other_spellings_of_numbers_are_not_looked_for_in_text(answer):
    with pytest.raises(gateway.GatewayError, match=r'no input "Inf \\?" -NaN"'):
        answer("basic/echo", "float32", r'{"inputs": {"Inf \" -NaN": Inf}}')
    assert math.isnan(answer("basic/echo", "float32", '{"inputs": -NaN}')["outputs"])


def test_outputs_with_different_numbers_of_rows_are_no_predictions(answer):
    with pytest.raises(gateway.GatewayError, match=r'"z" has shape \[1\], .* 2 rows of "y"'):
        answer("formats/predict", "uneven", {"instances": [1, 2]})
    with pytest.raises(gateway.GatewayError, match=r'"count" has shape \[\], .* 1 instances'):
        answer("basic/counter", None, {"instances": [{}]})


def test_json_lines_need_a_row_for_each_line(loaded):
    top = loaded("formats/predict").signatures["top"]
    with pytest.raises(gateway.GatewayError, match="not a row for each of the 3 instances"):
        list(lines.run(top, io.BytesIO(b"1\n2\n3\n"), io.BytesIO(), 64))


def test_no_outputs_are_an_empty_object():
    assert (outputs.columns({}), outputs.rows({}, 2)) == ({}, [{}, {}])


def test_tune_gets_the_call_that_examples_stand_for(loaded):
    request = io.BytesIO(b'{"signature_name": "column", "examples": [{"x": 6.0}]}')
    signature, inputs = predict.call_of(loaded("formats/examples"), request)
    assert signature(**inputs)["outputs"].tolist() == [[5]]
