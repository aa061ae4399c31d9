"""Works out, while a function is being traced, the values that no call of it can change."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import tensorflow as tf

from gateway._errors import GatewayError, StatusCode

Tensor: TypeAlias = Any

# In this collection TensorFlow Transform lists stand-ins for the analyzers that have yet to run.
_PENDING_ANALYZERS = "tft_tensor_replacements"


def _ancestors(tensor: Tensor) -> list[Any]:
    found = {}
    pending = [tensor.op]
    while pending:
        op = pending.pop()
        if op.name not in found:
            found[op.name] = op
            pending += [*(each.op for each in op.inputs), *op.control_inputs]
    return list(found.values())


def _captures(tensor: Tensor, ops: Iterable[Any]) -> dict[str, Tensor]:
    """Returns the tensors from outside that are among `ops`, by their names inside."""
    names = {op.name for op in ops if op.type == "Placeholder"}
    return {inner.name: outer for outer, inner in tensor.graph.captures if inner.op.name in names}


def _sources(tensor: Tensor) -> set[str]:
    if not tf.is_symbolic_tensor(tensor):
        return set()
    ops = _ancestors(tensor)
    captures = _captures(tensor, ops)
    analyzers = {sink.tensor.op for sink in tensor.graph.get_collection(_PENDING_ANALYZERS)}
    found: set[str] = set().union(*map(_sources, captures.values()))
    for op in ops:
        if op in analyzers:
            found.add("analyzer")
        elif op.type == "Placeholder" and op.outputs[0].name not in captures:
            found.add("argument")
    return found


def depends_on_arguments(*tensors: Tensor) -> bool:
    return any("argument" in _sources(tensor) for tensor in tensors)


def awaits_analyzer(*tensors: Tensor) -> bool:
    return any("analyzer" in _sources(tensor) for tensor in tensors)


def value(tensor: Tensor) -> Tensor:
    """Computes a tensor that depends on no argument and awaits no analyzer."""
    if not tf.is_symbolic_tensor(tensor):
        return tensor
    ops = _ancestors(tensor)
    captures = {name: value(outer) for name, outer in _captures(tensor, ops).items()}
    part = tf.compat.v1.GraphDef(node=[op.node_def for op in ops])
    part.versions.CopyFrom(tensor.graph.graph_def_versions)
    if any(a.HasField("func") or a.list.func for node in part.node for a in node.attr.values()):
        part.library.CopyFrom(tensor.graph.as_graph_def().library)

    def compute() -> Tensor:
        graph = tf.compat.v1.get_default_graph()
        inputs = {name: graph.capture(outer) for name, outer in captures.items()}
        return tf.graph_util.import_graph_def(part, inputs, [tensor.name])[0]

    with tf.init_scope():
        try:
            return tf.compat.v1.wrap_function(compute, [])()
        except tf.errors.OpError as error:
            raise GatewayError(
                "A table is built before the first call, and its contents could not be worked out "
                f"then. Make them from constants or files that exist. TensorFlow says: {error}",
                StatusCode(error.error_code),
            ) from error
