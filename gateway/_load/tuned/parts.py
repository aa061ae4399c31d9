"""Writes one part of a signature twice: as a graph for the engine, and as a function.

TensorFlow runs the function for each call that the engine declines.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from gateway._load.arguments import Part
from gateway._load.plan import PartInput, PartPlan
from gateway._load.read.graph import ancestors_in
from gateway._load.settings import Cut
from gateway._load.tuned import gelu, writing
from gateway._load.tuned.nodes import Flat, Node, Tensor
from gateway._load.tuned.openvino_forms import Forms
from gateway._tf import protos
from gateway._tf.protos import Message

MOST_SIZES = 4
"""A part is compiled for so many fixed sizes at most, since each lengthens a load."""


@dataclass(frozen=True)
class Piece:
    """Holds the nodes of an inlined graph that lie between the tensors of a cut."""

    flat: Flat
    cut: Cut
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    nodes: tuple[Node, ...]

    @classmethod
    def of(cls, flat: Flat, cut: Cut) -> "Piece":
        inputs = tuple(Tensor.of(each.tensor) for each in cut.inputs)
        outputs = tuple(map(Tensor.of, cut.outputs))
        return cls(flat, cut, inputs, outputs, tuple(flat.between(set(inputs), outputs)))

    @property
    def variables(self) -> list[str]:
        return [node.variable for node in self.nodes if node.variable]

    @property
    def stated_inputs(self) -> tuple[PartInput, ...]:
        pairs = zip(self.inputs, self.cut.inputs, strict=True)
        return tuple(PartInput(self.flat.dtype(t), each.shape, each.limit) for t, each in pairs)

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


def _drop_unused(graph: Message) -> None:
    """OpenVINO takes every node that no other uses for an output."""
    nodes = {node.name: node for node in graph.node}
    edges = [name for name in nodes if name.startswith(("input_", "output_"))]
    used = {node.name for node in ancestors_in(nodes, edges)}
    for place in reversed([at for at, name in enumerate(nodes) if name not in used]):
        del graph.node[place]


def _for_engine(
    piece: Piece, values: Mapping[str, Part], producer: int, properties: Mapping[str, str]
) -> PartPlan:
    """Names nodes by their order, so that signatures which are alike give the same plan."""
    flat, graph = piece.flat, protos.message("GraphDef")()
    graph.versions.producer = producer
    names = {}
    for index, (tensor, stated) in enumerate(zip(piece.inputs, piece.cut.inputs, strict=True)):
        names[tensor] = f"input_{index}"
        node = writing.add(graph.node, "Placeholder", names[tensor], dtype=flat.dtype(tensor))
        node.attr["shape"].shape.SetInParent()
        for size in stated.shape:
            node.attr["shape"].shape.dim.add(size=max(size, -1))
    forms = Forms(graph, flat, piece.nodes, values)
    for index, node in enumerate(piece.nodes):
        taken = [] if node.is_constant else [names[tensor] for tensor in node.inputs]
        forms.add(node, name := f"node_{index}", taken)
        for slot in range(len(node.outputs)):
            names[Tensor(node.name, slot)] = f"{name}:{slot}"
    for index, tensor in enumerate(piece.outputs):
        writing.add(graph.node, "Identity", f"output_{index}", names[tensor], T=flat.dtype(tensor))
    gelu.rewrite(graph)
    _drop_unused(graph)
    written = graph.SerializeToString(deterministic=True)
    return PartPlan(piece.stated_inputs, piece.output_types, written, tuple(properties.items()))


def _at_size(piece: Piece, size: int) -> Piece:
    inputs = tuple(
        replace(each, shape=tuple(size if axis < 0 else axis for axis in each.shape))
        for each in piece.cut.inputs
    )
    return replace(piece, cut=replace(piece.cut, inputs=inputs))


def for_engine(
    piece: Piece, values: Mapping[str, Part], producer: int, properties: Mapping[str, str]
) -> PartPlan:
    pieces = [piece, *(_at_size(piece, size) for size in piece.cut.sizes[:MOST_SIZES])]
    plan, *fixed = (_for_engine(each, values, producer, properties) for each in pieces)
    return replace(plan, fixed=tuple(fixed))


def _hint_at_shape(flat: Flat, tensor: Tensor, attributes: Message) -> None:
    """Without ranks, TensorFlow's optimiser writes warnings about the function's nodes."""
    node = flat.nodes[tensor.node]
    if node.op == "VarHandleOp":
        attributes["_handle_dtypes"].list.type.append(node.attribute("dtype").type)
        attributes["_handle_shapes"].list.shape.append(node.attribute("shape").shape)
    elif (shape := flat.declared_shape(tensor)) is not None:
        writing.rank(attributes["_output_shapes"].list.shape.add(), shape)


def write_function(piece: Piece, function: Message, name: str) -> None:
    flat, names = piece.flat, {}
    function.signature.name, function.signature.is_stateful = name, True
    # Inlined, each of its nodes would cost every call some time, if only to be skipped.
    function.attr["_noinline"].b = function.attr["_nospecialize"].b = True
    for index, tensor in enumerate(piece.arguments):
        names[tensor] = f"gateway_input_{index}"
        function.signature.input_arg.add(name=names[tensor], type=flat.dtype(tensor))
        _hint_at_shape(flat, tensor, function.arg_attr[index].attr)
    for node in piece.nodes:
        if not node.is_shared:
            writing.copy(function.node_def, node, node.name, map(names.__getitem__, node.inputs))
            for slot, output in enumerate(node.outputs):
                names[Tensor(node.name, slot)] = f"{node.name}:{output.label}"
    for index, tensor in enumerate(piece.outputs):
        function.signature.output_arg.add(name=f"output_{index}", type=flat.dtype(tensor))
        function.ret[f"output_{index}"] = names[tensor]
