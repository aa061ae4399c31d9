"""Lets a TensorFlow 1 graph load although it keeps training nodes that cannot run here.

Python prunes the graph for each signature, and clears its devices. A session places every node of
the graph, and fails on one that has no kernel or that names a machine of the training cluster.
"""

import functools
import re

from gateway._graph import runnable
from gateway._graph.graph import data_inputs
from gateway._load.repairs.draft import Draft
from gateway._tf import dtypes
from gateway._tf.attributes import types_of
from gateway._tf.protos import Message
from gateway._tf.runtime import runtime

_ELSEWHERE = re.compile(r"/job:(?!localhost\b)|/(replica|task):(?!0\b)")


def _replace_by_failure(draft: Draft, node: Message) -> None:
    """Keeps the node's name and the types of its outputs, so the rest of the graph still fits."""
    op = runtime().definition(node.op)
    taken, given = (
        [dtype for argument in side for dtype in types_of(node, argument)]
        for side in (op.input_arg, op.output_arg)
    )
    # What follows must lie in the node's own loop and branch, so it waits for the node's inputs.
    inputs = list(node.input)
    ready = draft.add("IdentityN", *inputs, T=taken) if data_inputs(node) else None
    after = f"^{(ready or draft.add('NoOp', *inputs)).name}"
    said = f"{node.name} runs the op {node.op}, which has no kernel for this machine."
    text = draft.string(said.encode(), after)
    false = draft.add("Const", after, dtype=dtypes.BOOL.code)
    false.attr["value"].tensor.dtype = dtypes.BOOL.code
    failed = f"^{draft.add('Assert', false.name, text, T=[dtypes.STRING.code]).name}"
    outputs = [draft.add("ParseTensor", text, failed, out_type=dtype).name for dtype in given]
    node.ClearField("attr")
    node.op, node.input[:] = "IdentityN" if given else "NoOp", [*outputs, failed]
    if given:
        node.attr["T"].list.type.extend(given)


@functools.cache
def _constrained(op: str) -> frozenset[str]:
    return frozenset(each.name for kernel in runtime().kernels(op) for each in kernel.constraint)


def repair(draft: Draft) -> None:
    if draft.model.has_objects:
        return
    graph, placeable = draft.model.graph, dict[tuple[str, tuple[tuple[str, int], ...]], bool]()
    inner = (node for function in graph.functions.values() for node in function.node_def)
    for node in (*graph.nodes.values(), *inner):
        if node.device and _ELSEWHERE.search(node.device):
            node.device, draft.is_edited = "", True
    for node in list(graph.nodes.values()):
        if (op := node.op) == "Const" or op in graph.functions:
            continue
        attributes = node.attr
        types = tuple(
            (k, t) for k in _constrained(op) if k in attributes and (t := attributes[k].type)
        )
        if (op, types) not in placeable:
            placeable[op, types] = runnable.has_kernel(op, dict(types), runtime())
        if not placeable[op, types]:
            _replace_by_failure(draft, node)
