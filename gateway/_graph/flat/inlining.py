"""Inlines the function calls of one signature.

A node is named by the calls that lead to it, as in "call/inner_call/MatMul". Stored settings name
tensors so, and that rule must therefore never change.
"""

import graphlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from gateway._errors import GatewayError, StatusCode
from gateway._graph.flat.nodes import Flat, Node, Tensor, outputs_of
from gateway._graph.flat.variables import READS
from gateway._graph.graph import Graph, callee, data_inputs, node_name, shared_name
from gateway._graph.specs import SignaturePlan
from gateway._tf import dtypes
from gateway._tf.protos import Message
from gateway._tf.runtime import runtime

MAX_NODES = 200_000
_MAX_DEPTH = 64
_SWITCHES = ("Switch", "RefSwitch")
# A function with one of these is compiled, or replaced by another, as a whole.
_WHOLE = ("_XlaMustCompile", "_noinline", "api_implements")


def _cannot(why: str) -> GatewayError:
    return GatewayError(why, StatusCode.UNIMPLEMENTED)


@dataclass
class _Scope:
    """Stands for the top level, or for one call of a function."""

    prefix: str
    body: Mapping[str, Message]
    has_switch: bool
    """A Switch may skip a call, but would not skip all of its nodes, so none is inlined."""
    function: Message = None
    arguments: Mapping[str, tuple["_Scope", str]] = field(default_factory=dict)
    controls: tuple[tuple["_Scope", str], ...] = ()
    """All its nodes wait for these, since the calls that lead to it do."""
    depth: int = 0
    calls: dict[str, "_Scope | None"] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)


def _is_whole(node_or_function: Message) -> bool:
    attributes = node_or_function.attr
    return any(key in attributes and (attributes[key].b or attributes[key].s) for key in _WHOLE)


def _control_inputs(scope: _Scope, node: Message) -> tuple[tuple[_Scope, str], ...]:
    return (*scope.controls, *((scope, name[1:]) for name in node.input if name[0] == "^"))


def _has_own_state(node: Message) -> bool:
    """Says whether a copy of the node would have a state of its own, apart from the model's."""
    if any(key in node.attr and node.attr[key].i for key in ("seed", "seed2")):
        return True
    return runtime().definition(node.op).is_stateful and not (
        data_inputs(node) or shared_name(node)
    )


class _Inliner:
    """Visits the nodes that one signature needs, each once for every call that runs it."""

    def __init__(self, graph: Graph, signature: SignaturePlan) -> None:
        self._functions = graph.functions
        feeds = [tensor for port in signature.inputs for tensor in port.tensors]
        fetches = [tensor for port in signature.outputs for tensor in port.tensors]
        self._fed = set(map(node_name, feeds))
        has_switch = any(node.op in _SWITCHES for node in graph.ancestors(fetches, feeds))
        self._top = _Scope("", graph.nodes, has_switch)
        self._taken = set(graph.nodes)
        self._pending: list[tuple[_Scope, str]] = []
        self._entered: list[_Scope] = []
        self.fetches = tuple(self._tensor(self._top, tensor) for tensor in fetches)
        self.nodes: dict[str, Node] = {}
        self.effects: list[str] = []
        while self._pending or self._entered:
            if self._pending:
                self._visit(*self._pending.pop())
            else:
                self.effects += self._effects_of(self._entered.pop())

    def _call(self, scope: _Scope, name: str) -> _Scope | None:
        """Returns the scope of the node's function, if the node is a call to be inlined."""
        if name in scope.calls:
            return scope.calls[name]
        node, inner = scope.body[name], None
        function = self._functions.get(callee(node) or "")
        is_fed = scope is self._top and name in self._fed
        is_plain = function and not (_is_whole(node) or _is_whole(function) or is_fed)
        if function and is_plain and not scope.has_switch and scope.depth < _MAX_DEPTH:
            given = zip(function.signature.input_arg, data_inputs(node), strict=True)
            inner = _Scope(
                prefix=f"{scope.prefix}{name}/",
                body={step.name: step for step in function.node_def},
                has_switch=any(step.op in _SWITCHES for step in function.node_def),
                function=function,
                arguments={argument.name: (scope, tensor) for argument, tensor in given},
                controls=_control_inputs(scope, node),
                depth=scope.depth + 1,
            )
            self._entered.append(inner)
        scope.calls[name] = inner
        return inner

    def _name(self, scope: _Scope, name: str) -> str:
        if name not in scope.names:
            full = scope.prefix + name
            while scope.prefix and full in self._taken:
                full += "_"
            self._taken.add(full)
            scope.names[name] = full
            self._pending.append((scope, name))
        return scope.names[name]

    def _tensor(self, scope: _Scope, written: str) -> Tensor:
        while True:
            name, _, label = written.partition(":")
            if name in scope.arguments:
                scope, written = scope.arguments[name]
                continue
            if scope is self._top:
                slot = int(label or 0)
            else:
                outputs = outputs_of(scope.body[name], self._functions)
                slot = [output.label for output in outputs].index(label)
            if (inner := self._call(scope, name)) is None:
                return Tensor(self._name(scope, name), slot)
            result = inner.function.signature.output_arg[slot].name
            scope, written = inner, inner.function.ret[result]

    def _effects_of(self, scope: _Scope) -> Iterator[str]:
        return self._controls((scope, n) for n in sorted(scope.function.control_ret.values()))

    def _controls(self, written: Iterable[tuple[_Scope, str]]) -> Iterator[str]:
        """Yields the nodes that these control inputs stand for, once calls are inlined."""
        pending, seen = list(written), set()
        while pending:
            scope, name = pending.pop()
            if (id(scope), name) in seen:
                continue
            seen.add((id(scope), name))
            if name in scope.arguments:
                yield self._tensor(scope, name).node
            elif inner := self._call(scope, name):
                pending += ((inner, n) for n in sorted(inner.function.control_ret.values()))
                pending += inner.controls
            else:
                yield self._name(scope, name)

    def _visit(self, scope: _Scope, name: str) -> None:
        definition = scope.body[name]
        node = Node(scope.names[name], definition, outputs_of(definition, self._functions))
        if scope is self._top and (name in self._fed or not definition.input):
            is_constant = node.op == "Const" and name not in self._fed
            node = replace(node, is_shared=True, is_constant=is_constant)
        elif _has_own_state(definition):
            raise _cannot(f"its op {node.op} has a state of its own")
        else:
            inputs = tuple(self._tensor(scope, tensor) for tensor in data_inputs(definition))
            controls = tuple(self._controls(_control_inputs(scope, definition)))
            node = replace(node, inputs=inputs, controls=controls)
        self.nodes[node.name] = node
        if len(self.nodes) > MAX_NODES:
            raise _cannot(f"it runs over {MAX_NODES:,} nodes")


def _is_constant(node: Node, nodes: Mapping[str, Node], fixed: Collection[str]) -> bool:
    if len(node.inputs) != 1 or node.inputs[0].node not in fixed:
        return node.op == "Const"
    is_number = dtypes.of(node.outputs[0].dtype).array_code != "" if node.outputs else False
    return is_number and node.op == READS[nodes[node.inputs[0].node].op]


def _simplified(inlined: _Inliner, order: Iterable[str], fixed: Collection[str]) -> Flat:
    """Marks the constants. Nothing need wait for one, or for a NoOp, but for what they wait for."""
    nodes: dict[str, Node] = {}
    passed_on: dict[str, tuple[str, ...]] = {}

    def waits(names: Iterable[str]) -> list[str]:
        return [kept for name in names for kept in passed_on.get(name, (name,))]

    effects = list(inlined.effects)
    for node in map(inlined.nodes.__getitem__, order):
        if node.is_shared:
            nodes[node.name], passed_on[node.name] = node, ()
            continue
        inherited = [tensor.node for tensor in node.inputs if tensor.node in passed_on]
        controls = tuple(dict.fromkeys(waits([*node.controls, *inherited])))
        if node.op in _SWITCHES or any(nodes[name].is_gated for name in node.parents):
            nodes[node.name] = replace(node, controls=controls, is_gated=True)
        elif (is_constant := _is_constant(node, nodes, fixed)) or node.op == "NoOp":
            nodes[node.name] = replace(node, controls=(), is_constant=is_constant)
            passed_on[node.name] = controls
            effects += controls
        else:
            nodes[node.name] = replace(node, controls=controls)
    return Flat(nodes, inlined.fetches, tuple(dict.fromkeys(waits(effects))))


def flatten(graph: Graph, signature: SignaturePlan, fixed: Collection[str]) -> Flat:
    """Raises GatewayError, whose message is a clause, if the signature cannot be copied.

    `fixed` names the variables that count as constants.
    """
    if signature.targets:
        raise _cannot("it runs nodes for their effect alone")
    if signature.reaches_out:
        raise _cannot("it prints or writes a file, which a check at each load would do too")
    inlined = _Inliner(graph, signature)
    parents = {name: node.parents for name, node in inlined.nodes.items()}
    try:
        order = list(graphlib.TopologicalSorter(parents).static_order())
    except graphlib.CycleError:
        raise _cannot("it has a loop of TensorFlow 1") from None
    return _simplified(inlined, order, fixed)
