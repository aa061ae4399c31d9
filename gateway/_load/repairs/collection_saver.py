"""Gives a TensorFlow 1 model that has no saver the one that Python makes: of its global variables.

TensorFlow Hub's first format is such a model.
"""

from gateway._graph.graph import node_name
from gateway._load.repairs.draft import Draft
from gateway._tf import dtypes
from gateway._tf.builder import Entry
from gateway._tf.protos import Message


def _entry(variable: Message, node: Message) -> Entry:
    dtype, part = dtypes.by_value(node.attr["dtype"].type), variable.save_slice_info_def
    if not variable.HasField("save_slice_info_def"):
        return Entry(node.name, dtype)
    extents = ":".join(f"{a},{b}" for a, b in zip(part.var_offset, part.var_shape, strict=False))
    return Entry(part.full_name, dtype, f"{' '.join(map(str, part.full_shape))} {extents}")


def repair(draft: Draft) -> None:
    model = draft.model
    if model.has_objects or model.meta.saver_def.restore_op_name:
        return
    variables = model.variables("variables")
    found = [(each, model.graph.nodes[node_name(each.variable_name)]) for each in variables]
    if not found:
        return
    prefix, entries = draft.string_input(), [_entry(*each) for each in found]
    values, assignments = [], []
    for (_, node), entry, value in zip(found, entries, draft.restore(prefix, entries), strict=True):
        if node.op == "VarHandleOp":
            values.append(draft.add("ReadVariableOp", node.name, dtype=entry.dtype).name)
            assignments.append(draft.add("AssignVariableOp", node.name, value, dtype=entry.dtype))
        else:
            values.append(node.name)
            assignments.append(draft.add("Assign", node.name, value, T=entry.dtype))
            assignments[-1].attr["validate_shape"].b = False
    restore = draft.group([node.name for node in assignments])
    draft.set_saver(prefix, draft.save(prefix, entries, values), restore)
