"""Leaves out the three ops with which Keras 3 lets an embedding's negative ids count from the end.

They take longer than the gather that follows, and a vocabulary or a hash gives no such id. If a
table does give one, the gather fails, and the core makes the call again on the model's own nodes.
TensorFlow logs that failure, so ids that come from the caller keep the three ops.
"""

import copy
import math
from dataclasses import replace

from gateway._load.tuned.nodes import Flat, Node, Tensor
from gateway._load.warmup import tensors


def _source(flat: Flat, tensor: Tensor, *through: str) -> Node:
    while (node := flat.nodes[tensor.node]).op in through and not node.is_shared:
        tensor = node.inputs[0]
    return node


def _scalar(flat: Flat, tensor: Tensor) -> float:
    """Returns the value of a constant number, and otherwise NaN."""
    node = _source(flat, tensor, "Identity")
    if node.op != "Const" or not node.is_constant:
        return math.nan
    _, shape, data = tensors.of_proto(node.name, node.attribute("value").tensor)
    return float(data[0]) if shape == () else math.nan


def _are_looked_up(flat: Flat, ids: Tensor) -> bool:
    node = _source(flat, ids, "Cast", "ExpandDims", "Identity", "Reshape", "Squeeze")
    if node.op == "LookupTableFindV2":
        return _scalar(flat, node.inputs[2]) >= 0
    return node.op.startswith("StringToHashBucket")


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
        and _scalar(flat, less.inputs[1]) == 0
        and _are_looked_up(flat, ids)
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
