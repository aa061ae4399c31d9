"""Leaves out the three ops with which Keras 3 lets an embedding's negative ids count from the end.

They take longer than the gather that follows. Most ids come from a hash or a vocabulary that has no
negative one, or from the caller, whose ids the core looks at first. Should one come after all, the
gather fails, and the core makes the call again on the model's own nodes.
"""

import copy
from collections.abc import Collection
from dataclasses import replace

from gateway._graph.flat.nodes import Flat, Node, Tensor
from gateway._tf import dtypes, tensors


def _is(node: Node, *ops: str) -> bool:
    """A node that is fed does not run, whatever its op."""
    return node.op in ops and not (node.is_shared or node.is_gated)


def _source(flat: Flat, tensor: Tensor) -> Node:
    node = flat.nodes[tensor.node]
    while _is(
        node, "Cast", "ExpandDims", "Identity", "Reshape", "Squeeze", "StridedSlice", "Unpack"
    ):
        node = flat.nodes[node.inputs[0].node]
    return node


def _scalar(node: Node) -> object:
    if node.op != "Const" or not node.is_constant:
        return None
    _, shape, data = tensors.of_proto(node.name, node.attribute("value").tensor)
    return data[0] if shape == () else None


def _is_fixed(flat: Flat, node: Node) -> bool:
    """Says whether it is the same in every call, and so has no failure that could be lost."""
    is_plain = _is(node, "Cast", "Shape", "StridedSlice")
    return node.is_constant or (
        is_plain and all(_is_fixed(flat, flat.nodes[name]) for name in node.parents)
    )


def _wrapped_ids(flat: Flat, gather: Node) -> Tensor | None:
    """Returns `ids`, if the node gathers by where(ids < 0, ids + size, ids)."""
    # With batch dimensions, a negative id can reach into the batch before.
    if not _is(gather, "GatherV2", "ResourceGather") or gather.attribute("batch_dims").i:
        return None
    if not _is(select := flat.nodes[gather.inputs[1].node], "SelectV2"):
        return None
    less, add = (flat.nodes[tensor.node] for tensor in select.inputs[:2])
    ids = select.inputs[2]
    is_found = (
        _is(less, "Less")
        and _is(add, "AddV2")
        and less.inputs[0] == add.inputs[0] == ids
        and _scalar(flat.nodes[less.inputs[1].node]) == 0
        and flat.declared_shape(add.inputs[1]) == ()
        and _is_fixed(flat, flat.nodes[add.inputs[1].node])
        and not any(node.controls for node in (select, less, add))
    )
    return ids if is_found else None


def _all_wrapped_ids(flat: Flat) -> list[Tensor]:
    return [ids for node in flat.nodes.values() if (ids := _wrapped_ids(flat, node))]


def _table(flat: Flat, ids: Tensor) -> Node | None:
    """Returns the unchanging table that the ids come from, unless its default is negative."""
    if not _is(lookup := _source(flat, ids), "LookupTableFindV2"):
        return None
    table, default = flat.nodes[lookup.inputs[0].node], _scalar(_source(flat, lookup.inputs[2]))
    is_static = table.op == "HashTableV2" and table.is_shared
    return table if is_static and isinstance(default, int) and default >= 0 else None


def tables(flat: Flat) -> list[Node]:
    """Lists the tables whose values decide whether such ops can be left out."""
    return list(
        {
            table.name: table for ids in _all_wrapped_ids(flat) if (table := _table(flat, ids))
        }.values()
    )


def _is_fed(node: Node) -> bool:
    return node.op == "Placeholder" and node.outputs[0].dtype in (
        dtypes.INT32.code,
        dtypes.INT64.code,
    )


def fed(flat: Flat) -> list[Tensor]:
    """Lists the inputs that must have no negative number, if such ops are left out."""
    sources = (_source(flat, ids) for ids in _all_wrapped_ids(flat))
    return list(dict.fromkeys(Tensor(node.name) for node in sources if _is_fed(node)))


def unwrapped(flat: Flat, vocabularies: Collection[str]) -> Flat | None:
    """`vocabularies` are the tables with no negative value. Returns None if nothing changes."""

    def is_never_negative(ids: Tensor) -> bool:
        table, source = _table(flat, ids), _source(flat, ids)
        is_hashed = source.op.startswith("StringToHashBucket")
        return is_hashed or _is_fed(source) or (table is not None and table.name in vocabularies)

    changed = {}
    for name, node in flat.nodes.items():
        if (ids := _wrapped_ids(flat, node)) and is_never_negative(ids):
            definition = copy.deepcopy(node.definition)
            definition.attr["_XlaCompile"].b = False  # XLA would clamp the id
            inputs = (node.inputs[0], ids, *node.inputs[2:])
            changed[name] = replace(node, definition=definition, inputs=inputs)
    return replace(flat, nodes={**flat.nodes, **changed}) if changed else None
