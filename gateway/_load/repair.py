"""Load-time steps that Python's loader takes and the C API's does not."""

from collections.abc import Iterator

from gateway import _native
from gateway._load.plan import Setup
from gateway._load.read.graph import callee, node_name
from gateway._load.read.saved_model import INIT_SIGNATURE, SavedModel
from gateway._tf import protos
from gateway._tf.protos import Message

_SCOPE = "gateway_repair"
_STRING, _RESOURCE = 7, 20


def _init_ops(model: SavedModel) -> list[str]:
    """What TensorFlow's loader runs after restoring."""
    signatures = model.meta.signature_def
    if INIT_SIGNATURE in signatures:
        return [info.name for info in signatures[INIT_SIGNATURE].outputs.values()]
    return model.collection("saved_model_main_op") or model.collection("legacy_init_op")


def _initialise_tables(model: SavedModel) -> Setup | None:
    """Runs the TensorFlow 1 table initialisers that the model's init op leaves out."""
    done = {node.name for node in model.graph.ancestors(_init_ops(model))}
    initialisers = dict.fromkeys(map(node_name, model.collection("table_initializer")))
    left = tuple(name for name in initialisers if name not in done and name in model.graph.nodes)
    assets = tuple((tensor, str(path)) for tensor, path in model.assets)
    return Setup(left, string_feeds=assets) if left else None


def _bound_variables(model: SavedModel) -> Iterator[tuple[Message, int]]:
    """Each variable that a top-level call captures, and its id in the object graph.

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
    node = _add_node(graph, name, "Const", dtype=_STRING)
    tensor = node.attr["value"].tensor
    tensor.dtype = _STRING
    tensor.tensor_shape.dim.add(size=len(values))
    tensor.string_val.extend(value.encode() for value in values)
    return str(node.name)


def _restore_variables(model: SavedModel) -> Setup | None:
    """Fills the variables that the signatures read and the restore op misses.

    tf.saved_model.save writes each Keras 3 variable twice, and restores the unused twin.
    """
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
    prefix = _add_node(graph, "prefix", "Placeholder", dtype=_STRING).name
    names = _add_strings(graph, "names", [key for _, key in wanted])
    slices = _add_strings(graph, "slices", [""] * len(wanted))
    restore = _add_node(graph, "restore", "RestoreV2", prefix, names, slices)
    inputs, targets = [], []
    for index, (node, _) in enumerate(wanted):
        dtype = node.attr["dtype"].type
        restore.attr["dtypes"].list.type.append(dtype)
        handle = _add_node(graph, f"handle_{index}", "Placeholder", dtype=_RESOURCE).name
        value = f"{restore.name}:{index}"
        assign = _add_node(graph, f"assign_{index}", "AssignVariableOp", handle, value, dtype=dtype)
        inputs.append((handle, node.name))
        targets.append(assign.name)
    feeds = ((prefix, str(model.checkpoint)),)
    return Setup(tuple(targets), feeds, graph.SerializeToString(), tuple(inputs))


def setup_steps(model: SavedModel) -> tuple[Setup, ...]:
    return tuple(step for step in (_restore_variables(model), _initialise_tables(model)) if step)
