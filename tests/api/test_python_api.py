"""What only Python has. What both languages have is in the table."""

import collections
import decimal
import enum
import itertools
import pickle

import numpy as np
import pytest

import gateway
from gateway._graph import saved_model
from gateway._graph.graph import shared_name
from gateway._load import planner
from gateway._tf.runtime import runtime
from support.models import model


@pytest.fixture(scope="module")
def echo():
    with gateway.load(model("basic/echo")) as loaded:
        yield lambda dtype, value: loaded.signatures[dtype](x=value)["y"].tolist()


class Colour(enum.StrEnum):
    RED = "red"


@pytest.mark.parametrize(
    ("dtype", "value", "expected"),
    [
        ("int32", (range(2), (2, np.int8(3))), [[0, 1], [2, 3]]),
        ("int32", np.array([1, 2], ">i2"), [1, 2]),
        ("int32", np.arange(6)[::2], [0, 2, 4]),
        ("int32", collections.namedtuple("Pair", "a b")(1, 2), [1, 2]),
        ("int32", np.array([[1], [2]], object), [[1], [2]]),
        ("float32", np.float64(1.5), 1.5),
        ("float64", [decimal.Decimal("0.5")], [0.5]),
        ("float64", [np.ones(1, np.float32), np.zeros(1, np.int64)], [[1.0], [0.0]]),
        ("bool", [np.True_], [True]),
        ("string", np.array([["é"], ["b"]]), [[b"\xc3\xa9"], [b"b"]]),
        ("string", np.array("one"), b"one"),
        ("string", [bytearray(b"a"), memoryview(b"b"), Colour.RED], [b"a", b"b", b"red"]),
    ],
)
def test_what_stands_for_plain_data_is_taken_as_such(echo, dtype, value, expected):
    assert echo(dtype, value) == expected


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([1, {2}], r"has a value of type set at \[1\]"),
        ({"a": 1}, "has a value of type dict"),
        (np.array([[1, None]]), r"has a null at \[0, 1\]"),
        (np.array(["2020"], "datetime64[ns]"), r"has values of type datetime64\[ns\]"),
    ],
)
def test_other_objects_are_refused_by_name(echo, value, message):
    with pytest.raises(gateway.GatewayError, match=message):
        echo("int64", value)


def test_an_array_or_a_subclass_that_holds_itself_is_refused(echo):
    array, subclass = np.empty(2, object), type("Rows", (list,), {})()
    array[0] = array[1] = array
    subclass += [[], subclass, subclass]
    for value in (array, subclass):
        with pytest.raises(gateway.GatewayError, match="has lists nested over 32 deep"):
            echo("int64", value)


def test_rows_that_repeat_are_taken_up_to_the_deepest_that_a_value_may_be(echo):
    row = 1
    for _ in range(31):
        row = [row]
    assert echo("int64", [row, row]) == [row, row]
    with pytest.raises(gateway.GatewayError, match="has lists nested over 32 deep"):
        echo("int64", [[row], [row]])


def test_an_output_with_more_dimensions_than_numpy_allows_is_refused():
    with gateway.load(model("basic/rank")) as loaded:
        assert loaded(n=32)["y"].ndim == 32
        for call in (lambda: loaded(n=65), lambda: loaded.run(["y"], {"n": 65})):
            with pytest.raises(gateway.GatewayError, match=r"numpy cannot hold.*65.*Reshape"):
                call()


def test_signatures_are_a_mapping_that_describes_itself():
    with gateway.load(model("basic/composites")) as loaded:
        assert "sparse" in loaded.signatures
        assert loaded.signatures.get("absent") is None
        mixed = loaded.signatures["mixed"]
        assert {name: str(spec) for name, spec in mixed.inputs.items()} == {
            "mask": "sparse float32 [?, 4]",
            "rows": "ragged int32 [?, ?]",
            "scale": "float32 []",
        }
        with pytest.raises(gateway.GatewayError, match=r"by name: \(mask=..., rows=..., scale"):
            mixed([1])
        with pytest.raises(gateway.GatewayError, match="cannot be pickled"):
            pickle.dumps(loaded)


def test_an_error_crosses_to_another_process_with_its_code():
    error = pickle.loads(pickle.dumps(gateway.GatewayError("why", gateway.StatusCode.NOT_FOUND)))
    assert (str(error), error.code) == ("why", 5)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ({"a": [1, None]}, r'"a" has a null at \[1\]'),
        ({"a": [1, "x"]}, "both text and numbers"),
        ({"a": [[1]]}, r"an unusable value at \[0\]"),
        ({"a": 2**63}, "an unusable value"),
        ({"a": [1.0, 1e39]}, r"an unusable value at \[1\]"),
    ],
)
def test_an_example_refuses_what_it_cannot_hold(features, message):
    with pytest.raises(gateway.GatewayError, match=message):
        gateway.example(features)


def test_runs_by_name_are_limited_and_those_before_the_limit_go_on():
    sets = itertools.product(["y:0", "mul:0"], repeat=13)
    with gateway.load(model("legacy/plain")) as loaded:
        for fetches in itertools.islice(sets, 4096):
            loaded.run(fetches, {"x:0": [2.0]})
        with pytest.raises(gateway.GatewayError, match="4096 different sets") as caught:
            loaded.run(next(sets), {"x:0": [2.0]})
        assert caught.value.code == gateway.StatusCode.RESOURCE_EXHAUSTED
        assert loaded.run(fetches, {"x:0": [2.0]})[0] == loaded(value=[2.0])["out"] == 3


def test_an_empty_list_of_tags_asks_for_the_meta_graph_that_has_none():
    for name, factor in [("no_tags_beside_serve", 3), ("local_variable", 11)]:
        with gateway.load(model(f"leftovers/{name}"), []) as loaded:
            assert loaded(x=[1.0])["y"] == factor


def test_lists_that_multiply_are_refused_as_parts_of_a_ragged_or_sparse_value():
    endless, doubled = [], [0.0]
    endless += [endless, endless]
    for _ in range(30):
        doubled = [doubled, doubled]
    for values in (endless, doubled):
        with pytest.raises(gateway.GatewayError, match="Give a numpy array"):
            gateway.Ragged(values, [[0, 2]])


def test_tables_that_are_filled_alike_from_one_file_stay_one_table():
    for name, count in [("equal_tables", 1), ("tables_of_one_file", 2)]:
        with saved_model.at(model(f"objects/{name}"), ()) as parsed:
            planner.make_plan(parsed, runtime())
        tables = [node for node in parsed.graph.nodes.values() if node.op == "HashTableV2"]
        assert (len(tables), len(set(map(shared_name, tables)))) == (2, count)


def test_public_classes_and_their_pickles_name_the_package_alone():
    classes = [each for name in gateway.__all__ if isinstance(each := getattr(gateway, name), type)]
    assert {each.__module__ for each in classes} == {"gateway"}
    with gateway.load(model("basic/half_plus_two")) as loaded:
        signature = loaded.signatures["serving_default"]
        values = loaded(x=[2]), loaded.run(["y"], {"x": [2]}), signature.metrics(), loaded.status()
        pickled = pickle.dumps((*values, signature.inputs["x"], gateway.stats()))
    assert b"gateway." not in pickled
    result, fetched, metrics, *_ = pickle.loads(pickled)
    assert (result["y"], fetched[0], metrics.calls) == (3, 3, 2)
