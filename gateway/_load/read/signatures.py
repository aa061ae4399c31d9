"""Reads a SignatureDef's inputs and outputs."""

from collections.abc import Iterator
from dataclasses import replace

from gateway._load.plan import Port, TensorSpec
from gateway._load.read import composites
from gateway._load.read.composites import read_shape
from gateway._load.read.graph import Graph, node_name
from gateway._load.read.saved_model import SavedModel
from gateway._tf import dtypes
from gateway._tf.protos import Message

# Before this GraphDef version, a placeholder's empty shape meant an unknown one.
_SCALAR_PLACEHOLDERS_SINCE = 22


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


def _all_specs(infos: Message) -> list[TensorSpec]:
    return [spec for name in sorted(infos) for spec in _specs(name, infos[name])]


def read(model: SavedModel, signature: Message) -> tuple[tuple[Port, ...], tuple[Port, ...]]:
    """Returns the inputs and the outputs, each sorted by name."""
    outputs = tuple(Port(spec) for spec in _all_specs(signature.outputs))
    inputs = [_input(spec, model.graph) for spec in _all_specs(signature.inputs)]
    return composites.regroup(model, inputs, outputs), outputs
