"""Reads a SignatureDef's inputs and outputs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from gateway._graph import composites, spellings
from gateway._graph.composites import read_shape
from gateway._graph.graph import Graph, callee, node_name
from gateway._graph.saved_model import SavedModel
from gateway._graph.specs import Port, TensorSpec
from gateway._tf import dtypes
from gateway._tf.protos import Message

# Before this GraphDef version, a placeholder's empty shape meant an unknown one.
_SCALAR_PLACEHOLDERS_SINCE = 22
_HAS_NO_OUTPUT = re.compile(
    r"NoOp|Assert|PrintV2|Assign.*VariableOp|Resource(Sparse)?(Apply|Scatter).*|InitializeTable.*"
    r"|LookupTable(Insert|Remove|Import).*|Queue(Enqueue|Close).*|Save(V2)?"
)


@dataclass(frozen=True)
class Signature:
    """Says what a signature feeds and runs. Its inputs and outputs are sorted by name."""

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    targets: tuple[str, ...]
    spellings: tuple[tuple[str, str], ...]

    @property
    def feeds(self) -> list[str]:
        return [tensor for port in self.inputs for tensor in port.tensors]

    @property
    def roots(self) -> list[str]:
        """Lists the tensors that it fetches and the nodes that it runs."""
        return [*(tensor for port in self.outputs for tensor in port.tensors), *self.targets]

    def lines(self) -> Iterator[str]:
        """Describes each input and output, as the commands print them."""
        for role, ports in ("input", self.inputs), ("output", self.outputs):
            for spec in (port.spec for port in ports):
                yield f"  {role:6} {spec.name}: {spec}  ({', '.join(spec.tensors)})"


def _specs(name: str, info: Message) -> Iterator[TensorSpec]:
    dtype, shape = dtypes.name_of(info.dtype), read_shape(info.tensor_shape)
    encoding = info.WhichOneof("encoding")
    if encoding == "coo_sparse":
        coo = info.coo_sparse
        tensors = (coo.indices_tensor_name, coo.values_tensor_name, coo.dense_shape_tensor_name)
        yield TensorSpec(name, "sparse", dtype, shape, tensors)
    elif encoding == "composite_tensor":
        parts = info.composite_tensor.components
        if layout := composites.read_type_spec(info.composite_tensor.type_spec):
            yield layout.spec(name, tuple(part.name for part in parts))
            return
        # Another extension type comes as its tensors, named the way that TensorFlow names inputs.
        for index, part in enumerate(parts):
            yield from _specs(f"{name}_{index}" if index else name, part)
    else:
        yield TensorSpec(name, "dense", dtype, shape, (info.name,))


def _input(spec: TensorSpec, graph: Graph) -> Port:
    """Old exporters misstate dtype and shape, so a placeholder overrules its signature."""
    if spec.kind != "dense":
        return Port(spec)
    node = graph.nodes.get(node_name(spec.tensors[0]))
    if node is None or not node.op.startswith("Placeholder"):
        return Port(spec, declared=False)
    shape = read_shape(node.attr["shape"].shape) if "shape" in node.attr else None
    if shape == () and graph.producer < _SCALAR_PLACEHOLDERS_SINCE:
        shape = None
    dtype = dtypes.name_of(node.attr["dtype"].type)
    optional = node.op == "PlaceholderWithDefault"  # how SignatureDef.defaults are exported
    return Port(replace(spec, dtype=dtype, shape=shape, optional=optional))


def _is_op(info: Message, graph: Graph) -> bool:
    """Says whether an output of a TensorFlow 1 signature is a node to run, which has no value."""
    node = graph.nodes.get(info.name)
    return node is not None and bool(
        _HAS_NO_OUTPUT.fullmatch(node.op) or (callee(node) and not node.attr["Tout"].list.type)
    )


def _all_specs(infos: Mapping[str, Message]) -> list[TensorSpec]:
    return [spec for name in sorted(infos) for spec in _specs(name, infos[name])]


def _call(model: SavedModel, key: str, outputs: Sequence[Port]) -> Message | None:
    """Finds the node that calls a TensorFlow 2 signature's function."""
    if outputs:
        return model.graph.nodes.get(node_name(outputs[0].spec.tensors[0]))
    function = model.signature_functions.get(key)
    return function and model.graph.calls.get(function.concrete_function_name)


def read(model: SavedModel, key: str) -> Signature:
    graph, signature = model.graph, model.meta.signature_def[key]
    values = {name: info for name, info in signature.outputs.items() if not _is_op(info, graph)}
    outputs = tuple(map(Port, _all_specs(values)))
    flat = [_input(spec, graph) for spec in _all_specs(signature.inputs)]
    call = _call(model, key, outputs)
    targets = sorted({info.name for info in signature.outputs.values() if _is_op(info, graph)})
    if call is not None and not outputs:
        targets.append(call.name)
    inputs = spellings.with_part_names(composites.regroup(model, flat, call), signature.inputs)
    return Signature(inputs, outputs, tuple(targets), spellings.of(model, key, call, inputs))


def read_all(model: SavedModel) -> dict[str, Signature]:
    return {key: read(model, key) for key in model.signatures}
