"""Ragged and sparse values."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gateway._errors import GatewayError

Array: TypeAlias = NDArray[Any]


def _array(values: Any, what: str, empty: type | None = None) -> Array:
    """Text becomes an array of objects: numpy's own string types drop trailing NUL bytes."""
    if isinstance(values, np.ndarray):
        return values
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise GatewayError(f"The {what} are jagged. Give rows of one length.") from error
    if array.dtype.kind in "SU":
        return np.array(values, dtype=object)
    return array.astype(empty) if empty and array.size == 0 else array


@dataclass(frozen=True, eq=False, init=False)
class Ragged:
    """Rows of different lengths, laid out as in tf.RaggedTensor.

    `Ragged([1, 2, 3], [[0, 2, 3]])` is `[[1, 2], [3]]`. As an input, nested lists do as well.
    """

    flat_values: Array
    nested_row_splits: tuple[Array, ...]
    """For each ragged dimension from the outermost, where each row begins, and then the end."""

    def __init__(self, flat_values: Any, nested_row_splits: Sequence[Any]) -> None:
        splits = tuple(_array(level, "row splits") for level in nested_row_splits)
        object.__setattr__(self, "flat_values", _array(flat_values, "flat values"))
        object.__setattr__(self, "nested_row_splits", splits)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.flat_values.dtype

    @property
    def shape(self) -> tuple[int | None, ...]:
        """With None for each ragged dimension."""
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


@dataclass(frozen=True, eq=False, init=False)
class Sparse:
    """Values at given indices, laid out as in tf.SparseTensor."""

    indices: Array
    """Of shape [number of values, rank]."""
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
        """The dense form, with zero, False or b"" where there is no value."""
        dense = np.full(self.shape, b"" if self.dtype.kind == "O" else 0, self.dtype)
        for index, value in zip(self.indices.tolist(), self.values, strict=True):
            dense[tuple(index)] = value
        return dense.tolist()


Value: TypeAlias = Array | Ragged | Sparse
