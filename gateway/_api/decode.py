"""Makes results of what the core returns. Each is a copy that its holder may change."""

from typing import Any

import numpy as np

from gateway._api.values import Array, Ragged, Sparse, Value
from gateway._tf.dtypes import CODES, NAMES

_STRING, _BFLOAT16 = CODES["string"], CODES["bfloat16"]
_DENSE, _RAGGED = 0, 1

BUFFER_DTYPES = {
    code: np.dtype("uint16" if code == _BFLOAT16 else name)  # bfloat16 has no buffer format
    for code, name in NAMES.items()
    if code != _STRING
}
"""What the core allocates for each of TensorFlow's dtype numbers."""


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
