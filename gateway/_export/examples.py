"""Checks that an exported model answers example inputs as the original does."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from gateway import _native
from gateway._api.model import Model
from gateway._api.values import Array, taken_apart
from gateway._errors import GatewayError, StatusCode
from gateway._export.endpoints import Endpoint
from gateway._export.folding import Tensor
from gateway._tf import dtypes

# Graph optimisation reorders arithmetic. By the size of a number in bytes, this much of the largest
# value in an output is put down to rounding.


@dataclass(frozen=True)
class Call:
    """Pairs one example, by its number, with a signature that it fits."""

    number: int
    key: str
    inputs: dict[str, Tensor]


def _tensor(value: Any, spec: Any) -> Tensor:
    if isinstance(spec, tf.SparseTensorSpec):
        if not hasattr(value, "dense_shape"):
            raise TypeError("it must be a tf.SparseTensor or a gateway.Sparse")
        values = tf.convert_to_tensor(value.values, spec.dtype)
        tensor = tf.SparseTensor(value.indices, values, value.dense_shape)
    elif not isinstance(spec, tf.RaggedTensorSpec):
        tensor = tf.convert_to_tensor(value, spec.dtype)
    elif hasattr(value, "nested_row_splits"):
        values = tf.convert_to_tensor(value.flat_values, spec.dtype)
        splits = [tf.cast(level, spec.row_splits_dtype) for level in value.nested_row_splits]
        tensor = tf.RaggedTensor.from_nested_row_splits(values, splits)
    else:
        rows = value.numpy() if tf.is_tensor(value) else value
        tensor = tf.ragged.constant(
            rows, spec.dtype, spec.ragged_rank, row_splits_dtype=spec.row_splits_dtype
        )
    if not spec.shape.is_compatible_with(tensor.shape):
        raise ValueError(f"its shape is {tensor.shape}, and must be {spec.shape}")
    return tensor


def _fitted(example: Mapping[str, Any], endpoint: Endpoint) -> dict[str, Tensor] | str:
    """Returns the example as the endpoint's inputs, or says why it cannot be."""
    if example.keys() != endpoint.inputs.keys():
        return f"takes the inputs {list(endpoint.inputs)}, not {list(example)}"
    inputs = {}
    for name, spec in endpoint.inputs.items():
        try:
            inputs[name] = _tensor(example[name], spec)
        except (TypeError, ValueError, OverflowError, tf.errors.OpError) as error:
            return f'cannot take this "{name}": {error}'
    return inputs


def calls(examples: Any, endpoints: Mapping[str, Endpoint]) -> list[Call]:
    """Pairs each example with every signature that it fits."""
    listed = [examples] if isinstance(examples, Mapping) else examples
    listed = list(listed) if np.iterable(listed) else [listed]
    found = []
    for number, example in enumerate(listed, 1):
        if not isinstance(example, Mapping):
            names = ", ".join(f"{name!r}: ..." for name in next(iter(endpoints.values())).inputs)
            raise GatewayError(f"An example is a dict of inputs by name: examples=[{{{names}}}].")
        fits = {key: _fitted(example, endpoint) for key, endpoint in endpoints.items()}
        if all(isinstance(fit, str) for fit in fits.values()):
            reasons = " ".join(f'Signature "{key}" {fit}.' for key, fit in fits.items())
            raise GatewayError(f"Example {number} fits no signature. {reasons}")
        found += [Call(number, key, fit) for key, fit in fits.items() if not isinstance(fit, str)]
    return found


def _arrays(value: Any) -> list[Array]:
    return [
        np.asarray(part.numpy(), part.dtype.as_numpy_dtype) if tf.is_tensor(part) else part
        for part in taken_apart(value)[1]
    ]


def _mismatch(wanted: Array, got: Array) -> tuple[int, ...] | None:
    """Returns the index of an element that differs by more than rounding, if there is one."""
    if wanted.dtype.kind in "biuO":
        return next(map(tuple, np.argwhere(np.asarray(wanted != got))[:1].tolist()), None)
    dtype = dtypes.BY_NAME[wanted.dtype.name]
    distance, at = _native.difference(
        dtype.code, got.tobytes(), wanted.tobytes(), _native.LEAST_FLOOR
    )
    if distance <= _native.TOLERANCE:
        return None
    return tuple(map(int, np.unravel_index(at // dtype.width, wanted.shape)))


def _differences(wanted: Mapping[str, Any], got: Mapping[str, Any]) -> Iterator[str]:
    if wanted.keys() != got.keys():
        yield f"the outputs are {sorted(got)}, where the original gives {sorted(wanted)}"
        return
    for name in wanted:
        originals, exported = _arrays(wanted[name]), _arrays(got[name])
        forms = [", ".join(f"{a.dtype}{list(a.shape)}" for a in s) for s in (exported, originals)]
        if forms[0] != forms[1]:
            yield f'output "{name}" is {forms[0]}, where the original gives {forms[1]}'
            continue
        for ours, theirs in zip(exported, originals, strict=True):
            if (index := _mismatch(theirs, ours)) is not None:
                yield (
                    f'output "{name}" has {ours[index]} at {list(index)}, where the original '
                    f"gives {theirs[index]}"
                )


@contextlib.contextmanager
def keeping_state(root: Any) -> Iterator[None]:
    """Undoes what the block does to the variables and mutable tables that `root` tracks."""
    mutable = (tf.lookup.experimental.MutableHashTable, tf.lookup.experimental.DenseHashTable)
    with contextlib.ExitStack() as undo:
        for variable in root.variables:
            undo.callback(variable.assign, variable.read_value())
        for table in root.resources:
            if isinstance(table, mutable):
                undo.callback(table._restore_from_tensors, table._serialize_to_tensors())
        yield


def compare(model: Model, endpoints: Mapping[str, Endpoint], examples: list[Call]) -> None:
    for call in examples:
        where = f'Example {call.number}, signature "{call.key}"'
        try:
            wanted = endpoints[call.key].call(call.inputs)
        except Exception as error:  # the user's code runs here
            raise GatewayError(
                f"{where}: the original fails on it. Give inputs that it takes. "
                f"{type(error).__name__}: {error}"
            ) from error
        try:
            got = model.signatures[call.key](**call.inputs)
        except GatewayError as error:
            raise GatewayError(f"{where}: the export fails on it. {error}", error.code) from None
        if difference := next(_differences(wanted, got), None):
            raise GatewayError(
                f"{where}: {difference}. Nothing was published. Python state and Python's random "
                "numbers are frozen by tracing: keep state in a tf.Variable. If the model is meant "
                "to be random, export it without examples.",
                StatusCode.FAILED_PRECONDITION,
            )
