"""Suggests the inputs and outputs of a graph that has no signature."""

import re
from collections.abc import Sequence

from gateway._graph.flat.nodes import outputs_of
from gateway._graph.graph import Graph, node_name
from gateway._tf import dtypes
from gateway._tf.protos import Message
from gateway._tf.runtime import runtime

REQUIRED = ("Placeholder", "PlaceholderV2")
OPTIONAL = ("PlaceholderWithDefault",)

# What follows one of these belongs to saving, training or logging.
_HOUSEKEEPING = re.compile(
    r"Restore(Slice|V2)?|Save(Slices|V2)?|ShardedFilename|\w*Summary(V\d)?"
    r"|(Resource)?(Sparse)?Apply[A-Z]\w*"
)
_NO_RESULT = re.compile(
    r"Placeholder\w*|Assign\w*|Is\w*Initialized\w*|VarIsInitializedOp|LookupTableExport(V2)?"
    r"|(Ref)?(Switch|Enter|NextIteration)|LoopCond"
)
_BRANCH_MARKER = re.compile(r".*/(switch_[tf]|pred_id)(_\d+)?")
# A loop has an Exit for each of its variables, whether or not anyone wants that variable.
_UNLIKELY = re.compile(r"(Ref)?Exit")


def _is_housekeeping(node: Message, graph: Graph) -> bool:
    bodies = (graph.functions[name].node_def for name in graph.functions_under([node]))
    ops = {node.op, *(inner.op for body in bodies for inner in body)}
    return any(map(_HOUSEKEEPING.fullmatch, ops))


def _values(node: Message, graph: Graph) -> list[str]:
    """Lists the node's tensors that can be fetched. An op that is not registered may have one."""
    if node.op not in graph.functions and not runtime().has_op(node.op):
        return [f"{node.name}:0"]
    return [
        f"{node.name}:{slot}"
        for slot, output in enumerate(outputs_of(node, graph.functions))
        if dtypes.of(output.dtype) is not dtypes.OTHER
    ]


def outputs(graph: Graph) -> list[str]:
    """Lists the tensors of the nodes that nothing uses, without those that no caller would want."""
    nodes = graph.nodes.values()
    # A group that nothing waits for, such as an init op, does not use what it names.
    waited = {node_name(tensor) for node in nodes for tensor in node.input}
    used = {node_name(t) for n in nodes if n.op != "NoOp" or n.name in waited for t in n.input}
    used |= graph.descendants(node.name for node in nodes if _is_housekeeping(node, graph))
    last = [
        node
        for node in nodes
        if node.name not in used
        and not _NO_RESULT.fullmatch(node.op)
        and not _BRANCH_MARKER.fullmatch(node.name)
        and _values(node, graph)
    ]
    computed = graph.descendants(node.name for node in nodes if node.op in REQUIRED + OPTIONAL)
    last = [node for node in last if node.name in computed] or last
    last = [node for node in last if not _UNLIKELY.fullmatch(node.op)] or last
    return [tensor for node in last for tensor in _values(node, graph)]


def placeholders(
    graph: Graph, ops: Sequence[str], roots: Sequence[str], fed: Sequence[str] = ()
) -> list[str]:
    """Lists the placeholders of those kinds that `roots` need, and that a caller can feed."""
    needed = {node.name for node in graph.ancestors(roots, fed)}
    found = (node for name, node in graph.nodes.items() if name in needed and node.op in ops)
    return [tensor for node in found for tensor in _values(node, graph)]


def inputs(graph: Graph, roots: Sequence[str]) -> list[str]:
    """Leaves out placeholders with a default, unless there are no others.

    In a signature, TensorFlow's Python and TensorFlow Serving would require them.
    """
    return placeholders(graph, REQUIRED, roots) or placeholders(graph, OPTIONAL, roots)
