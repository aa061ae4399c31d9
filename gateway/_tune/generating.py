"""Makes up requests that have the shapes of a user's request, and none of its data.

A tuned model stores such requests for each load to check, and travels to places where the user's
own requests must not go.
"""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gateway._api.values import Array, Sparse
from gateway._load.plan import Plan
from gateway._tune import examples, padded
from gateway._tune.requests import Request

_WORDS = (
    b"the a of and to in is it on we day time house water small green open read far new".split()
)
_IMAGES = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"BM")
_SIDE = 64  # pixels


def _png(random: np.random.Generator) -> bytes:
    """TensorFlow's ops for JPEG and GIF decode this too."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    rows = b"".join(b"\0" + random.bytes(3 * _SIDE) for _ in range(_SIDE))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", _SIDE, _SIDE, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


class _Maker:
    """Replaces values. With `is_plain`, all numbers and texts are 1, which more models accept."""

    def __init__(self, *, is_plain: bool) -> None:
        self._is_plain, self._random = is_plain, np.random.default_rng(0)

    def _text(self, given: str | bytes) -> bytes:
        data = given.encode() if isinstance(given, str) else given
        if data.startswith(_IMAGES) and not data.isascii():
            return _png(self._random)
        if examples.features_of(data):  # its keys and lengths are the model's schema
            return bytes(examples.changed(data, lambda _, values: self.value(values)))
        words = self._random.integers(len(_WORDS), size=1 + data.count(b" "))
        return b"1" if self._is_plain else b" ".join(_WORDS[word] for word in words)

    def _array(self, given: Array) -> Array:
        if given.dtype.kind in "OSU":
            return np.array([self.value(each) for each in given.flat], object).reshape(given.shape)
        if self._is_plain:
            return np.ones_like(given)
        is_mask = padded.is_flags(given) and given.any()
        if given.dtype.kind in "fc" and not is_mask:
            return np.asarray(self._random.random(given.shape), given.dtype)
        # Ids up to the largest that was given are valid. A power of two does not reveal that one.
        most = 1 << int(given.real.max(initial=0)).bit_length() >> 1
        made = self._random.integers(min(most, 1), most + 1, given.shape, np.uint64)
        if most == 1 and given.ndim == 2:  # it may be a mask, so each row gets some padding
            row, position = np.ogrid[: given.shape[0], : given.shape[1]]
            made = made * (position <= (row + given.shape[1] // 2) % max(given.shape[1], 1))
        return np.asarray(made, given.dtype)

    def sparse_indices(self, given: Array, shape: Any) -> Array:
        """Keeps each value's row, and gives it the first free place there."""
        if not given.size:
            return given
        rows = np.sort(given[:, 0]) if len(shape) > 1 else np.zeros(len(given), given.dtype)
        places = np.arange(len(rows)) - np.searchsorted(rows, rows)
        inner = np.unravel_index(places, shape[1:] if len(shape) > 1 else shape)
        return np.stack([rows, *inner][-len(shape) :], 1).astype(given.dtype)

    def value(self, given: Any) -> Any:
        if isinstance(given, Sparse):
            indices = self.sparse_indices(given.indices, given.shape)
            return Sparse(indices, self._array(given.values), given.dense_shape)
        if isinstance(given, np.ndarray):
            return self._array(given)
        if isinstance(given, list | tuple):
            return list(map(self.value, given))
        if isinstance(given, str | bytes):
            return self._text(given)
        return self._array(np.asarray(given)).item()


def like(request: Request, plan: Plan) -> Iterator[Request]:
    """Yields requests of the same size. The model may refuse any of them."""
    ports = next(each.inputs for each in plan.signatures if each.key == request.signature)
    given = request.inputs
    flattened = [p for p in ports if p.flat_names and given.keys() >= set(p.flat_names)]
    for maker in _Maker(is_plain=False), _Maker(is_plain=True):
        inputs = {name: maker.value(value) for name, value in given.items()}
        for port in flattened:  # row splits and dense shapes are sizes, and not data
            first, *rest = port.flat_names
            if port.spec.kind == "sparse":
                shape = inputs[rest[1]] = given[rest[1]]
                inputs[first] = maker.sparse_indices(np.asarray(given[first]), tuple(shape))
            else:
                inputs |= {name: given[name] for name in rest}
        yield replace(request, label=f"a generated request like {request.label}", inputs=inputs)
