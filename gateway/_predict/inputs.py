"""Makes a call's inputs of a predict request's rows ("instances") or columns ("inputs")."""

from collections.abc import Collection
from typing import Any

import numpy as np

from gateway._api.signature import Signature
from gateway._api.values import Sparse
from gateway._errors import GatewayError
from gateway._predict import values


def by_name(key: str, names: Collection[str], given: Any) -> dict[str, Any]:
    """Returns the value as inputs by name. The only input may come without its name."""
    if isinstance(given, dict):
        is_value = values.is_binary(given) or values.is_complex(given) or values.is_sparse(given)
        if len(names) != 1 or not is_value:
            return given
    if len(names) != 1:
        raise GatewayError(
            f'Signature "{key}" has {len(names)} inputs, so give an object with their names: '
            f"{', '.join(names) or '{}'}."
        )
    return dict.fromkeys(names, given)


def _float32(signature: Signature) -> set[str]:
    return {name for name, spec in signature.inputs.items() if spec.dtype == "float32"}


def _stacked(parts: list[Sparse]) -> Sparse:
    """Makes a batch of instances that are each a sparse tensor."""
    shapes = {part.shape for part in parts if part.dense_shape.ndim == 1}
    if len(shapes) != 1 or any(p.indices.size and p.indices.ndim != 2 for p in parts):
        raise GatewayError("Sparse instances need one dense_shape, and a list of lists as indices.")
    indices = [[row, *index] for row, part in enumerate(parts) for index in part.indices.tolist()]
    items = [value for part in parts for value in part.values.ravel().tolist()]
    return Sparse(indices, items, [len(parts), *shapes.pop()])


def from_rows(signature: Signature, instances: list[Any]) -> dict[str, Any]:
    key, names, float32 = signature.key, list(signature.inputs), _float32(signature)
    named = [by_name(key, names, instance) for instance in instances]
    for index, instance in enumerate(named):
        if instance.keys() != named[0].keys():
            raise GatewayError(
                f"Instance {index} has the inputs {', '.join(instance) or 'none'}, but instance 0 "
                f"has {', '.join(named[0]) or 'none'}. Give the same inputs in each."
            )
    inputs = {}
    for name in named[0]:
        owner, rows = f'Input "{name}"', [instance[name] for instance in named]
        inputs[name] = (
            _stacked([values.sparse(owner, row, name in float32) for row in rows])
            if all(map(values.is_sparse, rows))
            else values.dense(owner, rows, name in float32)
        )
    return inputs


def from_columns(signature: Signature, given: Any) -> dict[str, Any]:
    inputs, float32 = {}, _float32(signature)
    for name, value in by_name(signature.key, signature.inputs, given).items():
        read = values.sparse if values.is_sparse(value) else values.dense
        inputs[name] = read(f'Input "{name}"', value, name in float32)
    return inputs


def as_arrays(signature: Signature, inputs: dict[str, Any]) -> dict[str, Any]:
    """Makes arrays of the dense inputs, so that timing a call does not time the reading of lists.

    A call must have found them valid, since numpy would round what the core refuses.
    """
    arrays = dict(inputs)
    for name, spec in signature.inputs.items():
        if spec.kind == "dense" and np.size(np.array(inputs.get(name, ()), object)):
            dtype = {"string": "object", "bfloat16": "float32"}.get(spec.dtype, spec.dtype)
            arrays[name] = np.array(inputs[name], dtype)
    return arrays
