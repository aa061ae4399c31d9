"""Finds the names by which TensorFlow's Python takes a signature's inputs, where they differ."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gateway._graph.graph import callee, node_name
from gateway._graph.saved_model import SavedModel
from gateway._graph.specs import Port
from gateway._tf.protos import Message

_SPARSE_PARTS = ("indices", "values", "dense_shape")


def _as_identifier(name: str) -> str:
    """Returns the Python parameter that TensorFlow makes of a name: "1-a" becomes "arg_1_a"."""
    spelled = "".join(letter if letter.isalnum() else "_" for letter in name)
    return spelled if spelled[:1].isalpha() else f"arg_{spelled}"


def with_part_names(inputs: Sequence[Port], infos: Message) -> tuple[Port, ...]:
    """Names the parts of each input that the SignatureDef itself describes as ragged or sparse."""

    def named(port: Port) -> Port:
        spec = port.spec
        if spec.kind == "dense" or port.flat_names:
            return port
        numbered = (f"component_{i}" for i in range(len(spec.tensors)))
        parts = _SPARSE_PARTS if spec.kind == "sparse" else numbered
        names = tuple(f"{spec.name}_{part}" for part in parts)
        return port if any(name in infos for name in names) else replace(port, flat_names=names)

    return tuple(map(named, inputs))


def _keywords(model: SavedModel, key: str, call: Message | None) -> Iterator[tuple[str, str]]:
    """Yields each keyword of Python's function, with the tensor that it stands for."""
    function = model.signature_functions.get(key)
    if function is not None and call is not None and callee(call):
        yield from zip(function.argument_keywords, call.input, strict=False)
    for name, info in model.meta.signature_def[key].inputs.items():
        for index, part in enumerate(info.composite_tensor.components):
            yield f"{name}_component_{index}", part.name


def of(
    model: SavedModel, key: str, call: Message | None, inputs: Sequence[Port]
) -> tuple[tuple[str, str], ...]:
    """Pairs each other name with the input, or part of one, that it stands for."""
    by_node: dict[str, str] = {}
    for port in inputs:
        names = port.flat_names or (port.spec.name,) * (port.spec.kind == "dense")
        by_node.update(zip(map(node_name, port.tensors), names, strict=False))
    own = {name for port in inputs for name in (port.spec.name, *port.flat_names)}
    # Python has a name for each tensor, and none for a whole ragged or sparse value.
    found = {name: name for name in (*by_node.values(), *sorted(own))}
    for keyword, tensor in _keywords(model, key, call):
        if node_name(tensor) in by_node:
            found.setdefault(keyword, by_node[node_name(tensor)])
    for name, meant in list(found.items()):
        found.setdefault(_as_identifier(name), meant)
    return tuple((name, meant) for name, meant in found.items() if name not in own)
