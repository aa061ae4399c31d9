"""Makes awkward requests from a good one. A plan must answer each, or fail, as TensorFlow does."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gateway._load.plan import SignaturePlan
from gateway._tune.requests import Request

_MOST_INPUTS = 32
"""So many of a signature's inputs are varied one by one."""
_AWKWARD = {
    **dict.fromkeys(("float16", "float32", "float64"), (np.nan, np.inf, -np.inf)),
    "int32": (-1, 2**31 - 1),
    "int64": (-1, 2**40 + 1),
}


def _resized(value: Any, axis: int, size: int) -> Any:
    """Repeats its rows. Repeated floats shrink, so that rows which are mixed up will show."""
    if isinstance(value, list):
        return [value[index % len(value)] for index in range(size)]
    turns, indices = np.divmod(np.arange(size), value.shape[axis])
    taken = value.take(indices, axis)
    if value.dtype.kind != "f":
        return taken
    return (taken * 0.9 ** turns.reshape(-1, *[1] * (value.ndim - axis - 1))).astype(value.dtype)


def _with_first(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, list):
        return [_with_first(value[0], change), *value[1:]] if value else value
    if not isinstance(value, np.ndarray):
        return change(value) if isinstance(value, int | float | str | bytes) else value
    changed = value.copy()
    changed.flat[:1] = list(map(change, value.flat[:1]))
    return changed


def _open_axes(request: Request, signature: SignaturePlan) -> dict[tuple[int, int], list[str]]:
    """Lists the inputs that may have another size, by that axis and the size that they have."""
    found = defaultdict(list)
    for spec in (port.spec for port in signature.inputs):
        value = request.inputs.get(spec.name)
        shape = (len(value),) if isinstance(value, list) else getattr(value, "shape", ())
        for axis, size in enumerate(shape if isinstance(value, list | np.ndarray) else ()):
            if size and (spec.shape is None or spec.shape[axis : axis + 1] == (None,)):
                found[axis, size].append(spec.name)
    return found


def _changed(request: Request, how: str, inputs: Mapping[str, Any]) -> Request:
    return replace(
        request, label=f"{request.label} with {how}", inputs={**request.inputs, **inputs}
    )


def _along(request: Request, names: Iterable[str], axis: int, size: int, how: str) -> Request:
    inputs = {name: _resized(request.inputs[name], axis, size) for name in names}
    return _changed(request, f"size {size} on axis {axis}{how}", inputs)


def of_other_sizes(request: Request, signature: SignaturePlan) -> Iterator[Request]:
    """Yields requests that a caller might well make."""
    for (axis, size), names in _open_axes(request, signature).items():
        for other in sorted({1, size // 2 + 2, size + 1, 2 * size} - {size}):
            yield _along(request, names, axis, other, "")
    given = request.inputs
    if texts := [p.spec.name for p in signature.inputs if p.spec.dtype == "string"]:
        for how, change in ("shorter", lambda t: t[: len(t) // 2]), ("longer", lambda t: t * 3):
            inputs = {name: _with_first(given[name], change) for name in texts if name in given}
            yield _changed(request, f"{how} text", inputs)


def _constant(value: object, _: object) -> object:
    return value


def awkward(request: Request, signature: SignaturePlan) -> Iterator[Request]:
    """Yields requests that are empty, whose sizes do not fit, or that hold extreme values."""
    for (axis, size), names in _open_axes(request, signature).items():
        yield _along(request, names, axis, 0, "")
        for name in names[:_MOST_INPUTS] if len(names) > 1 else ():
            for other in {1, size + 1} - {size}:
                yield _along(request, [name], axis, other, f' of "{name}" alone')
    specs = [port.spec for port in signature.inputs if port.spec.name in request.inputs]
    for spec in specs[:_MOST_INPUTS]:
        for value in _AWKWARD.get(spec.dtype, ("",) if spec.dtype == "string" else ()):
            changed = _with_first(request.inputs[spec.name], functools.partial(_constant, value))
            yield _changed(request, f'{value!r} in "{spec.name}"', {spec.name: changed})
