"""Lets a signature return one of its inputs. A session refuses to fetch a tensor that is fed."""

from dataclasses import replace

from gateway._graph.specs import Port
from gateway._load.repairs.draft import Draft
from gateway._tf import dtypes


def _in_full(tensor: str) -> str:
    return tensor if ":" in tensor else f"{tensor}:0"


def _dtype(draft: Draft, tensor: str, stated: dict[str, int]) -> int:
    """Old exporters misstate a signature's types, so a placeholder's word comes first."""
    node = draft.model.graph.nodes.get(tensor.partition(":")[0])
    is_placeholder = node is not None and node.op.startswith("Placeholder")
    return int(node.attr["dtype"].type) if node and is_placeholder else stated[tensor]


def _stated_types(draft: Draft, key: str) -> dict[str, int]:
    found: dict[str, int] = {}
    index = dtypes.INT64.code
    pending = list(draft.model.meta.signature_def[key].inputs.values())
    while pending:
        info = pending.pop()
        pending += info.composite_tensor.components
        coo = info.coo_sparse
        found |= dict.fromkeys([coo.indices_tensor_name, coo.dense_shape_tensor_name], index)
        found[info.name or coo.values_tensor_name] = dtypes.by_value(info.dtype)
    return {_in_full(tensor): dtype for tensor, dtype in found.items()}


def _with_copies(draft: Draft, key: str, port: Port, fed: set[str]) -> Port:
    tensors = list(map(_in_full, port.tensors))
    if fed.isdisjoint(tensors):
        return port
    stated = _stated_types(draft, key)
    copies = (
        draft.add("Identity", t, T=_dtype(draft, t, stated)).name if t in fed else t
        for t in tensors
    )
    return replace(port, stand_ins=tuple(copies))


def repair(draft: Draft) -> None:
    for key, signature in draft.signatures.items():
        fed = set(map(_in_full, signature.feeds))
        outputs = tuple(_with_copies(draft, key, port, fed) for port in signature.outputs)
        draft.signatures[key] = replace(signature, outputs=outputs)
