"""Gives a parsed model a signature, from the names of tensors."""

import difflib
import re
from collections.abc import Mapping, Sequence

from gateway._errors import GatewayError, StatusCode
from gateway._graph.flat.nodes import outputs_of
from gateway._graph.saved_model import SavedModel
from gateway._graph.signatures import Signature, read
from gateway._tf import dtypes
from gateway._tf.runtime import runtime

KEY = "serving_default"
_TENSOR = re.compile(r"(.*?)(?::(\d{1,9}))?", re.DOTALL | re.ASCII)


def _parts(tensor: str) -> tuple[str, int]:
    found = _TENSOR.fullmatch(tensor)
    assert found is not None
    return found[1], int(found[2] or 0)


def _codes(model: SavedModel, name: str) -> list[int] | None:
    """Returns the dtypes of a node's outputs, or None if its op is not registered."""
    node, functions = model.graph.nodes[name], model.graph.functions
    is_known = node.op in functions or runtime().has_op(node.op)
    return [output.dtype for output in outputs_of(node, functions)] if is_known else None


def _checked(model: SavedModel, tensor: str) -> str:
    name, slot = _parts(tensor)
    if name not in model.graph.nodes:
        near = ", ".join(difflib.get_close_matches(name, model.graph.nodes))
        cure = f"Similar names are: {near}." if near else "`gateway inspect` suggests some."
        raise GatewayError(f'{model.title} has no node "{name}". {cure}', StatusCode.NOT_FOUND)
    if (codes := _codes(model, name)) is not None:
        if slot >= len(codes):
            raise GatewayError(
                f'{model.title} has no tensor "{tensor}": the node "{name}" has {len(codes)} '
                f"output{'s' * (len(codes) != 1)}. `gateway inspect` suggests some tensors.",
                StatusCode.NOT_FOUND,
            )
        if dtypes.of(codes[slot]) is dtypes.OTHER:
            raise GatewayError(
                f'"{tensor}" is a resource or a variant, which a caller can neither give nor take. '
                "Name a tensor of numbers or strings."
            )
    return f"{name}:{slot}"


def keyed(model: SavedModel, given: Sequence[str]) -> dict[str, str]:
    """Reads each [KEY=]TENSOR. A key that is left out is the node's name, as an identifier."""
    pairs = [each.rpartition("=")[::2] for each in given]
    found: dict[str, str] = {}
    for key, tensor in pairs:
        if key and key in found:
            raise GatewayError(f'The key "{key}" is given twice. Give each tensor its own key.')
        if key:
            found[key] = _checked(model, tensor)
    for tensor in dict.fromkeys(_checked(model, tensor) for key, tensor in pairs if not key):
        key = re.sub(r"\W", "_", tensor.removesuffix(":0"))
        while key in found:
            key += "_"
        found[key] = tensor
    return found


def add(
    model: SavedModel,
    inputs: Mapping[str, str],
    outputs: Mapping[str, str],
    shapes: Mapping[str, Sequence[int]],
) -> Signature:
    """`shapes` has each tensor whose rank is known, with -1 for an unknown size."""
    signature = model.meta.signature_def[KEY]
    signature.method_name = "tensorflow/serving/predict"
    for infos, tensors in (signature.inputs, inputs), (signature.outputs, outputs):
        for key, tensor in tensors.items():
            name, slot = _parts(tensor)
            codes, info = _codes(model, name), infos[key]
            info.name, info.dtype = tensor, codes[slot] if codes else dtypes.OTHER.code
            info.tensor_shape.unknown_rank = tensor not in shapes
            for size in shapes.get(tensor, ()):
                info.tensor_shape.dim.add(size=size)
    return read(model, KEY)
