"""Defines the ragged and sparse values that calls take and give, and takes them apart."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gateway._errors import GatewayError
from gateway._graph.specs import Kind
from gateway._public import public

Array: TypeAlias = NDArray[Any]


MAX_DEPTH = 32
MAX_ADDED = 250_000_000
"""Lists that repeat may expand by this many items, which take gigabytes to flatten."""


def _check_extent(values: Any, what: str) -> None:
    """Follows the first items, from which numpy takes the shape that it then fills."""
    size = 1
    for _ in range(MAX_DEPTH + 1):
        if not isinstance(values, list | tuple) or not values:
            return
        size, values = size * len(values), values[0]
        if size > MAX_ADDED:
            break
    raise GatewayError(
        f"The {what} are lists nested over {MAX_DEPTH} deep, or of over {MAX_ADDED:,} items. Give "
        "a numpy array."
    )


def _array(values: Any, what: str, empty: type | None = None) -> Array:
    """Makes an array. Text becomes objects, since numpy's strings drop trailing NUL bytes."""
    if isinstance(values, np.ndarray):
        return values
    _check_extent(values, what)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise GatewayError(f"The {what} are jagged. Give rows of one length.") from error
    if array.dtype.kind in "SU":
        return np.array(values, dtype=object)
    return array.astype(empty) if empty and array.size == 0 else array


@public
@dataclass(frozen=True, eq=False, init=False)
class Ragged:
    """Holds rows of different lengths, laid out as in tf.RaggedTensor.

    `Ragged([1, 2, 3], [[0, 2, 3]])` is `[[1, 2], [3]]`. As an input, nested lists do as well.
    """

    flat_values: Array
    nested_row_splits: tuple[Array, ...]
    """For each ragged dimension from the outermost, these give each row's start, and the end."""

    def __init__(self, flat_values: Any, nested_row_splits: Sequence[Any]) -> None:
        splits = tuple(_array(level, "row splits") for level in nested_row_splits)
        object.__setattr__(self, "flat_values", _array(flat_values, "flat values"))
        object.__setattr__(self, "nested_row_splits", splits)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.flat_values.dtype

    @property
    def shape(self) -> tuple[int | None, ...]:
        """The shape has None for each ragged dimension."""
        ragged = (None,) * len(self.nested_row_splits)
        return (len(self), *ragged, *self.flat_values.shape[1:])

    def __len__(self) -> int:
        splits = self.nested_row_splits
        return len(splits[0]) - 1 if splits else len(self.flat_values)

    def tolist(self) -> list[Any]:
        rows: list[Any] = self.flat_values.tolist()
        for splits in reversed(self.nested_row_splits):
            rows = [rows[start:end] for start, end in itertools.pairwise(splits.tolist())]
        return rows


@public
@dataclass(frozen=True, eq=False, init=False)
class Sparse:
    """Holds values at given indices, laid out as in tf.SparseTensor."""

    indices: Array
    """These have the shape [number of values, rank]."""
    values: Array
    dense_shape: Array

    def __init__(self, indices: Any, values: Any, dense_shape: Any) -> None:
        object.__setattr__(self, "indices", _array(indices, "sparse indices", np.int64))
        object.__setattr__(self, "values", _array(values, "sparse values"))
        object.__setattr__(self, "dense_shape", _array(dense_shape, "dimensions", np.int64))

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.dense_shape.tolist())

    def tolist(self) -> Any:
        """Returns the dense form, with zero, False or b"" where there is no value."""
        dense = np.full(self.shape, b"" if self.dtype.kind == "O" else 0, self.dtype)
        for index, value in zip(self.indices.tolist(), self.values, strict=True):
            dense[tuple(index)] = value
        return dense.tolist()


Value: TypeAlias = Array | Ragged | Sparse


def taken_apart(value: Any) -> tuple[Kind, list[Any]]:
    """Returns a value's kind, and its parts in the order of the graph's tensors.

    It goes by attributes, so that TensorFlow's own ragged and sparse tensors do too.
    """
    if hasattr(value, "nested_row_splits"):
        return "ragged", [value.flat_values, *value.nested_row_splits]
    if hasattr(value, "dense_shape") and hasattr(value, "indices"):
        return "sparse", [value.indices, value.values, value.dense_shape]
    return "dense", [value]
