"""Makes padded requests from a good one. They confirm that skipping padding changes no answer."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gateway._api.values import Array
from gateway._graph.specs import SignaturePlan
from gateway._tune import probes
from gateway._tune.requests import Request

HEADROOM = 4
"""Padding is skipped while a caller's floats are at most this many times those of the requests.

A mask hides padding only from scores that are far smaller than its own offset, such as 10,000.
"""
_ROWS = 5


def _patterns(rows: int, length: int) -> Mapping[str, Array]:
    """Each says which positions are real."""
    row, position = np.ogrid[:rows, :length]
    right = position < np.maximum(length * (2 + row * 2 % 5) // 7, 1)
    return {
        "padding": right,
        "left padding": right[:, ::-1],
        "holes": (position + row) % 3 != 1,
        "an empty row": right & (row != rows - 1),
    }


def is_flags(value: Array) -> bool:
    return value.ndim == 2 and bool(np.isin(value, (0, 1)).all())


def _padded(value: Array, real: Array, *, is_clean: bool) -> Array:
    """Unless it is clean, only a mask shows the padding, and floats are as large as is allowed."""
    real = real.reshape(*real.shape, *[1] * (value.ndim - 2))
    if is_clean:
        return np.asarray(value * real, value.dtype)
    if is_flags(value):
        return np.asarray(np.where(real, value[0, 0], value[0, 0] == 0), value.dtype)
    return np.asarray(value * HEADROOM, value.dtype) if value.dtype.kind == "f" else value


def _shortened(texts: Any) -> Any:
    listed = [text[: len(text) * (1 + at % 3) // 3 + 1] for at, text in enumerate(np.ravel(texts))]
    return np.array(listed, object).reshape(np.shape(texts))


def like(request: Request, signature: SignaturePlan) -> Iterator[Request]:
    """Yields nothing unless it has text, or a matrix of integers or of zeros and ones."""
    inputs = dict(request.inputs)
    for (axis, _), names in probes.open_axes(request, signature).items():
        inputs |= {name: probes.resized(inputs[name], 0, _ROWS) for name in names if axis == 0}
    sequences = defaultdict(list)
    for name, value in inputs.items():
        if isinstance(value, np.ndarray) and value.ndim > 1 and value.dtype.kind in "biuf":
            sequences[value.shape[:2]].append(name)
    for (rows, length), names in sequences.items():
        masks = (inputs[name].dtype.kind != "f" or is_flags(inputs[name]) for name in names)
        if rows == 0 or length < 2 or not any(masks):
            continue
        for how, real in _patterns(rows, length).items():
            for is_clean in True, False:
                own = {name: _padded(inputs[name], real, is_clean=is_clean) for name in names}
                yield probes.changed(request, how + " of zeros" * is_clean, inputs | own)
    specs = (port.spec for port in signature.inputs if port.spec.name in inputs)
    if texts := [
        s.name for s in specs if (s.dtype, s.kind, s.shape) == ("string", "dense", (None,))
    ]:
        own = {name: _shortened(inputs[name]) for name in texts}
        yield probes.changed(request, "texts of different lengths", inputs | own)
