"""Writes the nodes of an inlined graph into a GraphDef or a FunctionDef."""

from collections.abc import Iterable

from gateway._graph.flat.nodes import Node
from gateway._tf import tensors
from gateway._tf.arguments import Part
from gateway._tf.attributes import defaults
from gateway._tf.protos import Message

# These attributes speak of the place from which a node is copied.
_LEFT_BEHIND = ("_class", "_output_shapes")


def copy(into: Message, node: Node, name: str, inputs: Iterable[str]) -> Message:
    """Adds the node to a list of NodeDefs, with every attribute spelt out."""
    made = into.add(name=name, op=node.op, input=inputs, device=node.definition.device)
    for key, value in (defaults(node.op) | dict(node.definition.attr)).items():
        if key not in _LEFT_BEHIND:
            made.attr[key].CopyFrom(value)
    return made


def add(into: Message, op: str, name: str, *inputs: str, **types: int | list[int]) -> Message:
    """Adds a new node, whose attributes `types` are dtypes or lists of them."""
    made = into.add(name=name, op=op, input=inputs)
    for key, value in types.items():
        if isinstance(value, list):
            made.attr[key].list.type.extend(value)
        else:
            made.attr[key].type = value
    return made


def rank(shape: Message, known: tuple[int, ...]) -> None:
    """Fills a TensorShapeProto with the rank alone, since an exporter's sizes can be wrong."""
    shape.SetInParent()
    for _ in known:
        shape.dim.add(size=-1)


def constant(into: Message, name: str, dtype: int, value: Part) -> None:
    tensor = add(into, "Const", name, dtype=dtype).attr["value"].tensor
    tensors.fill(tensor, value)
    tensor.dtype = dtype  # a quantized value comes as the integers that hold it
