"""Finds the objects that own what a traced function captures, for saving to track."""

import gc
import itertools
import uuid
from collections.abc import Iterable, Iterator
from typing import Any

import tensorflow as tf
from tensorflow.python.trackable import resource

from gateway._errors import GatewayError, StatusCode
from gateway._export import hoisting
from gateway._export.folding import Tensor
from gateway._tf.runtime import runtime

_KEY_TYPES = (tf.string, tf.int64, tf.int32)
_VALUE_TYPES = (tf.int64, tf.int32, tf.string, tf.float32, tf.float64, tf.bool)


class _Table(tf.saved_model.experimental.TrackableResource):  # type: ignore[misc]
    """Owns the handle of a static table whose own object is gone, or cannot be saved."""

    def __init__(self, handle: Tensor, keys: Tensor, values: Tensor) -> None:
        super().__init__()
        self._resource_handle_value = handle  # the setter would take it from a living owner
        self._keys, self._values = keys, values
        self._shared_name = f"hash_table_{uuid.uuid4()}"

    def _create_resource(self) -> Tensor:
        return tf.raw_ops.HashTableV2(
            key_dtype=self._keys.dtype,
            value_dtype=self._values.dtype,
            shared_name=self._shared_name,
        )

    def _initialize(self) -> None:
        tf.raw_ops.LookupTableImportV2(
            table_handle=self.resource_handle, keys=self._keys, values=self._values
        )


def _contents(handle: Tensor) -> tuple[Tensor, Tensor]:
    # A handle does not tell its types. Exporting with the wrong ones aborts; finding only fails.
    for key, value in itertools.product(_KEY_TYPES, _VALUE_TYPES):
        try:
            with runtime().keeping_log_level(at_least=2):  # each failure would log a warning
                tf.raw_ops.LookupTableFindV2(
                    table_handle=handle, keys=tf.zeros([0], key), default_value=tf.zeros([], value)
                )
        except tf.errors.OpError:
            continue
        keys, values = tf.raw_ops.LookupTableExportV2(table_handle=handle, Tkeys=key, Tvalues=value)
        return keys, values
    raise GatewayError(
        "The function uses a variable, table or iterator whose Python object no longer exists. "
        "Keep a reference to it, or to the loaded model that holds it. If the function makes it, "
        "give the function itself, not a concrete function.",
        StatusCode.FAILED_PRECONDITION,
    )


def _owner(handle: Tensor) -> Any:
    reference = getattr(handle, "_parent_trackable", None)
    owner = reference and reference()
    if owner is None:
        return _Table(handle, *_contents(handle))
    # In TensorFlow Serving an anonymous table is made anew, and empty, by each call.
    is_anonymous = getattr(owner, "_is_anonymous", False)
    if not isinstance(owner, tf.lookup.StaticHashTable):
        if is_anonymous:
            raise GatewayError(
                f"An anonymous {type(owner).__name__} loses its contents in TensorFlow Serving. "
                "Make it without experimental_is_anonymous."
            )
        return owner
    entries = owner._initializer
    if isinstance(entries, tf.lookup.KeyValueTensorInitializer):
        tensors = (entries._keys, entries._values)
        if any(map(tf.is_symbolic_tensor, tensors)):  # an earlier trace made it, and kept it
            return _Table(handle, *map(hoisting.constant, tensors))
    return _Table(handle, *_contents(handle)) if is_anonymous else owner


def _needs(owner: Any) -> Iterator[Tensor]:
    """Yields what setting a resource up captures in turn, such as the path of its vocabulary."""
    if isinstance(owner, resource.CapturableResource):

        def set_up() -> None:
            owner._create_resource()
            owner._initialize()

        yield from tf.compat.v1.wrap_function(set_up, []).captured_inputs


def _assets(tensors: Iterable[Tensor]) -> list[Any]:
    """Searches the heap for the assets with these paths, since a path does not point back.

    The path of an asset that is not tracked is saved as a constant.
    """
    paths = {id(tensor) for tensor in tensors if tensor.dtype == tf.string}
    candidates = gc.get_objects() if paths else []
    assets = (each for each in candidates if issubclass(type(each), tf.saved_model.Asset))
    return [asset for asset in assets if id(getattr(asset, "_path", None)) in paths]


def root_for(functions: Iterable[Any]) -> Any:
    """Makes an object that tracks these concrete functions and all they need, and nothing else."""
    root = tf.__internal__.tracking.AutoTrackable()
    root.functions = list(functions)
    pending = [tensor for function in root.functions for tensor in function.captured_inputs]
    seen: dict[int, Tensor] = {}
    owners = []
    while pending:
        tensor = pending.pop(0)
        if id(tensor) not in seen:
            seen[id(tensor)] = tensor
            if tensor.dtype == tf.resource:
                owners.append(_owner(tensor))
                pending += _needs(owners[-1])
    root.variables = [owner for owner in owners if isinstance(owner, tf.Variable)]
    root.resources = [owner for owner in owners if not isinstance(owner, tf.Variable)]
    root.assets = _assets(seen.values())
    return root
