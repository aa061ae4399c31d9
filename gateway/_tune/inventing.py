"""Makes up requests from a signature alone, for a user who has given none."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gateway._api.values import Array
from gateway._errors import GatewayError
from gateway._graph.specs import SignaturePlan, TensorSpec

_BATCH, _BATCH_OF_LARGE_ROWS = 32, 4
LARGE_ROW = 50_000  # elements
_SIDE = 224  # pixels
_MOST_CHANNELS = 4
_TYPICAL_LENGTH, _SHORTEST, _LONGEST = 24, 4, 96
"""Sentences have about so many tokens."""
_SENTENCE = (
    "the people of this small town have always known that water comes from a river in mountains "
    "and they often walk there on warm days to see it with their children"
)
_WORDS = _SENTENCE.split()
_MASK = re.compile("mask", re.IGNORECASE)
_SEGMENTS = re.compile("type_id|segment", re.IGNORECASE)
_ID_LIMITS = (100, 2, 1)
"""Ids stay below each of these in turn, since a signature does not say how large a table is."""


def batch_size(elements: int) -> int:
    """Returns a usual number of rows in a call, for rows of so many elements."""
    return _BATCH if elements < LARGE_ROW else _BATCH_OF_LARGE_ROWS


def needs_example(key: str, names: Sequence[str], why: str) -> GatewayError:
    listed = ", ".join(f'"{name}"' for name in names)
    return GatewayError(
        f'Signature "{key}" needs an example of its input{"s" * (len(names) > 1)} {listed}, since '
        f"{why}. Give a file with a predict request for each size of batch that it will serve."
    )


def _is_integer(spec: TensorSpec) -> bool:
    return "int" in spec.dtype


def _is_mask(spec: TensorSpec) -> bool:
    return bool(_MASK.search(spec.name)) and spec.dtype != "string"


def _open_axes(spec: TensorSpec) -> list[int]:
    """Leaves out the first, which counts the rows."""
    return [axis for axis, size in enumerate(spec.shape or ()) if axis and size is None]


def _is_image(spec: TensorSpec) -> bool:
    if len(spec.shape or ()) != 4 or _open_axes(spec) not in ([1, 2], [2, 3]):
        return False
    return max(filter(None, (spec.shape or ())[1:]), default=0) <= _MOST_CHANNELS


def _is_sequence(spec: TensorSpec) -> bool:
    """Floats of shape [?, ?] may as well be features or sound, for which no length is usual."""
    has_items = len(spec.shape or ()) > 2 or "float" not in spec.dtype or _is_mask(spec)
    return _open_axes(spec) == [1] and (has_items or spec.kind == "ragged")


def _obstacle(spec: TensorSpec) -> str:
    if spec.kind == "sparse":
        return "it is sparse"
    if spec.shape is None:
        return "its rank is not known"
    if spec.shape == () and _is_integer(spec):
        return "a single integer may set how much work a call does"
    if _open_axes(spec) and not (_is_sequence(spec) or _is_image(spec)):
        return f"no usual size fits {spec}"
    return ""


def _shape(spec: TensorSpec, rows: int, length: int) -> tuple[int, ...]:
    inner = _SIDE if _is_image(spec) else length
    sizes = enumerate(spec.shape or ())
    return tuple((inner if axis else rows) if size is None else size for axis, size in sizes)


class _Inventor:
    """Makes the inputs of one request. Its rows differ in length, and are padded on the right."""

    def __init__(self, specs: Sequence[TensorSpec], rows: int, id_limit: int) -> None:
        self._random, self._rows, self._id_limit = np.random.default_rng(0), rows, id_limit
        self._masks = [spec.shape for spec in specs if _is_mask(spec)]

    def _lengths(self, rows: int) -> Array:
        """All inputs get the same lengths."""
        drawn = np.random.default_rng(0).lognormal(math.log(_TYPICAL_LENGTH), 0.55, rows)
        return np.asarray(drawn.round().clip(_SHORTEST, _LONGEST), int)

    def _texts(self, spec: TensorSpec, shape: tuple[int, ...]) -> Array:
        count = math.prod(shape)
        words = np.ones(count, int) if _is_sequence(spec) else self._lengths(count)
        texts = [" ".join(self._random.choice(_WORDS, each)).encode() for each in words]
        return np.array(texts, object).reshape(shape)

    def _values(self, spec: TensorSpec, shape: tuple[int, ...]) -> Array:
        if spec.dtype == "string":
            return self._texts(spec, shape)
        dtype = spec.dtype.replace("bfloat16", "float32")
        if _is_mask(spec):
            return np.ones(shape, dtype)
        if spec.dtype == "bool" or _SEGMENTS.search(spec.name):
            return np.zeros(shape, dtype)
        if _is_integer(spec):
            least = min(1, self._id_limit - 1)
            return np.asarray(self._random.integers(least, self._id_limit, shape), dtype)
        return np.asarray(self._random.random(shape), dtype)

    def value(self, spec: TensorSpec) -> Any:
        rows = _shape(spec, self._rows, 0)[:1]
        lengths = self._lengths(math.prod(rows))
        values = self._values(spec, _shape(spec, self._rows, lengths.max(initial=1)))
        if spec.kind == "ragged":
            return [row[:length].tolist() for row, length in zip(values, lengths, strict=True)]
        is_masked = values.ndim == 2 and spec.shape in self._masks
        if is_masked or _is_sequence(spec):
            if values.shape[1] < lengths.max(initial=0):  # the signature fixes a shorter length
                lengths = -(-lengths * values.shape[1] // lengths.max())
            is_padding = np.arange(values.shape[1]) >= lengths[:, None]
            values[is_padding] = b"" if spec.dtype == "string" else 0
        return values


def _required(signature: SignaturePlan) -> list[TensorSpec]:
    return [port.spec for port in signature.inputs if not port.spec.optional]


def attempts(signature: SignaturePlan) -> Iterator[dict[int, dict[str, Any]]]:
    """Yields inputs by their number of rows. The model may refuse them, and take the next ones."""
    specs = _required(signature)
    for spec in specs:
        if why := _obstacle(spec):
            raise needs_example(signature.key, [spec.name], why)
    counts = [1]
    if batched := [spec for spec in specs if spec.shape and spec.shape[0] is None]:
        row = sum(math.prod(_shape(spec, 1, _TYPICAL_LENGTH)) for spec in batched)
        counts.append(batch_size(row))
    for limit in _ID_LIMITS if any(map(_is_integer, specs)) else _ID_LIMITS[:1]:
        inventors = {rows: _Inventor(specs, rows, limit) for rows in counts}
        yield {rows: {s.name: each.value(s) for s in specs} for rows, each in inventors.items()}


def suspects(signature: SignaturePlan) -> list[str]:
    """Names the inputs that are likeliest to be why the model has refused every attempt."""
    specs = _required(signature)
    texts = [spec for spec in specs if spec.dtype == "string"]
    guessed = [spec for spec in specs if _is_integer(spec) or _open_axes(spec)]
    return [spec.name for spec in texts or guessed or specs]
