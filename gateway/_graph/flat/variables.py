"""Finds the variables that no signature writes, whose values may therefore be copied."""

from collections import Counter
from collections.abc import Iterable, Mapping

from gateway._graph.graph import Graph, callee, data_inputs, node_name, shared_name
from gateway._tf.protos import Message

READS = {"VarHandleOp": "ReadVariableOp", "VariableV2": "Identity"}
"""This maps each kind of variable to the op that gives its value."""

_HARMLESS = {
    "VarHandleOp": {
        *("ReadVariableOp", "ResourceGather", "ResourceGatherNd"),
        *("DisableCopyOnRead", "VarIsInitializedOp", "VariableShape"),
    },
    "VariableV2": {"Identity", "IsVariableInitialized", "SaveV2"},
}


class Variables:
    """Answers for the top-level variables of one graph."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._names = {name: name for name, node in graph.nodes.items() if node.op in READS}
        self._in_calls: dict[tuple[object, ...], set[str]] = {}

    def _written_by(self, node: Message, scope: Mapping[str, str]) -> set[str]:
        """`scope` maps names to variables. One that enters a branch or a loop counts as written."""
        given = [scope.get(node_name(tensor)) for tensor in data_inputs(node)]
        function = self._graph.functions.get(callee(node) or "")
        if function is None or not any(given):
            return {v for v in given if v and node.op not in _HARMLESS[self._graph.nodes[v].op]}
        key = (function.signature.name, *given)
        if key not in self._in_calls:
            found = self._in_calls[key] = set()
            pairs = zip(function.signature.input_arg, given, strict=False)
            inner = {argument.name: variable for argument, variable in pairs if variable}
            found.update(inner[name] for name in function.ret.values() if name in inner)
            for step in function.node_def:
                found |= self._written_by(step, inner)
        return self._in_calls[key]

    def _with_other_handles(self) -> set[str]:
        """Two handles with one shared name are one variable, which either could write."""
        nodes = self._graph.nodes
        inner = (node for each in self._graph.functions.values() for node in each.node_def)
        counts = Counter(shared_name(n) for n in (*nodes.values(), *inner) if n.op in READS)
        return {v for v in self._names if (label := shared_name(nodes[v])) and counts[label] > 1}

    def fixed(self, roots: Iterable[str]) -> dict[str, str]:
        """Maps each variable that running `roots` leaves alone to a node that gives its value."""
        left_out = self._with_other_handles()
        for node in self._graph.ancestors(roots):
            left_out |= self._written_by(node, self._names)
        return {
            variable: node.name
            for node in self._graph.nodes.values()
            if len(node.input) == 1
            and (variable := node.input[0].removesuffix(":0")) in self._names
            and variable not in left_out
            and node.op == READS[self._graph.nodes[variable].op]
        }

    def writers(self, variables: set[str]) -> list[str]:
        """Lists the top-level nodes which, if they are run, may change one of these variables."""
        nodes = self._graph.nodes.items()
        return [name for name, node in nodes if self._written_by(node, self._names) & variables]
