"""Moves the tables that a function builds out of it, while it is traced.

Left alone, TensorFlow puts such a table's initialiser in the function's body, and drops the Python
object that saving needs.
"""

import contextlib
import copy
import threading
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import tensorflow as tf
from tensorflow.python.eager.polymorphic_function import function_context
from tensorflow.python.trackable import resource

from gateway._errors import GatewayError
from gateway._export import folding
from gateway._export.folding import Tensor

_lock = threading.RLock()


def constant(tensor: Tensor) -> Tensor:
    """Returns the eager value of a table's keys, values or default."""
    if folding.depends_on_arguments(tensor):
        raise GatewayError(
            "A table is built from the function's arguments. TensorFlow would fill it in the first "
            "call, and give that call's answers ever after. Build it from constants or a file, or "
            "use a tf.lookup.experimental.MutableHashTable."
        )
    return folding.value(tensor)


def _build_table(
    build: Callable[..., None],
    table: Any,
    initializer: Any,
    default_value: Any,
    *args: Any,
    **kwargs: Any,
) -> None:
    if isinstance(initializer, tf.lookup.KeyValueTensorInitializer):
        initializer = copy.copy(initializer)
        initializer._keys = constant(initializer._keys)
        initializer._values = constant(initializer._values)
    elif not isinstance(initializer, tf.lookup.TextFileInitializer):
        build(table, initializer, default_value, *args, **kwargs)
        return
    default_value = constant(default_value)
    with tf.init_scope():
        build(table, initializer, default_value, *args, **kwargs)


@contextlib.contextmanager
def _intercepted(owner: Any, name: str, interceptor: Callable[..., Any]) -> Iterator[None]:
    """On this thread, the owner's function is given to `interceptor`, with its arguments.

    TensorFlow has a scope for creating resources, but a function's graph does not inherit it.
    """
    original, thread = vars(owner)[name], threading.get_ident()

    def stand_in(*args: Any, **kwargs: Any) -> Any:
        if threading.get_ident() == thread:
            return interceptor(original, *args, **kwargs)
        return original(*args, **kwargs)

    with mock.patch.object(owner, name, tf.autograph.experimental.do_not_convert(stand_in)):
        yield


@contextlib.contextmanager
def hoisted() -> Iterator[None]:
    """Hoists the tables that this thread builds in the block, for one thread at a time.

    The resources and assets that are made in the block also stay alive until it ends.
    """
    tracker, this_export = resource.ResourceTracker(), object()

    def build_asset(build: Callable[..., None], asset: Any, path: Any) -> None:
        build(asset, constant(path))
        tracker.add_resource(asset)

    def cache_key(make: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """A tf.function's earlier traces still have their tables inside, so none may match."""
        key = make(*args, **kwargs)
        return key._replace(context=(key.context, this_export))

    with (
        _lock,
        resource.resource_tracker_scope(tracker),
        _intercepted(tf.lookup.StaticHashTable, "__init__", _build_table),
        _intercepted(tf.saved_model.Asset, "__init__", build_asset),
        _intercepted(function_context, "make_function_context", cache_key),
    ):
        yield
