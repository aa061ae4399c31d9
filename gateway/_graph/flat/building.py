"""Builds an inlined graph from the nodes of another, from new nodes and from functions."""

import array
import graphlib
from collections.abc import Collection, Iterable, Mapping, Sequence

from gateway._graph.flat import writing
from gateway._graph.flat.nodes import Flat, Node, Tensor, outputs_of
from gateway._graph.graph import data_inputs, node_name
from gateway._tf import dtypes, protos
from gateway._tf.protos import Message

PLAIN = frozenset({"Const", "Identity", "IdentityN", "NoOp", "ReadVariableOp"})
"""These ops of a function compute nothing."""


class UnknownError(ValueError):
    """Says that something does not follow from the graph."""


def require(condition: object) -> None:
    if not condition:
        raise UnknownError


class Builder:
    """Takes each node after those that it needs. Its user drops those that end up unused."""

    def __init__(self, nodes: Iterable[Node] = ()) -> None:
        self.nodes = {node.name: node for node in nodes}
        self.flat = Flat(self.nodes, (), ())
        self.definitions = protos.message("GraphDef")().node
        """New NodeDefs are made in this list."""

    def add(self, node: Node) -> list[Tensor]:
        """Returns the tensors that stand for its outputs."""
        self.nodes[node.name] = node
        return [Tensor(node.name, slot) for slot in range(len(node.outputs))]

    def new(
        self, definition: Message, inputs: Iterable[Tensor], *shapes: Sequence[int] | None
    ) -> Tensor:
        """Adds a node that the model does not have, with the shapes of its outputs if known."""
        for shape in (each for each in shapes if each is not None):
            declared = definition.attr["_output_shapes"].list.shape.add()
            for size in shape:
                declared.dim.add(size=size)
        outputs, op = outputs_of(definition, {}), definition.op
        kinds = {"is_shared": op == "Placeholder", "is_constant": op == "Const"}
        return self.add(Node(definition.name, definition, outputs, tuple(inputs), (), **kinds))[0]

    def constant(self, name: str, values: Sequence[int], *shape: int) -> Tensor:
        int32 = dtypes.INT32.code
        writing.constant(self.definitions, name, int32, (int32, shape, array.array("i", values)))
        return self.new(self.definitions[-1], (), shape)

    def placeholder(self, name: str, dtype: int, shape: Sequence[int] | None) -> Tensor:
        return self.new(writing.add(self.definitions, "Placeholder", name, dtype=dtype), (), shape)

    def inline(
        self,
        function: Message,
        prefix: str,
        arguments: Sequence[Tensor],
        ops: Collection[str],
        fixed: Collection[str],
    ) -> list[Tensor]:
        """Returns its results. It may have only the given ops, none of which has an effect.

        `fixed` names the variables that it may read, which count as constants.
        """
        body: Mapping[str, Message] = {each.name: each for each in function.node_def}
        require(all(each.op in ops or each.op in PLAIN for each in body.values()))
        known = dict(zip((x.name for x in function.signature.input_arg), arguments, strict=True))
        parents = {name: map(node_name, data_inputs(each)) for name, each in body.items()}
        for name in filter(body.__contains__, graphlib.TopologicalSorter(parents).static_order()):
            definition, op = body[name], body[name].op
            inputs = tuple(known[tensor] for tensor in data_inputs(definition))
            outputs = outputs_of(definition, {})
            require(op != "ReadVariableOp" or inputs[0].node in fixed)
            is_constant = op in ("Const", "ReadVariableOp")
            node = Node(f"{prefix}/{name}", definition, outputs, inputs, is_constant=is_constant)
            made = inputs if op in ("Identity", "IdentityN") else self.add(node)
            known |= zip((f"{name}:{x.label}" for x in outputs), made, strict=True)
        return [known[function.ret[each.name]] for each in function.signature.output_arg]
