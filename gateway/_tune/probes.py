"""Makes awkward requests from a good one. A plan must answer each, or fail, as TensorFlow does."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gateway._graph.specs import SignaturePlan
from gateway._tune import examples
from gateway._tune.requests import Request

_MOST_INPUTS = 32
"""So many of a signature's inputs are varied one by one."""
_FACTORS = (0, 30, 1000)
_NUDGE = 1e-6
_AWKWARD = {
    **dict.fromkeys(("float16", "float32", "float64"), (np.nan, np.inf, -np.inf)),
    "int32": (-1, 2**31 - 1),
    "int64": (-1, 2**40 + 1),
    "string": (b"",),
}


def resized(value: Any, axis: int, size: int) -> Any:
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
    made = value.copy()
    made.flat[:1] = list(map(change, value.flat[:1]))
    return made


def _with_numbers(value: Any, change: Callable[[Any], Any]) -> Any:
    """Changes each array of numbers and each single number, inside tf.Examples too."""
    if isinstance(value, list):
        return [_with_numbers(each, change) for each in value]
    if isinstance(value, str | bytes):
        return examples.changed(value, lambda _, values: _with_numbers(values, change))
    if isinstance(value, np.ndarray) and value.dtype.kind in "OSU":
        listed = _with_numbers(value.ravel().tolist(), change)
        return np.array(listed, object).reshape(value.shape)
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiu":
        return np.asarray(change(value), value.dtype)
    return change(np.asarray(value)).item() if type(value) in (int, float) else value


def _first(value: Any) -> Any:
    items = value.flat if isinstance(value, np.ndarray) else value
    return _first(next(iter(items), None)) if isinstance(value, list | np.ndarray) else value


def open_axes(request: Request, signature: SignaturePlan) -> dict[tuple[int, int], list[str]]:
    """Lists the inputs that may have another size, by that axis and the size that they have."""
    found = defaultdict(list)
    for spec in (port.spec for port in signature.inputs):
        value = request.inputs.get(spec.name)
        shape = (len(value),) if isinstance(value, list) else getattr(value, "shape", ())
        for axis, size in enumerate(shape if isinstance(value, list | np.ndarray) else ()):
            if size and (spec.shape is None or spec.shape[axis : axis + 1] == (None,)):
                found[axis, size].append(spec.name)
    return found


def changed(request: Request, how: str, inputs: Mapping[str, Any]) -> Request:
    return replace(
        request, label=f"{request.label} with {how}", inputs={**request.inputs, **inputs}
    )


def _along(request: Request, names: Iterable[str], axis: int, size: int, how: str) -> Request:
    inputs = {name: resized(request.inputs[name], axis, size) for name in names}
    return changed(request, f"size {size} on axis {axis}{how}", inputs)


def of_other_sizes(request: Request, signature: SignaturePlan) -> Iterator[Request]:
    """Yields requests that a caller might well make."""
    for (axis, size), names in open_axes(request, signature).items():
        for other in sorted({1, size // 2 + 2, size + 1, 2 * size} - {size}):
            yield _along(request, names, axis, other, "")
    given = request.inputs
    if texts := [p.spec.name for p in signature.inputs if p.spec.dtype == "string"]:
        for how, change in ("shorter", lambda t: t[: len(t) // 2]), ("longer", lambda t: t * 3):
            inputs = {name: _with_first(given[name], change) for name in texts if name in given}
            yield changed(request, f"{how} text", inputs)


def of_equal_sizes(
    request: Request, signature: SignaturePlan, widths: Iterable[int]
) -> Iterator[Request]:
    """Yields requests as long as a layer is wide, which shows an op that takes the wrong axis."""
    for (axis, size), names in open_axes(request, signature).items():
        fitting = sorted(each for each in set(widths) - {1, size} if each <= max(8 * size, 64))
        yield from (_along(request, names, axis, each, "") for each in fitting[:3])


def _scaled(factor: int, kinds: str, values: Any) -> Any:
    with np.errstate(over="ignore"):
        return (
            (values * np.int64(factor)).astype(values.dtype)
            if values.dtype.kind in kinds
            else values
        )


def _digest(request: Request) -> int:
    parts = (data for _, parts in request.call.inputs.values() for _, _, data in parts)
    return hash(
        tuple(
            tuple(data) if isinstance(data, list) else np.asarray(data).tobytes() for data in parts
        )
    )


def of_other_scales(request: Request) -> Iterator[Request]:
    """Yields requests whose numbers are zero or far larger: all floats at once, then each input."""
    for factor in _FACTORS:
        alone = (([name], "fiu") for name in list(request.inputs)[:_MOST_INPUTS])
        seen = {_digest(request)}
        for names, kinds in (list(request.inputs), "f"), *alone:
            change = functools.partial(_scaled, factor, kinds)
            inputs = {name: _with_numbers(request.inputs[name], change) for name in names}
            which = "its floats" if kinds == "f" else f'"{names[0]}"'
            made = changed(request, f"{which} times {factor}", inputs)
            if (digest := _digest(made)) not in seen:
                seen.add(digest)
                yield made


def nudged(request: Request) -> Request:
    """Changes the last bits of each float, which shows how much rounding can change an answer."""
    draw = np.random.default_rng(0)

    def nudge(values: Any) -> Any:
        is_float = values.dtype.kind == "f"
        return values * (1 + _NUDGE * draw.choice([-1, 1], values.shape)) if is_float else values

    inputs = {name: _with_numbers(value, nudge) for name, value in request.inputs.items()}
    return changed(request, "other last bits", inputs)


def _constant(value: object, _: object) -> object:
    return value


def _inside_an_example(request: Request, name: str) -> Iterator[Request]:
    """Changes one feature of the first tf.Example at a time."""
    features = examples.features_of(_first(request.inputs[name]))
    for key, (kind, values) in list(features.items())[:_MOST_INPUTS]:
        variants = {f"{each!r} in": [each, *values[1:]] for each in _AWKWARD[examples.DTYPES[kind]]}
        for how, variant in (variants | {"an empty": [], "a longer": values * 2}).items():
            change = functools.partial(examples.changed, change={key: variant}.get)
            value = _with_first(request.inputs[name], change)
            yield changed(request, f'{how} feature "{key}"', {name: value})


def awkward(request: Request, signature: SignaturePlan) -> Iterator[Request]:
    """Yields requests that are empty, whose sizes do not fit, or that hold extreme values."""
    for (axis, size), names in open_axes(request, signature).items():
        yield _along(request, names, axis, 0, "")
        for name in names[:_MOST_INPUTS] if len(names) > 1 else ():
            for other in {1, size + 1} - {size}:
                yield _along(request, [name], axis, other, f' of "{name}" alone')
    specs = [port.spec for port in signature.inputs if port.spec.name in request.inputs]
    for spec in specs[:_MOST_INPUTS]:
        for value in _AWKWARD.get(spec.dtype, ()):
            made = _with_first(request.inputs[spec.name], functools.partial(_constant, value))
            yield changed(request, f'{value!r} in "{spec.name}"', {spec.name: made})
        yield from _inside_an_example(request, spec.name)
