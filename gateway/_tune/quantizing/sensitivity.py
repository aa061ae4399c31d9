"""Measures how much each layer, alone at a reduced precision, changes a partition's outputs.

The error at a layer's own output says little about that. So one model gets both forms of each
layer, with an input that switches between them, and is compiled only once.
"""

import time
from collections.abc import Collection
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


def of_layers(network: Network, reduced: Model, layers: list[str], group: int) -> dict[str, float]:
    """`reduced` has all the `layers` at its precision. They are in the order of the graph."""
    compiled = network.compiled(_switched(network.model.clone(), reduced.clone(), layers), group)

    def errors(feed: Feed, settings: Array) -> list[float]:
        rows = (*settings, np.zeros(len(layers), bool))
        *each, wanted = (compiled({**feed, "switches": row}).to_tuple() for row in rows)
        return [sum(map(_error, outputs, wanted)) for outputs in each]

    # A layer may harm only a few rows, and those decide a gate.
    every = np.ones((1, len(layers)), bool)
    worst = sorted(network.feeds, key=lambda feed: errors(feed, every), reverse=True)
    total, end = np.zeros(len(layers)), time.monotonic() + _SECONDS
    for feed in worst[:_MOST_CALLS]:
        total += errors(feed, np.eye(len(layers), dtype=bool))
        if time.monotonic() > end:
            break
    return dict(zip(layers, np.nan_to_num(total, nan=np.inf).tolist(), strict=True))
