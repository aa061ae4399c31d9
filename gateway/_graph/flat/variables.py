"""Finds the variables that no signature writes, whose values may therefore be copied."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from gateway._graph.graph import Graph, callee, data_inputs, node_name, shared_name
from gateway._tf.protos import Message

READS = {"VarHandleOp": "ReadVariableOp", "VariableV2": "Identity"}
"""This maps each kind of variable to the op that gives its value."""

LOOPS = ("StatelessWhile", "While")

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

    def _written_in(
        self, function: Message, given: Sequence[str | None], is_loop: bool = False
    ) -> set[str]:
        """`given` has the variable of each argument. A loop's body must hand each on in place."""
        key = (function.signature.name, is_loop, *given)
        if key not in self._in_calls:
            found = self._in_calls[key] = set()
            arguments = [argument.name for argument in function.signature.input_arg]
            inner = {name: v for name, v in zip(arguments, given, strict=False) if v}
            results = [function.ret[result.name] for result in function.signature.output_arg]
            for name, result in itertools.zip_longest(arguments if is_loop else (), results):
                found.update(inner[x] for x in (name, result) if x in inner and name != result)
            for step in function.node_def:
                found |= self._written_by(step, inner, function.node_def, results)
        return self._in_calls[key]

    def _written_by(
        self,
        node: Message,
        scope: Mapping[str, str],
        peers: Iterable[Message],
        results: Iterable[str] = (),
    ) -> set[str]:
        """`scope` maps names to variables. One that enters a branch counts as written.

        So does one that `peers`, the nodes beside this one, or their `results` take from a loop.
        """
        given = [scope.get(node_name(tensor)) for tensor in data_inputs(node)]
        functions = self._graph.functions
        if not any(given):
            return set()
        if function := functions.get(callee(node) or ""):
            return self._written_in(function, given)
        if node.op not in LOOPS:
            return {v for v in given if v and node.op not in _HARMLESS[self._graph.nodes[v].op]}
        used = (*results, *(tensor for peer in peers for tensor in data_inputs(peer)))
        slots = {
            int(x.rpartition(":")[2]) if ":" in x else 0 for x in used if node_name(x) == node.name
        }
        test, body = (functions[node.attr[each].func.name] for each in ("cond", "body"))
        handed_on = {v for slot, v in enumerate(given) if v and slot in slots}
        return handed_on | self._written_in(test, given) | self._written_in(body, given, True)

    def _written_at_top(self, node: Message) -> set[str]:
        return self._written_by(node, self._names, self._graph.nodes.values())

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
            left_out |= self._written_at_top(node)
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
        return [name for name, node in nodes if self._written_at_top(node) & variables]
