"""Unrolls loops of a fixed length, and inlines the functions that Keras keeps whole."""

import contextlib
import graphlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from gateway._backends.lowering import dilations, lists
from gateway._backends.lowering.builder import Builder
from gateway._backends.lowering.integers import UnknownError
from gateway._graph.flat.nodes import Flat, Node, Tensor, outputs_of
from gateway._graph.flat.variables import LOOPS
from gateway._graph.graph import callee, data_inputs, node_name
from gateway._tf.protos import Message

MOST_STEPS = 512
"""A signature's loops are unrolled for so many steps in all. Each step makes a load slower."""

_PLAIN = {"Const", "Identity", "IdentityN", "NoOp", "ReadVariableOp"}
# Keras has XLA compile a grouped convolution, which TensorFlow's own kernel computes alike.
_CONVOLUTION = {*_PLAIN, "Conv2D", "ExpandDims", "Squeeze"}


class _Lowerer:
    """Takes each node after those that it needs."""

    def __init__(
        self, functions: Mapping[str, Message], fixed: Collection[str], ops: Collection[str]
    ) -> None:
        self._functions, self._fixed = functions, fixed
        self._in_loops = {*ops, *_PLAIN, *lists.OPS}
        self.builder = Builder()
        self._lists = lists.Lists(self.builder)
        self._made: dict[object, list[Tensor]] = {}
        self._steps_left = MOST_STEPS

    def _inlined(
        self, function: Message, prefix: str, arguments: Sequence[Tensor], ops: Collection[str]
    ) -> list[Tensor]:
        """Returns its results. What does not change from step to step is computed once."""
        body, signature = {each.name: each for each in function.node_def}, function.signature
        if any(each.op not in ops for each in body.values()):
            raise UnknownError
        known = dict(zip((each.name for each in signature.input_arg), arguments, strict=True))
        parents = {name: map(node_name, data_inputs(each)) for name, each in body.items()}
        for name in filter(body.__contains__, graphlib.TopologicalSorter(parents).static_order()):
            definition = body[name]
            inputs = tuple(known[tensor] for tensor in data_inputs(definition))
            outputs = outputs_of(definition, self._functions)
            if (key := (signature.name, name, inputs)) not in self._made:
                if definition.op == "ReadVariableOp" and inputs[0].node not in self._fixed:
                    raise UnknownError
                is_constant = definition.op in ("Const", "ReadVariableOp")
                node = Node(f"{prefix}/{name}", definition, outputs, inputs, (), False, is_constant)
                self._made[key] = [*inputs] if node.op == "Identity" else self.visit(node)
                if node.op == "Conv2D":
                    self.builder.keep_unfused(Tensor(node.name))
            known |= zip((f"{name}:{x.label}" for x in outputs), self._made[key], strict=True)
        return [known[function.ret[each.name]] for each in signature.output_arg]

    def _unrolled(self, loop: Node) -> list[Tensor]:
        test, body = (self._functions[loop.attribute(each).func.name] for each in ("cond", "body"))
        state = list(loop.inputs)
        for step in range(min(self._steps_left, lists.MOST_ITEMS) + 1):
            (goes_on,) = self._inlined(test, f"{loop.name}/test_{step}", state, self._in_loops)
            if not int(self.builder.integers.of(goes_on)):
                self._steps_left -= step
                return state
            state = self._inlined(body, f"{loop.name}/step_{step}", state, self._in_loops)
        raise UnknownError

    def _lowered(self, node: Node) -> list[Tensor] | None:
        if node.op == "IdentityN" and not node.controls:  # it marks a custom gradient
            return list(node.inputs)
        if node.op == "BatchToSpaceND":
            return dilations.lower(self.builder, node)
        if node.op in lists.OPS:
            return self._lists.lower(node)
        if node.op in ("BiasAdd", "MatMul"):
            return self._lists.for_all_steps(node)
        if node.op in LOOPS:
            return self._unrolled(node)
        if not (function := self._functions.get(callee(node.definition) or "")):
            return None
        # Keras 2 offers TensorFlow another function for a recurrent layer, to use on a GPU.
        device = function.attr.get("api_preferred_device")
        is_recurrent = device and device.s == b"CPU" and not function.signature.is_stateful
        ops = {*self._in_loops, *LOOPS} if is_recurrent else _CONVOLUTION
        return self._inlined(function, node.name, node.inputs, ops)

    def visit(self, node: Node) -> list[Tensor]:
        """Returns the tensors that stand for its outputs."""
        own = self.builder.add(node)
        if not (node.is_shared or node.is_gated):
            with contextlib.suppress(UnknownError):
                return self._lowered(node) or own
        return own


def lower(
    flat: Flat, functions: Mapping[str, Message], fixed: Collection[str], ops: Collection[str]
) -> Flat:
    """`fixed` names the variables that count as constants. A loop may have only the given ops."""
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
    whole = Flat(lowerer.builder.nodes, tensors(flat.fetches), effects)
    needed = whole.needed()
    return replace(whole, nodes={k: node for k, node in whole.nodes.items() if k in needed})
