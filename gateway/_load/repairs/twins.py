"""Makes one variable of the two that tf.saved_model.save writes for each of Keras 3's.

The signatures use one of them, and the saver restores and saves the other.
"""

from collections.abc import Iterator

from gateway._graph import objects
from gateway._graph.graph import callee, node_name, shared_name
from gateway._load.repairs.draft import Draft
from gateway._tf.protos import Message


def _restored_handles(draft: Draft) -> Iterator[tuple[str, Message]]:
    """Yields each key of the checkpoint with the variable that the saver restores it into."""
    graph = draft.model.graph
    call = graph.nodes.get(node_name(draft.model.meta.saver_def.restore_op_name))
    function = call and graph.functions.get(callee(call) or "")
    if call is None or function is None:
        return
    given = dict(zip((arg.name for arg in function.signature.input_arg), call.input, strict=False))
    body = {node.name: node for node in function.node_def}
    for node in body.values():
        if node.op != "AssignVariableOp" or node.input[0] not in given:
            continue
        value = node.input[1]
        for _ in body:  # a damaged graph may have a cycle
            source = body.get(node_name(value))
            if source is None or source.op != "Identity":
                break
            value = source.input[0]
        handle = graph.nodes.get(node_name(given[node.input[0]]))
        if source is not None and source.op == "RestoreV2" and handle is not None:
            keys = body[node_name(source.input[1])].attr["value"].tensor.string_val
            yield keys[int(value.rpartition(":")[2])].decode(), handle


def repair(draft: Draft) -> None:
    """Gives each twin the other's name. A saver that lacks a twin is dropped, to be replaced."""
    graph, meta = draft.model.graph, draft.model.meta
    if not meta.saver_def.restore_op_name:
        return
    restored = {node.name for node in graph.ancestors([meta.saver_def.restore_op_name])}
    missed = {
        index: node
        for index, tensor in draft.bound.items()
        if (node := graph.nodes.get(node_name(tensor))) is not None
        and node.op == "VarHandleOp"
        and node.name not in restored
    }
    if not missed:
        return
    saved, twins = draft.checkpoint_objects.nodes, dict(_restored_handles(draft))
    for index, node in missed.items():
        key = objects.variable_key(saved[index]) if index < len(saved) else None
        if key in twins:
            twins[key].attr["shared_name"].s = shared_name(node) or node.name.encode()
            draft.is_edited = True
        elif key is not None and draft.model.has_objects:
            meta.ClearField("saver_def")
