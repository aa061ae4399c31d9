"""Leaves out the three ops with which Keras 3 lets an embedding's negative ids count from the end.

They take longer than the gather that follows. Without them a negative id makes the gather fail, and
the core then makes the call again on the model's own nodes.
"""

import copy
from dataclasses import replace

from gateway._load.tuned.nodes import Flat, Node, Tensor
from gateway._load.warmup import tensors


def _is_zero(node: Node) -> bool:
    if node.op != "Const" or not node.is_constant:
        return False
    _, shape, data = tensors.of_proto(node.name, node.attribute("value").tensor)
    return shape == () and list(data) == [0]


def _plain_ids(flat: Flat, gather: Node) -> Tensor | None:
    """Returns `ids`, if the node gathers by where(ids < 0, ids + scalar, ids)."""
    # With batch dimensions, a negative id can reach into the batch before.
    if gather.op not in ("GatherV2", "ResourceGather") or gather.attribute("batch_dims").i:
        return None
    select = flat.nodes[gather.inputs[1].node]
    if select.op != "SelectV2":
        return None
    less, add = (flat.nodes[tensor.node] for tensor in select.inputs[:2])
    ids = select.inputs[2]
    is_found = (
        (less.op, add.op) == ("Less", "AddV2")
        and less.inputs[0] == add.inputs[0] == ids
        and _is_zero(flat.nodes[less.inputs[1].node])
        and flat.declared_shape(add.inputs[1]) == ()
        and not any(node.controls or node.is_gated for node in (select, less, add))
    )
    return ids if is_found else None


def unwrapped(flat: Flat) -> Flat | None:
    """Returns None if no gather has those ops."""
    changed = {}
    for name, node in flat.nodes.items():
        if ids := _plain_ids(flat, node):
            definition = copy.deepcopy(node.definition)
            definition.attr["_XlaCompile"].b = False  # XLA would clamp the id
            inputs = (node.inputs[0], ids, *node.inputs[2:])
            changed[name] = replace(node, definition=definition, inputs=inputs)
    return replace(flat, nodes={**flat.nodes, **changed}) if changed else None
