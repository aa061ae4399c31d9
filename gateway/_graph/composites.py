"""Puts back together the ragged and sparse inputs that TensorFlow 2 flattens to x, x_1, x_2.

A transform written by TensorFlow Transform also gets its feature names back.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from gateway._graph.graph import callee, node_name
from gateway._graph.saved_model import SavedModel
from gateway._graph.specs import Kind, Port, Shape, TensorSpec
from gateway._tf import dtypes
from gateway._tf.protos import Message


def read_shape(shape: Message) -> Shape | None:
    if shape.unknown_rank:
        return None
    return tuple(None if dim.size < 0 else dim.size for dim in shape.dim)


@dataclass(frozen=True)
class Layout:
    """Says how many tensors make up one value, and what they stand for together."""

    kind: Kind
    dtype: str
    shape: Shape | None
    parts: int

    def spec(self, name: str, tensors: tuple[str, ...]) -> TensorSpec:
        return TensorSpec(name, self.kind, self.dtype, self.shape, tensors)


def read_type_spec(spec: Message) -> Layout | None:
    """Reads a TypeSpecProto, or returns None for a type that is neither ragged nor sparse."""
    if spec.type_spec_class not in (spec.RAGGED_TENSOR_SPEC, spec.SPARSE_TENSOR_SPEC):
        return None
    state = spec.type_state.tuple_value.values
    shape = read_shape(state[0].tensor_shape_value)
    dtype = dtypes.name_of(state[1].tensor_dtype_value)
    if spec.type_spec_class == spec.SPARSE_TENSOR_SPEC:
        return Layout("sparse", dtype, shape, 3)
    levels = state[2].int64_value
    return Layout("ragged" if levels else "dense", dtype, shape, 1 + levels)


def _flatten(value: Message) -> Iterator[Layout | None]:
    """Walks a structured signature in the order of tf.nest, with None for each lone tensor."""
    kind = value.WhichOneof("kind")
    if kind in ("tensor_spec_value", "bounded_tensor_spec_value"):
        yield None
    elif kind == "type_spec_value":
        layout = read_type_spec(value.type_spec_value)
        yield from [layout] if layout else [None] * value.type_spec_value.num_flat_components
    elif kind in ("list_value", "tuple_value"):
        for item in getattr(value, kind).values:
            yield from _flatten(item)
    elif kind == "dict_value":
        for key in sorted(value.dict_value.fields):
            yield from _flatten(value.dict_value.fields[key])
    elif kind == "named_tuple_value":
        for pair in value.named_tuple_value.values:
            yield from _flatten(pair.value)


def _guess(parts: Sequence[TensorSpec]) -> Layout | None:
    """Tells by type and shape what the tensors with one argument's name must have been."""
    ranks = [None if part.shape is None else len(part.shape) for part in parts]
    types = [part.dtype for part in parts]
    if ranks == [2, 1, 1] and types[0] == types[2] == "int64":
        rank = (parts[2].shape or (None,))[0]
        return Layout("sparse", types[1], None if rank is None else (None,) * rank, 3)
    if ranks[0] != 0 and set(ranks[1:]) == {1} and set(types[1:]) in ({"int32"}, {"int64"}):
        values = parts[0].shape
        shape = None if values is None else (None,) * len(parts) + values[1:]
        return Layout("ragged", types[0], shape, len(parts))
    return None


def _guessed_layouts(function: Message, ports: Sequence[Port]) -> Iterator[Layout | None]:
    """Guesses the structure of a function that was passed only as `signatures=`, and lost it.

    A list of tensors can look the same. No harm is done, since a caller may still give the parts.
    """

    def argument(index: int) -> bytes:
        return bytes(function.arg_attr[index].attr["_user_specified_name"].s) or b"%d" % index

    for _, indices in itertools.groupby(range(len(ports)), argument):
        parts = [ports[index].spec for index in indices]
        layout = _guess(parts)
        yield from [layout] if layout else [None] * len(parts)


def _wrapped_call(
    model: SavedModel, inputs: Sequence[Port], call: Message | None
) -> tuple[str, list[Port]] | None:
    """Finds the user's function behind a signature's wrapper, and the inputs in its order."""
    graph = model.graph
    wrapper = graph.functions.get(callee(call) or "") if call is not None else None
    if call is None or wrapper is None:
        return None
    by_node = {node_name(port.spec.tensors[0]): port for port in inputs}
    by_argument = {
        argument.name: by_node[node_name(tensor)]
        for argument, tensor in zip(wrapper.signature.input_arg, call.input, strict=False)
        if node_name(tensor) in by_node
    }
    for node in wrapper.node_def:
        ordered = [by_argument[name] for name in node.input if name in by_argument]
        if (name := callee(node)) in graph.functions and len(ordered) == len(inputs):
            return str(name), ordered
    return None


def _feature_names(model: SavedModel, function: str) -> list[str]:
    """Returns the keys of its one argument, if TensorFlow Transform wrote the function."""
    objects = model.meta.object_graph_def
    if not any(
        child.local_name == "transform_fn"
        and objects.nodes[child.node_id].bare_concrete_function.concrete_function_name == function
        for child in (objects.nodes[0].children if objects.nodes else ())
    ):
        return []
    structure = objects.concrete_functions[function].canonicalized_input_signature
    arguments = [a for part in structure.tuple_value.values[:1] for a in part.tuple_value.values]
    return sorted(arguments[0].dict_value.fields) if len(arguments) == 1 else []


def _renamed(ports: Sequence[Port], names: Sequence[str]) -> Iterator[Port]:
    """Names the ports for their features. A caller may still say inputs, inputs_1 and so on."""
    for port, name in zip(ports, names, strict=True):
        flat = port.flat_names or (port.spec.name,)
        flat = flat if set(flat).isdisjoint(names) else ()
        yield replace(port, spec=replace(port.spec, name=name), flat_names=flat)


def regroup(model: SavedModel, inputs: Sequence[Port], call: Message | None) -> tuple[Port, ...]:
    """Returns the inputs as the user's function took them. `call` runs the signature."""
    found = _wrapped_call(model, inputs, call) if inputs else None
    if found is None:
        return tuple(inputs)
    name, ordered = found
    saved = model.meta.object_graph_def.concrete_functions
    if name in saved:
        layouts = list(_flatten(saved[name].canonicalized_input_signature))
    else:
        layouts = list(_guessed_layouts(model.graph.functions[name], ordered))
    if sum(layout.parts if layout else 1 for layout in layouts) != len(ordered):
        return tuple(inputs)
    remaining = iter(ordered)
    ports = []
    for layout in layouts:
        if layout is None:
            ports.append(next(remaining))
            continue
        parts = [port.spec for port in itertools.islice(remaining, layout.parts)]
        spec = layout.spec(parts[0].name, tuple(part.tensors[0] for part in parts))
        ports.append(Port(spec, flat_names=tuple(part.name for part in parts)))
    if len(features := _feature_names(model, name)) == len(ports):
        ports = list(_renamed(ports, features))
    return tuple(sorted(ports, key=lambda port: port.spec.name))
