"""Puts the nodes of a graph or of a function in the order in which they can be visited."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from gateway._graph.graph import node_name
from gateway._tf import attributes
from gateway._tf.protos import Message
from gateway._tf.runtime import runtime

MERGES = ("Merge", "RefMerge")

Source = tuple[str, int]
"""This names one output of a node, or an argument."""


class Node(NamedTuple):
    """Holds what a visit needs of one node."""

    name: str
    definition: Message
    inputs: list[Source]
    controls: list[str]
    outputs: int
    back: Source | None = None
    """The Merge of a TensorFlow 1 loop takes this in later rounds. It is not among the inputs."""
    frame: bytes = b""
    """This names that loop."""


class Body:
    """Lists the nodes that some roots need, each after its inputs but for a loop's back edge."""

    def __init__(
        self,
        nodes: Mapping[str, Message],
        functions: Mapping[str, Message],
        roots: Iterable[str],
        given: Collection[str],
    ) -> None:
        self._nodes, self._functions = nodes, functions
        self._outputs: dict[str, list[Message]] = {}
        self.order: list[Node] = []
        seen = set(given)
        pending: list[str | Node] = list(map(node_name, roots))
        while pending:
            if isinstance(next_ := pending.pop(), Node):
                self.order.append(next_)
            elif next_ not in seen:
                seen.add(next_)
                pending.append(node := self._read(next_))
                pending += (*(name for name, _ in node.inputs), *node.controls)
                if node.back:  # the end of a round comes after all else
                    pending.insert(0, node.back[0])

    def _arguments(self, node: Message) -> list[Message]:
        if (op := node.op) not in self._outputs:
            known = self._functions[op].signature if op in self._functions else None
            self._outputs[op] = list((known or runtime().definition(op)).output_arg)
        return self._outputs[op]

    def _counts(self, node: Message) -> dict[str, int]:
        return {
            each.name: len(attributes.codes_of(node, each))
            if each.number_attr or each.type_list_attr
            else 1
            for each in self._arguments(node)
        }

    def source(self, tensor: str) -> Source:
        """Reads "node", "node:1" or, inside a function, "node:output:0"."""
        name, *labels = tensor.split(":")
        if len(labels) < 2:
            return name, int(labels[0]) if labels else 0
        slot = int(labels[1])
        if len(self._arguments(node := self._nodes[name])) > 1:
            counts = self._counts(node)
            slot += sum(list(counts.values())[: list(counts).index(labels[0])])
        return name, slot

    def _read(self, name: str) -> Node:
        node = self._nodes[name]
        written = list(node.input)
        inputs = [self.source(tensor) for tensor in written if tensor[0] != "^"]
        controls = [tensor[1:] for tensor in written if tensor[0] == "^"]
        read = Node(name, node, inputs, controls, sum(self._counts(node).values()))
        if node.op in MERGES and len(inputs) == 2:
            first, later = (self._nodes.get(name) for name, _ in inputs)
            if first and later and later.op.endswith("NextIteration"):
                frame = attributes.attribute(first, "frame_name").s
                return read._replace(inputs=inputs[:1], back=inputs[1], frame=frame)
        return read
