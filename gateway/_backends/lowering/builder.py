"""Collects the nodes of a lowered graph."""

import array
import copy
from collections.abc import Sequence
from dataclasses import replace

from gateway._backends.lowering.integers import Integers
from gateway._graph.flat import writing
from gateway._graph.flat.nodes import Flat, Node, Tensor, outputs_of
from gateway._tf import dtypes, protos
from gateway._tf.protos import Message


class Builder:
    """Takes each node after those that it needs. Nodes that end up unused are dropped later."""

    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.flat = Flat(self.nodes, (), ())
        self.integers = Integers(self.flat)
        self.definitions = protos.message("GraphDef")().node
        """New NodeDefs are made in this list."""

    def add(self, node: Node) -> list[Tensor]:
        self.nodes[node.name] = node
        self.integers.visit(node)
        return [Tensor(node.name, slot) for slot in range(len(node.outputs))]

    def new(
        self, definition: Message, inputs: Sequence[Tensor], shape: Sequence[int] | None
    ) -> list[Tensor]:
        """Adds a node that the model does not have. Each of its outputs has that shape."""
        outputs = outputs_of(definition, {})
        for _ in outputs if shape is not None else ():
            declared = definition.attr["_output_shapes"].list.shape.add()
            for size in shape or ():
                declared.dim.add(size=size)
        is_constant = definition.op == "Const"
        node = Node(definition.name, definition, outputs, tuple(inputs), is_constant=is_constant)
        return self.add(node)

    def keep_unfused(self, tensor: Tensor) -> None:
        """Keeps TensorFlow from fusing a bias into a convolution, which fails if it has groups."""
        definition = copy.deepcopy((node := self.nodes[tensor.node]).definition)
        definition.attr["_grappler_do_not_remove"].b = True
        self.nodes[node.name] = replace(node, definition=definition)

    def constant(self, name: str, values: Sequence[int], *shape: int) -> Tensor:
        int32 = dtypes.INT32.code
        writing.constant(self.definitions, name, int32, (int32, shape, array.array("i", values)))
        return self.new(self.definitions[-1], (), shape)[0]
