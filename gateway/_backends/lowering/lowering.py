"""Inlines the functions that Keras keeps whole, and joins the parts of dilated convolutions."""

import contextlib
import copy
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from gateway._backends.loops import scans
from gateway._backends.lowering import dilations
from gateway._backends.lowering.integers import Integers
from gateway._graph.flat.building import Builder, UnknownError
from gateway._graph.flat.nodes import Flat, Node, Tensor
from gateway._graph.graph import callee
from gateway._tf.protos import Message

# Keras has XLA compile a grouped convolution, which TensorFlow's own kernel computes alike.
_CONVOLUTION = {"Conv2D", "ExpandDims", "Squeeze"}


def _unfused(node: Node) -> Node:
    """Keeps TensorFlow from fusing a bias into a convolution, which fails if it has groups."""
    definition = copy.deepcopy(node.definition)
    definition.attr["_grappler_do_not_remove"].b = True
    return replace(node, definition=definition)


class _Lowerer(Builder):
    """Follows the small integers of the nodes that it takes."""

    def __init__(
        self, functions: Mapping[str, Message], fixed: Collection[str], ops: Collection[str]
    ) -> None:
        super().__init__()
        self._functions, self._fixed = functions, fixed
        self._in_recurrent_layers = {*ops, *scans.OPS}
        self._integers = Integers(self.flat)

    def add(self, node: Node) -> list[Tensor]:
        return super().add(_unfused(node) if node.op == "Conv2D" else node)

    def _lowered(self, node: Node) -> list[Tensor] | None:
        # An IdentityN marks a custom gradient.
        is_list = node.op == "Identity" and scans.is_list(node.outputs[0].dtype)
        if (node.op == "IdentityN" or is_list) and not node.controls:
            return list(node.inputs)
        if node.op == "BatchToSpaceND":
            return [dilations.lower(self, self._integers, node)]
        if not (function := self._functions.get(callee(node.definition) or "")):
            return None
        # Keras 2 offers TensorFlow another function for a recurrent layer, to use on a GPU.
        device = function.attr.get("api_preferred_device")
        is_recurrent = device and device.s == b"CPU" and not function.signature.is_stateful
        ops = self._in_recurrent_layers if is_recurrent else _CONVOLUTION
        return self.inline(function, node.name, node.inputs, ops, self._fixed)

    def visit(self, node: Node) -> list[Tensor]:
        """Takes one of the model's nodes, and returns the tensors that stand for its outputs."""
        own = super().add(node)
        self._integers.visit(node)
        if not (node.is_shared or node.is_gated):
            with contextlib.suppress(UnknownError):
                return self._lowered(node) or own
        return own


def lower(
    flat: Flat, functions: Mapping[str, Message], fixed: Collection[str], ops: Collection[str]
) -> Flat:
    """`fixed` names the variables that count as constants. `ops` are those of a backend."""
    lowerer = _Lowerer(functions, fixed, ops)
    results: dict[str, list[Tensor]] = {}
    passed_on: dict[str, tuple[str, ...]] = {}

    def tensors(given: Iterable[Tensor]) -> tuple[Tensor, ...]:
        return tuple(results[each.node][each.slot] for each in given)

    def waits(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(kept for x in names for kept in passed_on.get(x, (x,))))

    for name, node in flat.nodes.items():
        controls = waits(node.controls)
        results[name] = lowerer.visit(replace(node, inputs=tensors(node.inputs), controls=controls))
        if any(tensor.node != name for tensor in results[name]):
            passed_on[name] = controls
    effects = waits([*flat.effects, *passed_on])
    whole = Flat(lowerer.nodes, tensors(flat.fetches), effects)
    needed = whole.needed()
    return replace(whole, nodes={k: node for k, node in whole.nodes.items() if k in needed})
