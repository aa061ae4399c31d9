"""Makes results of what the core returns. Each is a copy that its holder may change."""

from typing import Any

import numpy as np

from gateway._api.values import Array, Ragged, Sparse, Value
from gateway._graph.specs import KINDS
from gateway._tf import dtypes

_STRING, _BFLOAT16 = dtypes.STRING.code, dtypes.BFLOAT16.code
_DENSE, _RAGGED = KINDS.index("dense"), KINDS.index("ragged")

BUFFER_DTYPES = {
    # numpy has no bfloat16, so the core writes its bits.
    dtype.code: np.dtype(dtype.array_code if dtype is dtypes.BFLOAT16 else dtype.name)
    for dtype in dtypes.ALL
    if dtype is not dtypes.STRING
}
"""The core allocates an output as this numpy type, by TensorFlow's code for it."""


def _array(code: int, shape: list[int], data: Any) -> Array:
    if code == _STRING:
        return np.fromiter(data, object, len(data)).reshape(shape)
    if code == _BFLOAT16:
        import ml_dtypes

        data = data.view(ml_dtypes.bfloat16)
    return data  # type: ignore[no-any-return]


def decode(output: tuple[int, list[tuple[int, list[int], Any]]]) -> Value:
    kind, parts = output
    if kind == _DENSE:
        return _array(*parts[0])
    arrays = [_array(*part) for part in parts]
    return Ragged(arrays[0], arrays[1:]) if kind == _RAGGED else Sparse(*arrays)
