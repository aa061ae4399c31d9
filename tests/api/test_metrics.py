"""Each signature's counters. MetricsTest.java is the twin, and the core tests the histogram."""

import time

import pytest

import gateway
from support.models import model


def test_calls_and_errors_count_for_their_signature_however_they_are_made():
    with gateway.load(model("basic/shapes")) as loaded:
        pair, scalar = loaded.signatures["pair"], loaded.signatures["scalar"]
        pair(a=[1], b=[2])
        pair.with_timeout(60)(a=[1], b=[2])
        earlier = pair.metrics()
        loaded.run(["sum"], {"a": [1], "b": [2]})
        for inputs in [{"a": [1]}, {"a": [1], "c": [2]}, {"a": [1, 2], "b": [1, 2, 3]}]:
            with pytest.raises(gateway.GatewayError):
                pair(**inputs)
        readings = [pair.metrics(), pair.metrics().since(earlier), scalar.metrics()]
    assert [(each.calls, each.errors) for each in readings] == [(6, 3), (4, 3), (0, 0)]
    assert readings[1].errors_by_code == {gateway.StatusCode.INVALID_ARGUMENT: 3}
    assert (readings[2].quantile(0.5), readings[2].total_seconds) == (0, 0)


def test_the_time_of_a_call_lies_within_what_its_caller_saw():
    with gateway.load(model("basic/loop")) as loaded:
        start = time.monotonic()
        loaded(n=1000)
        outside = time.monotonic() - start
        metrics = loaded.signatures["serving_default"].metrics()
    assert 0 < metrics.total_seconds <= outside
    assert 1 <= metrics.quantile(1) / metrics.total_seconds <= 1.125
    with pytest.raises(gateway.GatewayError, match=r"such as 0\.99"):
        metrics.quantile(99)
