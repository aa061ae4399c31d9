"""Builds lookup tables from the outputs of TensorFlow Transform's analyzers."""

from typing import Any

import numpy as np
import tensorflow as tf

from gateway._errors import GatewayError
from gateway._export import folding
from gateway._export.folding import Tensor

__all__ = ["lookup"]


def _tensor(what: str, value: Any, hint: Any = None) -> Tensor:
    try:
        return tf.convert_to_tensor(value, dtype_hint=hint)
    except (TypeError, ValueError) as error:
        raise GatewayError(f"lookup's {what} must be a dense tensor: {error}") from error


def _key_type(queries: Tensor) -> Any:
    if queries.dtype.is_integer:
        return tf.int64
    if queries.dtype != tf.string:
        raise GatewayError(
            f"lookup's queries are {queries.dtype.name}. Keys and queries must be integers or "
            "strings: convert them with tf.cast or tf.strings.as_string."
        )
    return tf.string


def _check(keys: Tensor, values: Tensor, queries: Tensor, default: Tensor) -> None:
    if keys.dtype != tf.string if queries.dtype == tf.string else not keys.dtype.is_integer:
        raise GatewayError(
            f"lookup's keys are {keys.dtype.name} and its queries {queries.dtype.name}. Make both "
            "integers or both strings, with tf.strings.to_number or tf.strings.as_string."
        )
    if (
        not keys.shape.is_compatible_with([None])
        or values.shape.rank == 0
        or not keys.shape.is_compatible_with(values.shape[:1])
    ):
        raise GatewayError(
            f"lookup's keys have the shape {keys.shape} and its values {values.shape}. Give a "
            "vector of keys, and a value or a row of values for each."
        )
    if default.dtype != values.dtype:
        raise GatewayError(
            f"lookup's values are {values.dtype.name} and its default is {default.dtype.name}. "
            "Give a default of the values' type."
        )
    if default.shape.rank != 0 and not default.shape.is_compatible_with(values.shape[1:]):
        raise GatewayError(
            f"lookup's default has the shape {default.shape}. Give a scalar, or one value of the "
            f"shape {values.shape[1:]}."
        )


def _distinct(keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    unique, groups = tf.unique(keys)
    if len(unique) == len(keys):
        return keys, values
    kept = tf.gather(values, np.unique(groups, return_index=True)[1])
    given, taken = values.numpy(), tf.gather(kept, groups).numpy()
    clashes = np.argwhere((given != taken) & ((given == given) | (taken == taken)))  # NaN is NaN
    if len(clashes):
        key = keys.numpy().tolist()[clashes[0][0]]
        raise GatewayError(
            f"lookup's keys hold {key!r} twice, with different values. Give each key one value."
        )
    return unique, kept


def _table(keys: Tensor, **options: Any) -> Any:
    """Maps each key to its row, from 1, and others to 0. A table can hold few types of value."""
    rows = tf.range(1, tf.size(keys, tf.int64) + 1)
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, rows), 0, **options)


def _padded(values: Tensor) -> Tensor:
    """Adds a row 0, so that an unseen key has a row to read, even in an empty table."""
    row = tf.zeros(tf.concat([[1], tf.shape(values)[1:]], 0), values.dtype)
    return tf.concat([row, values], 0)


def _rows(keys: Tensor, values: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the row of each query, and the rows."""
    if not tf.executing_eagerly() and not tf.inside_function():
        # In a TensorFlow 1 graph, Transform runs a table's initialiser at the right time itself.
        # TensorFlow refuses an empty table, so that one gets a key, which maps to row 0.
        size = tf.size(keys, tf.int64)
        first = tf.cast(size > 0, tf.int64)
        entries = tf.lookup.KeyValueTensorInitializer(
            _padded(tf.cast(keys, queries.dtype))[first:], tf.range(first, size + 1)
        )
        return tf.lookup.StaticHashTable(entries, 0).lookup(queries), _padded(values)
    if folding.depends_on_arguments(keys, values):
        raise GatewayError(
            "lookup's keys and values depend on the function's arguments, but its table is built "
            "once. Give an analyzer's outputs or constants, and do not pass them as arguments to "
            "an inner tf.function."
        )
    if folding.awaits_analyzer(keys, values):
        # Transform traces again when the analyzer has run. This trace only tells it what waits
        # for what, so the result must depend on all three.
        size = tf.raw_ops.Size(input=keys, out_type=tf.int64)
        return tf.fill(tf.raw_ops.Shape(input=queries), size * 0), _padded(values)
    is_eager = tf.executing_eagerly()
    with tf.init_scope():
        keys, values = folding.value(keys), folding.value(values)
        _check(keys, values, queries, tf.zeros([], values.dtype))  # the sizes are known only now
        keys, values = _distinct(tf.cast(keys, queries.dtype), values)
        # An anonymous table is freed after use, but cannot be saved.
        table = _table(keys, experimental_is_anonymous=is_eager) if len(keys) else None
        values = _padded(values)
    return tf.zeros_like(queries, tf.int64) if table is None else table.lookup(queries), values


def _lookup_dense(keys: Any, values: Any, queries: Any, default: Any) -> Tensor:
    queries = _tensor("queries", queries)
    key_type = _key_type(queries)
    keys = _tensor("keys", keys, key_type)
    is_empty = isinstance(values, list | tuple) and not values
    values = _tensor("values", values, _tensor("default", default).dtype if is_empty else None)
    default = _tensor("default", default, values.dtype)
    _check(keys, values, queries, default)
    rows, table = _rows(keys, values, tf.cast(queries, key_type))
    rows.set_shape(queries.shape)
    ones = tf.ones([tf.rank(table) - 1], tf.int32)
    is_known = tf.reshape(rows > 0, tf.concat([tf.shape(rows), ones], 0))
    result = tf.where(is_known, tf.gather(table, rows), default, name="result")
    result.set_shape(queries.shape.concatenate(table.shape[1:]))
    return result


def _lookup(keys: Any, values: Any, queries: Any, default: Any) -> Any:
    # Transform matches tensors between traces by name. The scope keeps the ops made here, which
    # differ from trace to trace, from renumbering the caller's.
    with tf.name_scope("gateway_lookup"):
        if isinstance(queries, tf.RaggedTensor):
            found = _lookup_dense(keys, values, queries.flat_values, default)
            return queries.with_flat_values(found)
        if not isinstance(queries, tf.SparseTensor):
            return _lookup_dense(keys, values, queries, default)
        found = _lookup_dense(keys, values, queries.values, default)
        if found.shape.rank not in (1, None):
            raise GatewayError(
                "lookup's values have a row for each key, which a sparse result cannot hold. Give "
                "ragged or dense queries, or look up one column at a time."
            )
        return queries.with_values(found)


def lookup(keys: Any, values: Any, queries: Any, default: Any) -> Any:
    """Maps each query to its key's value, through a table that is built once.

    Args:
        keys: A vector of integers or strings: an analyzer's output, a constant, or anything that
            is computed from those alone.
        values: The same, of any type, with a value or a row of values for each key.
        queries: A dense, ragged or sparse tensor of keys.
        default: The value for a query that is not among the keys.

    Returns:
        A tensor of the queries' kind and shape, followed by the shape of one value.
    """
    return tf.autograph.experimental.do_not_convert(_lookup)(keys, values, queries, default)
