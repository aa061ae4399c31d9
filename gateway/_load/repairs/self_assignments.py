"""Drops the assignments that give a variable the value that it has.

Keras on JAX passes every non-trainable variable through the compiled function and assigns it back,
although inference changes none. A signature with such an op would count as writing state.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping

from gateway._graph import stablehlo
from gateway._graph.graph import data_inputs, node_name
from gateway._load.repairs.draft import Draft
from gateway._tf.protos import Message

_ASSIGN, _READ = "AssignVariableOp", "ReadVariableOp"


def _tracer(body: Mapping[str, Message]) -> Callable[[str], Message | None]:
    """Returns a function that finds the node which first gave a tensor's value."""
    through: dict[str, Mapping[int, int]] = {}

    def passed_through(node: Message) -> Mapping[int, int]:
        if node.op in ("Identity", "IdentityN"):
            return dict(enumerate(range(len(data_inputs(node)))))
        if node.op != "XlaCallModule":
            return {}
        counts = (len(node.attr[name].list.type) for name in ("Tin", "Tout"))
        return stablehlo.passed_through(node.attr["module"].s, *counts)

    def origin(tensor: str) -> Message | None:
        while node := body.get(node_name(tensor)):
            if node.name not in through:
                through[node.name] = passed_through(node)
            if (place := through[node.name].get(int(tensor.rpartition(":")[2]))) is None:
                return node
            tensor = node.input[place]
        return None

    return origin


def _needless(function: Message) -> list[Message]:
    """Lists the assignments to each variable that the function otherwise only reads."""
    origin = _tracer({node.name: node for node in function.node_def})
    users = defaultdict(list)
    for node in function.node_def:
        for tensor in data_inputs(node) if node.op != _READ else ():
            users[tensor].append(node)

    def is_needless(node: Message, handle: str) -> bool:
        read = origin(node.input[1]) if node.op == _ASSIGN else None
        return read is not None and (read.op, read.input[:1]) == (_READ, [handle])

    handles = (argument.name for argument in function.signature.input_arg)
    unchanged = (h for h in handles if all(is_needless(node, h) for node in users[h]))
    return [node for handle in unchanged for node in users[handle]]


def repair(draft: Draft) -> None:
    for function in draft.model.graph.functions.values():
        effects = " ".join(function.control_ret)
        for node in _needless(function) if _ASSIGN in effects and _READ in effects else ():
            node.op, node.input[:] = "NoOp", [each for each in node.input if each[0] == "^"]
            node.ClearField("attr")
            draft.is_edited = True
