"""Gives a TensorFlow 2 model that has no saver one, made from its object graph.

Python restores by that graph, and never looks at the saver. So a model that was exported with
`experimental_skip_saver` runs there.
"""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from gateway._errors import GatewayError, StatusCode
from gateway._graph import objects
from gateway._load.repairs.draft import Draft
from gateway._tf import dtypes
from gateway._tf.builder import Entry
from gateway._tf.protos import Message

_STRING = dtypes.STRING.code
_SERIALIZES_ITSELF = ".TENSORS"  # the saveable of an object that has _serialize_to_tensors


@dataclass(frozen=True)
class _Part:
    """Describes the tensors in the checkpoint of one variable or one saveable object."""

    keys: str
    slices: str
    """These two are string vectors in the graph."""
    types: list[int]
    values: list[str]
    restore: Callable[..., Message]
    """This takes the restored tensors, and then any control inputs."""


class _Objects:
    """Finds or makes the top-level tensor for an object, and calls the objects' functions."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._graph = draft.model.meta.object_graph_def
        self._tensors = dict(draft.bound)

    def tensor(self, index: int) -> str:
        if index not in self._tensors:
            self._tensors[index] = self._make(index, self._graph.nodes[index])
        return self._tensors[index]

    def _make(self, index: int, saved: Message) -> str:
        children = {child.local_name: child.node_id for child in saved.children}
        match saved.WhichOneof("kind"):
            case "variable":
                node = self._draft.add("VarHandleOp", dtype=saved.variable.dtype)
                node.attr["shape"].shape.CopyFrom(saved.variable.shape)
                node.attr["shared_name"].s = node.name.encode()
                return str(node.name)
            case "constant":
                return str(saved.constant.operation)
            case "asset":
                assets = self._draft.model.meta.asset_file_def
                return str(assets[saved.asset.asset_file_def_index].tensor_info.name)
            case "resource" if "_create_resource" in children:
                return str(self.call(children["_create_resource"]).name)
        raise _refusal(self._draft, f"its object {index} cannot be made without Python")

    def function(self, index: int) -> str:
        saved = self._graph.nodes[index]
        name = saved.bare_concrete_function.concrete_function_name
        return str(name or saved.function.concrete_functions[0])

    def call(self, index: int, *inputs: str) -> Message:
        """Calls an object that is a function. `inputs` may end in control inputs."""
        name = self.function(index)
        captured = map(self.tensor, self._graph.concrete_functions[name].bound_inputs)
        signature = self._draft.model.graph.functions[name].signature
        node = self._draft.add(
            "StatefulPartitionedCall",
            *sorted([*inputs, *captured], key=lambda tensor: tensor.startswith("^")),
            Tin=[argument.type for argument in signature.input_arg],
            Tout=[argument.type for argument in signature.output_arg],
        )
        node.attr["f"].func.name = name
        return node

    def results(self, index: int) -> Message:
        """Returns the structure of what an object that is a function returns."""
        return self._graph.concrete_functions[self.function(index)].output_signature


def _refusal(draft: Draft, why: str) -> GatewayError:
    return GatewayError(
        f"{draft.model.title} has no saver that restores it, and {why}. Export it again without "
        "experimental_skip_saver.",
        StatusCode.UNIMPLEMENTED,
    )


def _variable(draft: Draft, made: _Objects, index: int, key: str) -> _Part:
    handle, dtype = (
        made.tensor(index),
        draft.model.meta.object_graph_def.nodes[index].variable.dtype,
    )
    value = draft.add("ReadVariableOp", handle, dtype=dtype).name
    assign = functools.partial(draft.add, "AssignVariableOp", handle, dtype=dtype)
    return _Part(*draft.keys_and_slices([Entry(key, dtype)]), [dtype], [value], assign)


def _serialized(draft: Draft, made: _Objects, functions: Message, saved: Message) -> _Part:
    """Such an object gives a dict by name, of tensors or of dicts of tensors by slice."""
    keys = {each.name: each.checkpoint_key for each in saved.attributes}
    entries = [
        Entry(keys[name], leaf.tensor_spec_value.dtype, part)
        for name, value in sorted(made.results(functions.save_function).dict_value.fields.items())
        for part, leaf in sorted(value.dict_value.fields.items()) or [("", value)]
    ]
    call = made.call(functions.save_function).name
    values = [f"{call}:{number}" for number in range(len(entries))]
    restore = functools.partial(made.call, functions.restore_function)
    return _Part(*draft.keys_and_slices(entries), [e.dtype for e in entries], values, restore)


def _saveable(draft: Draft, made: _Objects, functions: Message, key: str) -> _Part:
    """Given its key, such an object gives a name, a slice and a value for each of its tensors."""
    call = made.call(functions.save_function, draft.string(key.encode()))
    types = list(call.attr["Tout"].list.type)
    outputs = [f"{call.name}:{number}" for number in range(len(types))]
    vectors = [draft.add("Pack", *outputs[first::3], T=_STRING) for first in (0, 1)]
    for vector in vectors:
        vector.attr["N"].i = len(types) // 3
    restore = functools.partial(made.call, functions.restore_function)
    return _Part(vectors[0].name, vectors[1].name, types[2::3], outputs[2::3], restore)


def _parts(draft: Draft, made: _Objects) -> Iterator[tuple[bool, _Part]]:
    """Yields each part, and before it whether it is a plain variable."""
    nodes = draft.model.meta.object_graph_def.nodes
    for index, (node, saved) in enumerate(zip(nodes, draft.checkpoint_objects.nodes, strict=False)):
        if saved.registered_saver.name:
            raise _refusal(draft, f'its saver "{saved.registered_saver.name}" is Python code')
        keys = {each.name: each.checkpoint_key for each in saved.attributes}
        for name, functions in sorted(node.saveable_objects.items()):
            if name == _SERIALIZES_ITSELF:
                yield False, _serialized(draft, made, functions, saved)
            elif name in keys:
                yield False, _saveable(draft, made, functions, keys[name])
        key = objects.variable_key(saved)
        if key and node.HasField("variable") and not node.saveable_objects:
            yield True, _variable(draft, made, index, key)


def _save(draft: Draft, prefix: str, parts: list[_Part]) -> str:
    keys, slices = draft.keys_and_slices([Entry(objects.GRAPH_KEY, _STRING)])
    graph = draft.string(draft.checkpoint_objects.SerializeToString())
    zero = draft.add("Const", dtype=dtypes.INT32.code)
    zero.attr["value"].tensor.dtype = dtypes.INT32.code
    joined = []
    for vectors in ([keys, *(p.keys for p in parts)], [slices, *(p.slices for p in parts)]):
        node = draft.add("ConcatV2", *vectors, draft.strings([]), zero.name, T=_STRING)
        node.attr["N"].i = len(vectors) + 1  # it wants two at least, hence the empty one
        joined.append(node.name)
    values = [graph, *(value for part in parts for value in part.values)]
    types = [_STRING, *(dtype for part in parts for dtype in part.types)]
    return str(draft.add("SaveV2", prefix, *joined, *values, dtypes=types).name)


def repair(draft: Draft) -> None:
    model = draft.model
    if not model.has_objects or model.meta.saver_def.restore_op_name:
        return
    if not model.checkpoint.with_suffix(".index").exists():
        return
    prefix, parts = draft.string_input(), list(_parts(draft, _Objects(draft)))
    done: list[str] = []
    # An object's own functions may read the variables that it holds, so those come first.
    for is_variable in (True, False):
        after = f"^{draft.group(done)}"
        for part in (part for kind, part in parts if kind is is_variable and part.types):
            read = draft.add("RestoreV2", prefix, part.keys, part.slices, dtypes=part.types)
            tensors = [f"{read.name}:{number}" for number in range(len(part.types))]
            done.append(part.restore(*tensors, after).name)
    draft.set_saver(prefix, _save(draft, prefix, [part for _, part in parts]), draft.group(done))
