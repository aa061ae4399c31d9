"""Defines a partition: the nodes of a signature that one backend runs.

Each partition is also written as a function, which TensorFlow runs if the backend declines a call.
"""

from dataclasses import dataclass

from gateway._backends.plan import PartitionInput
from gateway._backends.settings import Cut
from gateway._graph.flat import writing
from gateway._graph.flat.nodes import Flat, Node, Tensor
from gateway._graph.flat.variables import LOOPS
from gateway._tf.protos import Message


@dataclass(frozen=True)
class Partition:
    """Holds the nodes of an inlined graph that lie between the tensors of a cut."""

    flat: Flat
    cut: Cut
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    nodes: tuple[Node, ...]

    @classmethod
    def of(cls, flat: Flat, cut: Cut) -> "Partition":
        inputs = tuple(Tensor.of(each.tensor) for each in cut.inputs)
        outputs = tuple(map(Tensor.of, cut.outputs))
        return cls(flat, cut, inputs, outputs, tuple(flat.between(set(inputs), outputs)))

    @property
    def variables(self) -> list[str]:
        """A loop's body reads those whose handles it is given."""
        handles = (node.name for node in self.nodes if node.op == "VarHandleOp")
        return [*(node.variable for node in self.nodes if node.variable), *handles]

    @property
    def loops(self) -> list[Node]:
        """A partition that has one is that loop alone, with its lists."""
        return [node for node in self.nodes if node.op in LOOPS]

    @property
    def stated_inputs(self) -> tuple[PartitionInput, ...]:
        pairs = zip(self.inputs, self.cut.inputs, strict=True)
        return tuple(
            PartitionInput(self.flat.dtype(t), each.shape, each.limit) for t, each in pairs
        )

    @property
    def output_types(self) -> tuple[int, ...]:
        return tuple(map(self.flat.dtype, self.outputs))

    @property
    def controls(self) -> list[str]:
        """Lists the nodes outside it that it must wait for."""
        inside = {node.name for node in self.nodes}
        waited = (name for node in self.nodes for name in node.controls if name not in inside)
        return list(dict.fromkeys(waited))

    @property
    def arguments(self) -> list[Tensor]:
        """Lists what its function takes: the inputs, and then what it shares with the model."""
        shared = [*self.variables, *(node.name for node in self.nodes if node.is_shared)]
        return [*self.inputs, *map(Tensor, dict.fromkeys(shared))]


def _hint_at_shape(flat: Flat, tensor: Tensor, attributes: Message) -> None:
    """Without ranks, TensorFlow's optimiser writes warnings about the function's nodes."""
    node = flat.nodes[tensor.node]
    if node.op == "VarHandleOp":
        attributes["_handle_dtypes"].list.type.append(node.attribute("dtype").type)
        attributes["_handle_shapes"].list.shape.append(node.attribute("shape").shape)
    elif (shape := flat.declared_shape(tensor)) is not None:
        writing.rank(attributes["_output_shapes"].list.shape.add(), shape)


def write_function(partition: Partition, function: Message, name: str) -> None:
    flat, names = partition.flat, {}
    function.signature.name, function.signature.is_stateful = name, True
    # Inlined, each of its nodes would cost every call some time, if only to be skipped.
    function.attr["_noinline"].b = function.attr["_nospecialize"].b = True
    for index, tensor in enumerate(partition.arguments):
        names[tensor] = f"gateway_input_{index}"
        function.signature.input_arg.add(name=names[tensor], type=flat.dtype(tensor))
        _hint_at_shape(flat, tensor, function.arg_attr[index].attr)
    for node in partition.nodes:
        if not node.is_shared:
            writing.copy(function.node_def, node, node.name, map(names.__getitem__, node.inputs))
            for slot, output in enumerate(node.outputs):
                names[Tensor(node.name, slot)] = f"{node.name}:{output.label}"
    for index, tensor in enumerate(partition.outputs):
        function.signature.output_arg.add(name=f"output_{index}", type=flat.dtype(tensor))
        function.ret[f"output_{index}"] = names[tensor]
