"""Finds the state that calls have written, and that a saved copy of the model would lack."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from gateway._errors import GatewayError, StatusCode
from gateway._graph import effects
from gateway._graph.graph import Graph, callee, data_inputs, node_name, results_of, shared_name
from gateway._graph.saved_model import SavedModel
from gateway._load.plan import Plan
from gateway._load.repairs.resource_names import ANONYMOUS_NAME
from gateway._tf import dtypes
from gateway._tf.protos import Message
from gateway._tf.runtime import runtime

_PASSING = re.compile(r"(Ref)?(Identity|Enter|Exit|Merge|NextIteration|Switch)|IdentityN|While")
_NOT_STATE = re.compile(r"Anonymous.*|HashTable(V2)?|TemporaryVariable|Inplace.*")
_ALIGNED = re.compile(r"(Stateful)?PartitionedCall|(Stateless)?(If|Case|While)|BatchFunction")


class _State(NamedTuple):
    """Stands for a variable, a table, a queue or the like."""

    identity: bytes
    """Nodes with the same one share their state."""
    name: str


def _identity(node: Message) -> bytes:
    return shared_name(node) or str(node.name).encode()


def _state_of(node: Message) -> Iterator[_State]:
    if not _NOT_STATE.fullmatch(node.op) and shared_name(node) != ANONYMOUS_NAME:
        yield _State(_identity(node), node.name)


def _handle_inputs(node: Message) -> list[str]:
    pairs = zip(runtime().definition(node.op).input_arg, data_inputs(node), strict=False)
    return [tensor for argument, tensor in pairs if effects.is_handle(argument)]


def _gives_handle(node: Message) -> bool:
    if callee(node):
        return dtypes.RESOURCE_CODE in node.attr["Tout"].list.type
    return any(map(effects.is_handle, runtime().definition(node.op).output_arg))


def _behind(tensors: Iterable[str], nodes: Mapping[str, Message]) -> Iterator[_State | str]:
    """Follows handles back to the state that they stand for, or to a function's argument."""
    pending, seen = list(tensors), set()
    while pending:
        if (tensor := pending.pop()) in seen:
            continue
        seen.add(tensor)
        if (node := nodes.get(node_name(tensor))) is None:
            yield node_name(tensor)
        elif _PASSING.fullmatch(node.op):
            slot = int(tensor.rpartition(":")[2]) if ":" in tensor else 0
            given = data_inputs(node)
            is_listed = node.op in ("IdentityN", "While")
            pending += given if node.op.endswith("Merge") else [given[slot * is_listed]]
        elif _gives_handle(node):
            if passed := data_inputs(node) if callee(node) else _handle_inputs(node):
                pending += passed
            else:
                yield from _state_of(node)


class _Writes:
    """Finds what the nodes of one graph write."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._in_functions: dict[str, set[_State | str]] = {}

    def _in(self, name: str) -> set[_State | str]:
        if name not in self._in_functions:
            found = self._in_functions[name] = set()
            body = {node.name: node for node in results_of(self._graph.functions[name])}
            for node in body.values():
                found.update(self._by(node, body))
        return self._in_functions[name]

    def _by(self, node: Message, nodes: Mapping[str, Message]) -> Iterator[_State | str]:
        if effects.of_op(node.op) is effects.Effect.WRITE:
            # An op that takes no handle, as a staging area does, keeps its state itself.
            handles = _handle_inputs(node)
            yield from _behind(handles, nodes) if handles else _state_of(node)
        for name in self._graph.functions_of(node):
            written, given = self._in(name), data_inputs(node)
            arguments = [each.name for each in self._graph.functions[name].signature.input_arg]
            if node.op == name or _ALIGNED.fullmatch(node.op):
                pairs = zip(arguments[::-1], given[::-1], strict=False)
                given = [tensor for argument, tensor in pairs if argument in written]
            if not written.isdisjoint(arguments):
                yield from _behind(given, nodes)
            yield from (each for each in written if isinstance(each, _State))

    def by(self, top_level: Iterable[Message]) -> set[_State]:
        found = (each for node in top_level for each in self._by(node, self._graph.nodes))
        return {each for each in found if isinstance(each, _State)}


def refuse(model: SavedModel, plan: Plan, writers: Iterable[str]) -> None:
    """Raises if the copy would lack what those top-level nodes have written."""
    graph, writes, saver = model.graph, _Writes(model.graph), model.meta.saver_def
    if not (written := writes.by(graph.nodes[name] for name in writers)):
        return
    restore = node_name(saver.restore_op_name)
    later = (target for action in plan.actions for target in action.targets if target != restore)
    reset = {each.identity for each in writes.by(graph.ancestors([*model.init_ops, *later]))}
    kept = set(map(_identity, graph.ancestors([saver.save_tensor_name]))) - reset
    if lost := sorted({each.name for each in written if each.identity not in kept}):
        raise GatewayError(
            f"{model.title} is not saved, since the copy would lose what calls have written to "
            f"{', '.join(lost)}. Each load starts that state afresh. To keep it, export it as "
            "global or tracked variables and tables that no initialiser writes, each with a name "
            "of its own. To save the rest, give partial=True in Python, or call savePartial in "
            "Java.",
            StatusCode.FAILED_PRECONDITION,
        )
