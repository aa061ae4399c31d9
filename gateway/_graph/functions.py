"""Lists the functions that a TensorFlow 2 model's objects hold."""

import collections

from gateway._graph.saved_model import SavedModel
from gateway._tf.protos import Message

_CONTAINERS = frozenset(
    {
        "_generic_user_object",
        "trackable_dict_wrapper",
        "trackable_list_wrapper",
        "trackable_tuple_wrapper",
    }
)


def _is_traced(node: Message) -> bool:
    return bool(node.HasField("bare_concrete_function") or node.function.concrete_functions)


def paths(model: SavedModel) -> list[tuple[str, ...]]:
    """Lists the attributes that lead from the root to each one that can be called.

    It looks into public sub-modules, lists and dicts, but not into Keras layers or resources, whose
    functions are their own machinery.
    """
    objects = model.meta.object_graph_def.nodes
    pending: collections.deque[tuple[int, tuple[str, ...]]] = collections.deque()
    pending += [(0, ())] if objects else []
    found, seen = [], {0}
    while pending:
        index, path = pending.popleft()
        for child in objects[index].children:
            name, node = child.local_name, objects[child.node_id]
            is_public = not name.startswith("_")
            if _is_traced(node) and (is_public or name == "__call__" or not path):
                found.append((*path, name))
            elif is_public and name != "keras_api" and child.node_id not in seen:
                seen.add(child.node_id)
                if node.user_object.identifier in _CONTAINERS:
                    pending.append((child.node_id, (*path, name)))
    return sorted(found, key=lambda path: (len(path), path))
