"""Lists that repeat their rows can stand for far more items than memory holds."""

import numpy as np
import pytest

import gateway
from gateway._api import encode
from support.models import model


@pytest.fixture(scope="module")
def echo():
    with gateway.load(model("basic/echo")) as loaded:
        yield lambda value: loaded.signatures["float32"](x=value)["y"]


def doubled(value, times, pair=list):
    for _ in range(times):
        value = pair([value, value])
    return value


class Rows(list):
    """It is copied before it is read, which hides that it repeats."""


def objects(items):
    array = np.empty(len(items), object)
    for index, item in enumerate(items):
        array[index] = item
    return array


VAST = {
    "doubled": lambda: doubled([0.0], 30),
    "empty": lambda: doubled([], 30),
    "after an empty list": lambda: [[], doubled([0.0], 30)],
    "tuples": lambda: doubled((0.0,), 30, tuple),
    "object arrays": lambda: doubled([0.0], 30, objects),
    "one row": lambda: [[0.0] * 10**5] * 10**5,
    "one subclass": lambda: [Rows([0.0] * 10**5)] * 10**5,
    "one array": lambda: [np.zeros(10**5)] * 10**5,
    "doubled arrays": lambda: doubled(np.zeros(10**6), 14),
    "a range": lambda: range(10**10),
    "a range too long for len": lambda: [range(10**30)],
}


@pytest.mark.parametrize("name", VAST)
def test_lists_that_expand_past_the_limit_are_refused_before_they_expand(echo, name):
    with pytest.raises(gateway.GatewayError, match=r"over 250,000,000 more items .* one tensor"):
        echo(VAST[name]())


def test_depth_is_named_before_size(echo):
    with pytest.raises(gateway.GatewayError, match="has lists nested over 32 deep"):
        echo(doubled([0.0], 40))


@pytest.mark.parametrize(
    ("value", "added"),
    [
        ([[1.0] * 5] * 4, 3 * 5),
        (doubled([1.0], 4), (2 + 4 + 8 + 16 + 16) - (2 + 2 + 2 + 2 + 1)),
        ([np.ones((2, 3))] * 4, 3 * 6),
        ([range(3), range(3)], 6),
    ],
)
def test_the_limit_counts_only_what_repeats_add(echo, monkeypatch, value, added):
    monkeypatch.setattr(encode, "MAX_ADDED", added)
    assert np.array_equal(echo(value), np.array(value))
    assert echo([[1.0] * 100 for _ in range(100)]).shape == (100, 100)
    monkeypatch.setattr(encode, "MAX_ADDED", added - 1)
    with pytest.raises(gateway.GatewayError, match="more items"):
        echo(value)
