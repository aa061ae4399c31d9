"""Drops the writes that Python drops.

A function that was made from a TensorFlow 1 graph does not list its writes as control outputs.
Python inlines it, and so skips a write on which no used result depends. A session by default sees
that it would lose the write, and runs the whole function instead.
"""

from gateway._graph import effects
from gateway._graph.graph import ancestors_in
from gateway._load.repairs.draft import Draft
from gateway._tf.protos import Message


def _has_undeclared(function: Message, writing: set[str]) -> bool:
    body = {node.name: node for node in function.node_def}
    writes = {name for name, node in body.items() if node.op in writing}
    if writes.issubset(declared := function.control_ret.values()):
        return False
    return not writes.issubset(node.name for node in ancestors_in(body, declared))


def repair(draft: Draft) -> None:
    graph = draft.model.graph
    writing = set(filter(effects.always_writes, graph.function_ops))
    if writing and draft.model.has_objects:
        found = {name for name, each in graph.functions.items() if _has_undeclared(each, writing)}
        called = draft.called_functions if found else []
        draft.inlines_functions = any(each.signature.name in found for each in called)
