"""Fills the variables that the signatures read and the model's restore op misses.

tf.saved_model.save writes each Keras 3 variable twice, and restores the unused twin.
"""

from collections.abc import Iterator

from gateway import _native
from gateway._load.plan import Repair
from gateway._load.read.graph import callee, node_name
from gateway._load.read.saved_model import SavedModel
from gateway._tf import dtypes, protos
from gateway._tf.protos import Message

_SCOPE = "gateway_repair"


def _bound_variables(model: SavedModel) -> Iterator[tuple[Message, int]]:
    """Yields each variable that a top-level call captures, and its id in the object graph.

    The call's last inputs line up with the function's bound inputs. Names would not do: Keras
    repeats them.
    """
    saved = model.meta.object_graph_def.concrete_functions
    for call in model.graph.nodes.values():
        if (name := callee(call)) is None or name not in saved:
            continue
        tensors = [tensor for tensor in call.input if not tensor.startswith("^")]
        for tensor, bound in zip(tensors[::-1], saved[name].bound_inputs[::-1], strict=False):
            node = model.graph.nodes.get(node_name(tensor))
            if node is not None and node.op == "VarHandleOp":
                yield node, bound


def _checkpoint_keys(model: SavedModel) -> dict[int, str]:
    serialized = _native.checkpoint_string(str(model.checkpoint), "_CHECKPOINTABLE_OBJECT_GRAPH")
    objects = protos.message("TrackableObjectGraph").FromString(serialized).nodes
    return {
        index: attribute.checkpoint_key
        for index, saved in enumerate(objects)
        for attribute in saved.attributes
        if attribute.name == "VARIABLE_VALUE"
    }


def _add_node(graph: Message, name: str, op: str, *inputs: str, dtype: int = 0) -> Message:
    node = graph.node.add(name=f"{_SCOPE}/{name}", op=op, input=inputs)
    if dtype:
        node.attr["dtype"].type = dtype
    return node


def _add_strings(graph: Message, name: str, values: list[str]) -> str:
    node = _add_node(graph, name, "Const", dtype=dtypes.STRING.code)
    tensor = node.attr["value"].tensor
    tensor.dtype = dtypes.STRING.code
    tensor.tensor_shape.dim.add(size=len(values))
    tensor.string_val.extend(value.encode() for value in values)
    return str(node.name)


def repair(model: SavedModel) -> Repair | None:
    """Returns a step that assigns those variables from the checkpoint, if there are any."""
    restore_op = model.meta.saver_def.restore_op_name
    restored = {node.name for node in model.graph.ancestors([restore_op])}
    missed = {
        node.name: (node, i) for node, i in _bound_variables(model) if node.name not in restored
    }
    keys = _checkpoint_keys(model) if missed else {}
    wanted = [(node, keys[index]) for node, index in missed.values() if index in keys]
    if not wanted:
        return None
    graph = protos.message("GraphDef")()
    graph.versions.producer = model.graph.producer
    prefix = _add_node(graph, "prefix", "Placeholder", dtype=dtypes.STRING.code).name
    names = _add_strings(graph, "names", [key for _, key in wanted])
    slices = _add_strings(graph, "slices", [""] * len(wanted))
    restore = _add_node(graph, "restore", "RestoreV2", prefix, names, slices)
    inputs, targets = [], []
    for index, (node, _) in enumerate(wanted):
        dtype = node.attr["dtype"].type
        restore.attr["dtypes"].list.type.append(dtype)
        handle = _add_node(graph, f"handle_{index}", "Placeholder", dtype=dtypes.RESOURCE_CODE).name
        value = f"{restore.name}:{index}"
        assign = _add_node(graph, f"assign_{index}", "AssignVariableOp", handle, value, dtype=dtype)
        inputs.append((handle, node.name))
        targets.append(assign.name)
    feeds = ((prefix, str(model.checkpoint)),)
    return Repair(tuple(targets), feeds, graph.SerializeToString(), tuple(inputs))
