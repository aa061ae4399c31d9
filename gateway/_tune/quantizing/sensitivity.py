"""Measures how much each layer, alone at a reduced precision, changes a partition's outputs.

The error at a layer's own output says little about that. So one model gets both forms of each
layer, with an input that switches between them, and is compiled only once.
"""

import math
import time
from collections.abc import Collection, ItemsView
from typing import Any

import numpy as np

from gateway._api.values import Array
from gateway._tune.quantizing.libraries import Model, openvino, opset
from gateway._tune.quantizing.network import Feed, Network

_MOST_CALLS, _SECONDS = 8, 30


def _entrance(layer: Any, originals: Collection[str]) -> Any:
    """Finds the port at which a layer's operand enters the ops that were put before the layer."""
    port = layer.input(0)
    while (source := port.get_source_output().get_node()).get_friendly_name() not in originals:
        port = source.input(0)
    return port


def _switched(plain: Model, reduced: Model, layers: list[str]) -> Model:
    ops, others = ({x.get_friendly_name(): x for x in each.get_ops()} for each in (plain, reduced))
    entrances = [_entrance(others[name], ops) for name in layers]
    switches = opset.parameter([len(layers)], bool, name="switches")
    for place, name in enumerate(layers):
        entrances[place].replace_source_output(ops[name].input_value(0))
        users = ops[name].output(0).get_target_inputs()
        either = opset.select(
            opset.gather(switches, place, 0), opset.convert(others[name], "f32"), ops[name]
        )
        for user in users:
            user.replace_source_output(either.output(0))
    return openvino.Model(plain.get_results(), [*plain.get_parameters(), switches])


def _error(got: Array, want: Array) -> float:
    """Returns the squared error, as a share of the squared values."""
    return float(
        np.square(got - want, dtype=float).sum() / (np.square(want, dtype=float).sum() or 1)
    )


class Meter:
    """Adds up each layer's errors, over the inputs that `reduced` is worst on.

    `reduced` has all the `layers` at its precision. They are in the order of the graph.
    """

    def __init__(self, network: Network, reduced: Model, layers: list[str], group: int) -> None:
        switched = _switched(network.model.clone(), reduced.clone(), layers)
        self._compiled, self._totals = network.compiled(switched, group), dict.fromkeys(layers, 0.0)
        # A layer may harm only a few rows, and those decide a gate.
        every = np.ones((1, len(layers)), bool)
        worst = sorted(network.feeds, key=lambda feed: self._errors(feed, every), reverse=True)
        end = time.monotonic() + _SECONDS
        for feed in worst[:_MOST_CALLS]:
            self.add(feed)
            if time.monotonic() > end:
                break

    def _errors(self, feed: Feed, settings: Array) -> list[float]:
        rows = (*settings, np.zeros(len(self._totals), bool))
        *each, wanted = (self._compiled({**feed, "switches": row}).to_tuple() for row in rows)
        return [sum(map(_error, outputs, wanted)) for outputs in each]

    def add(self, feed: Feed) -> None:
        found = self._errors(feed, np.eye(len(self._totals), dtype=bool))
        for name, error in zip(self._totals, found, strict=True):
            self._totals[name] += math.inf if math.isnan(error) else error

    def errors(self) -> ItemsView[str, float]:
        return self._totals.items()
