"""Walks a GraphDef and its function library."""

import functools
from collections.abc import Collection, Iterable, Mapping

from gateway._tf.protos import Message

_CALLS = frozenset({"PartitionedCall", "StatefulPartitionedCall"})


def node_name(tensor: str) -> str:
    """Returns the node of "^node", "node:1" or, inside a function, "node:output:0"."""
    return tensor.lstrip("^").partition(":")[0]


def data_inputs(node: Message) -> list[str]:
    return [tensor for tensor in node.input if not tensor.startswith("^")]


def shared_name(node: Message) -> bytes:
    """Returns the name under which a node finds its resource. Reading `attr` would add the key."""
    return bytes(node.attr["shared_name"].s) if "shared_name" in node.attr else b""


def callee(node: Message) -> str | None:
    """Returns the function that a plain call node runs."""
    return str(node.attr["f"].func.name) if node.op in _CALLS and "f" in node.attr else None


def ancestors_in(
    nodes: Mapping[str, Message], roots: Iterable[str], fed: Collection[str] = ()
) -> list[Message]:
    seen = set(fed)
    found = []
    pending = list(roots)
    while pending:
        name = node_name(pending.pop())
        if name not in seen and name in nodes:
            seen.add(name)
            found.append(nodes[name])
            pending.extend(nodes[name].input)
    return found


def results_of(function: Message) -> list[Message]:
    """Returns the nodes that a function's results and control outputs need."""
    body = {node.name: node for node in function.node_def}
    return ancestors_in(body, [*function.ret.values(), *function.control_ret.values()])


class Graph:
    """Indexes a GraphDef's nodes and functions by name. It does not copy them."""

    def __init__(self, graph_def: Message) -> None:
        self.producer: int = graph_def.versions.producer
        self.nodes: dict[str, Message] = {node.name: node for node in graph_def.node}
        self.functions: dict[str, Message] = {
            function.signature.name: function for function in graph_def.library.function
        }

    @functools.cached_property
    def function_ops(self) -> frozenset[str]:
        return frozenset(node.op for each in self.functions.values() for node in each.node_def)

    @functools.cached_property
    def ops(self) -> frozenset[str]:
        """Lists every op anywhere in it, since one unknown op fails the whole load."""
        used = self.function_ops.union(node.op for node in self.nodes.values())
        return frozenset(used - self.functions.keys())

    @functools.cached_property
    def calls(self) -> dict[str, Message]:
        """Maps each function that the top level calls to the first node that does so."""
        return {name: node for node in reversed(self.nodes.values()) if (name := callee(node))}

    def ancestors(self, roots: Iterable[str], fed: Iterable[str] = ()) -> list[Message]:
        """Returns the top-level nodes that `roots` need, short of the tensors in `fed`."""
        return ancestors_in(self.nodes, roots, {node_name(tensor) for tensor in fed})

    def descendants(self, names: Iterable[str]) -> set[str]:
        """Returns the top-level nodes that need these nodes, with those themselves."""
        children: dict[str, list[str]] = {}
        for name, node in self.nodes.items():
            for tensor in node.input:
                children.setdefault(node_name(tensor), []).append(name)
        found, pending = set[str](), list(names)
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += children.get(name, ())
        return found

    def all_under(self, roots: Iterable[str], fed: Iterable[str] = ()) -> list[Message]:
        """Returns the nodes that `roots` need, in the functions that they call too."""
        top = self.ancestors(roots, fed)
        functions = (self.functions[name] for name in sorted(self.functions_under(top)))
        return [*top, *(node for function in functions for node in results_of(function))]

    def functions_under(self, nodes: Iterable[Message]) -> set[str]:
        """Returns the functions that these nodes refer to, directly or through others."""
        found: set[str] = set()
        pending = list(nodes)
        while pending:
            for name in set(self.functions_of(pending.pop())) - found:
                found.add(name)
                pending += self.functions[name].node_def
        return found

    def functions_of(self, node: Message) -> list[str]:
        if node.op == "Const":  # most nodes, and their attributes are the largest
            return []
        names = [node.op]
        for key in node.attr:
            if not key.startswith("_"):
                value = node.attr[key]
                names += [value.func.name, *(item.name for item in value.list.func)]
        return [name for name in names if name in self.functions]
