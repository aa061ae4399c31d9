"""Relates a TensorFlow 2 model's object graph to its top-level tensors and its checkpoint."""

from gateway import _native
from gateway._graph.graph import callee, data_inputs
from gateway._graph.saved_model import SavedModel
from gateway._tf import protos
from gateway._tf.protos import Message

GRAPH_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH"


def bound_tensors(model: SavedModel) -> dict[int, str]:
    """Maps the id of each object that a top-level call captures to the tensor that it is given.

    The call's last inputs line up with the function's bound inputs. Names would not do: Keras
    repeats them.
    """
    saved = model.meta.object_graph_def.concrete_functions
    found: dict[int, str] = {}
    for call in model.graph.nodes.values():
        if (name := callee(call)) is not None and name in saved:
            found.update(zip(saved[name].bound_inputs[::-1], data_inputs(call)[::-1], strict=False))
    return found


def in_checkpoint(model: SavedModel) -> Message:
    """Returns the checkpoint's TrackableObjectGraph, whose nodes have the same ids."""
    serialized = _native.checkpoint_string(str(model.checkpoint), GRAPH_KEY)
    return protos.message("TrackableObjectGraph").FromString(serialized)


def variable_key(saved: Message) -> str | None:
    """Returns the key under which the checkpoint has the value of one of its nodes."""
    keys = (each.checkpoint_key for each in saved.attributes if each.name == "VARIABLE_VALUE")
    return next(keys, None)
