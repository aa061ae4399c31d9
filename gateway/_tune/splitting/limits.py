"""Chooses the largest float that a partition accepts in each input.

A backend treats infinity in its own way, so no accepted input may overflow inside the partition.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from gateway._api.values import Array
from gateway._backends.openvino.ops import HEAVY
from gateway._graph.flat.nodes import Node, Tensor

LIMIT = 1e12
"""A partition accepts floats up to this, whose cubes still fit, unless a request has larger."""
_HEADROOM = 1000
_MOST = float(np.finfo(np.float32).max)


def largest(values: Sequence[Array]) -> float:
    return max(float(np.abs(v[np.isfinite(v)], dtype=float).max(initial=0)) for v in values)


def _largest_factor(nodes: Sequence[Node], constants: Mapping[str, Array], tensor: Tensor) -> float:
    """Finds the constant that scales a mask, such as DistilBERT's 1e30."""
    reached, factors = {tensor.node}, [np.ones(1)]
    for node in nodes:
        if node.op not in (*HEAVY, "Shape", "Softmax") and not reached.isdisjoint(node.parents):
            reached.add(node.name)
            factors += [constants[x] for x in node.parents if node.op == "Mul" and x in constants]
    return largest(factors)


def of(
    nodes: Sequence[Node], constants: Mapping[str, Array], tensor: Tensor, seen: Sequence[Array]
) -> float:
    """`seen` has the values that the input has had."""
    safe = _MOST / 4 / _largest_factor(nodes, constants, tensor)
    return max(min(max(LIMIT, _HEADROOM * largest(seen)), safe), largest(seen), 1.0)
