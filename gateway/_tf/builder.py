"""Adds nodes to a GraphDef, without TensorFlow's Python."""

from collections.abc import Sequence
from dataclasses import dataclass

from gateway._tf import dtypes
from gateway._tf.protos import Message

_STRING = dtypes.STRING.code


@dataclass(frozen=True)
class Entry:
    """Describes one tensor of a checkpoint."""

    key: str
    dtype: int
    slice: str = ""
    """This says which part of a larger tensor it is, in TensorFlow's notation."""


class Builder:
    """Adds nodes under names of its own, and keeps `nodes`, the graph's index, up to date."""

    def __init__(self, graph_def: Message, nodes: dict[str, Message]) -> None:
        self._graph_def = graph_def
        self._nodes = nodes

    def add(self, op: str, *inputs: str, **types: int | list[int]) -> Message:
        """Adds a node, whose attributes `types` are dtypes or lists of them."""
        name = f"gateway/{op}_{len(self._nodes)}"
        while name in self._nodes:
            name += "_"
        node = self._nodes[name] = self._graph_def.node.add(name=name, op=op, input=inputs)
        for key, value in types.items():
            if isinstance(value, list):
                node.attr[key].list.SetInParent()
                node.attr[key].list.type.extend(value)
            else:
                node.attr[key].type = value
        return node

    def string(self, value: bytes, *controls: str) -> str:
        node = self.add("Const", *controls, dtype=_STRING)
        node.attr["value"].tensor.dtype = _STRING
        node.attr["value"].tensor.string_val.append(value)
        return str(node.name)

    def strings(self, values: Sequence[str]) -> str:
        node = self.add("Const", dtype=_STRING)
        tensor = node.attr["value"].tensor
        tensor.dtype = _STRING
        tensor.tensor_shape.dim.add(size=len(values))
        tensor.string_val.extend(value.encode() for value in values)
        return str(node.name)

    def string_input(self) -> str:
        return str(self.add("Placeholder", dtype=_STRING).name)

    def copy_of_string(self, tensor: str, after: str) -> str:
        return str(self.add("Identity", tensor, f"^{after}", T=_STRING).name)

    def group(self, nodes: Sequence[str]) -> str:
        return str(self.add("NoOp", *(f"^{name}" for name in nodes)).name)

    def keys_and_slices(self, entries: Sequence[Entry]) -> tuple[str, str]:
        return self.strings([e.key for e in entries]), self.strings([e.slice for e in entries])

    def restore(self, prefix: str, entries: Sequence[Entry]) -> list[str]:
        """Reads from the checkpoint whose path is the tensor `prefix`, and returns the tensors."""
        if not entries:
            return []
        types = [entry.dtype for entry in entries]
        node = self.add("RestoreV2", prefix, *self.keys_and_slices(entries), dtypes=types)
        return [f"{node.name}:{index}" for index in range(len(entries))]

    def save(self, prefix: str, entries: Sequence[Entry], values: Sequence[str]) -> str:
        types = [entry.dtype for entry in entries]
        node = self.add("SaveV2", prefix, *self.keys_and_slices(entries), *values, dtypes=types)
        return str(node.name)
