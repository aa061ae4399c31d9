"""Defines a signature's graph with its function calls inlined, which is easy to cut and copy."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from gateway._tf import tensors
from gateway._tf.attributes import attribute, types_of
from gateway._tf.protos import Message
from gateway._tf.runtime import runtime


class Tensor(NamedTuple):
    """Names one output of a node."""

    node: str
    slot: int = 0

    @classmethod
    def of(cls, name: str) -> "Tensor":
        node, _, slot = name.partition(":")
        return cls(node, int(slot or 0))

    def __str__(self) -> str:
        return f"{self.node}:{self.slot}"


class Output(NamedTuple):
    """Describes one output of a node."""

    label: str
    """Inside a function it is named so, after the node's name."""
    dtype: int


def outputs_of(node: Message, functions: Mapping[str, Message]) -> tuple[Output, ...]:
    op = functions[node.op].signature if node.op in functions else runtime().definition(node.op)
    return tuple(
        Output(f"{output.name}:{index}", dtype)
        for output in op.output_arg
        for index, dtype in enumerate(types_of(node, output))
    )


@dataclass(frozen=True)
class Node:
    """Stands for one node of the model, at one place from which it is called."""

    name: str
    definition: Message
    """This is its NodeDef, whose own name and inputs are those inside its function."""
    outputs: tuple[Output, ...]
    inputs: tuple[Tensor, ...] = ()
    controls: tuple[str, ...] = ()
    is_shared: bool = False
    """A copy of the graph takes such a node from the model: it is fed, or has no input."""
    is_constant: bool = False
    """This marks a Const, and a read of a variable that no signature writes."""
    is_gated: bool = False
    """This says that it follows a Switch of TensorFlow 1, and so may not run."""

    @property
    def op(self) -> str:
        return str(self.definition.op)

    @property
    def variable(self) -> str | None:
        """Names the variable that a constant reads."""
        return self.inputs[0].node if self.is_constant and self.inputs else None

    @property
    def parents(self) -> list[str]:
        return [*(tensor.node for tensor in self.inputs), *self.controls]

    def attribute(self, name: str) -> Any:
        return attribute(self.definition, name)


@dataclass(frozen=True)
class Flat:
    """Holds all that one signature runs."""

    nodes: Mapping[str, Node]
    """Each comes after those that it needs."""
    fetches: tuple[Tensor, ...]
    effects: tuple[str, ...]
    """These nodes run on every call, whether or not an output needs them."""

    def dtype(self, tensor: Tensor) -> int:
        return self.nodes[tensor.node].outputs[tensor.slot].dtype

    def declared_shape(self, tensor: Tensor) -> tuple[int, ...] | None:
        """Returns the shape that the exporter noted, if it did, with -1 for an unknown size."""
        attributes = self.nodes[tensor.node].definition.attr
        shapes = attributes["_output_shapes"].list.shape if "_output_shapes" in attributes else ()
        if tensor.slot >= len(shapes) or shapes[tensor.slot].unknown_rank:
            return None
        return tuple(dim.size for dim in shapes[tensor.slot].dim)

    def listed(self, tensor: Tensor) -> list[int] | None:
        """Returns the elements of a Const of numbers."""
        if not (node := self.nodes[tensor.node]).is_constant or node.variable:
            return None
        return list(tensors.of_proto(node.name, node.attribute("value").tensor)[2])

    def needed(self) -> set[str]:
        """Finds the nodes that its fetches and its effects need, with those themselves."""
        needed = {*(tensor.node for tensor in self.fetches), *self.effects}
        for node in reversed(list(self.nodes.values())):
            if node.name in needed:
                needed.update(node.parents)
        return needed

    def between(self, inputs: Collection[Tensor], outputs: Iterable[Tensor]) -> list[Node]:
        """Lists the nodes that compute `outputs` from `inputs` and constants, in order."""
        found: set[str] = set()
        pending = list(outputs)
        while pending:
            tensor = pending.pop()
            if tensor not in inputs and tensor.node not in found:
                found.add(tensor.node)
                node = self.nodes[tensor.node]
                pending += () if node.is_constant else node.inputs
        return [node for name, node in self.nodes.items() if name in found]
