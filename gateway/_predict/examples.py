"""Answers classify and regress requests, whose "examples" become serialized tf.Examples.

Serving learns from the URL which of the two is wanted, and by default ignores the signature's
method name, which TensorFlow 2 always writes as predict. It does demand certain names of the
outputs. No signature can have those of both, so they decide here.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gateway._api.example import example
from gateway._api.signature import Signature
from gateway._api.values import Value
from gateway._errors import GatewayError
from gateway._predict import outputs, values

_CLASSIFY_OUTPUTS = frozenset({"classes", "scores"})


def _feature(name: str, given: Any) -> Any:
    """Reads one feature. Serving takes an integer that does not fit 64 bits as a float."""
    read = values.dense(f'Feature "{name}"', given, float32=True)
    return [
        float(item) if type(item) is int and not -(2**63) <= item < 2**64 else item
        for item in (read if isinstance(read, list) else [read])
    ]


def _serialized(title: str, features: Any) -> bytes:
    if not isinstance(features, dict):
        raise GatewayError(f'{title} is not an object. Give its features by name: {{"x": 1.0}}.')
    try:
        return example({name: _feature(name, given) for name, given in features.items()})
    except GatewayError as error:
        raise GatewayError(f"{title}: {error}") from None


def to_inputs(signature: Signature, request: Mapping[str, Any]) -> dict[str, Any]:
    """Gives each example the features of the context that it does not have itself."""
    types = [spec.dtype for spec in signature.inputs.values()]
    if types != ["string"] or not signature.outputs.keys() & {"outputs", *_CLASSIFY_OUTPUTS}:
        raise GatewayError(
            f'Signature "{signature.key}" neither classifies nor regresses: that takes one string '
            'input, and outputs named "classes" or "scores", or else "outputs". Name another with '
            '"signature_name", or give "instances" or "inputs" in place of "examples".'
        )
    context = request.get("context", {})
    shared = _serialized("The context", context) if context != {} else b""
    listed = []
    for index, features in enumerate(request["examples"]):
        # Joining two messages merges them, but TensorFlow warns of a feature that is in both.
        if isinstance(features, dict) and features.keys() & context.keys():
            listed.append(_serialized(f"Example {index}", context | features))
        else:
            listed.append(shared + _serialized(f"Example {index}", features))
    return dict.fromkeys(signature.inputs, listed)


def _misfit(name: str, value: Value, wants: str) -> GatewayError:
    kind = "" if isinstance(value, np.ndarray) else f"{type(value).__name__.lower()} "
    dtype = "string" if value.dtype.kind == "O" else value.dtype.name
    return GatewayError(
        f'Output "{name}" is {kind}{dtype} {list(value.shape)}, but {wants}. Export the signature '
        'with such an output, or give serialized examples as "inputs".'
    )


def _is_dense(value: Value, kind: str, *shapes: tuple[int | None, ...]) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind == kind and value.shape in shapes


def _regressions(value: Value, count: int) -> list[Any]:
    if not _is_dense(value, "f", (count,), (count, 1)):
        raise _misfit("outputs", value, f"regress wants floats [{count}] or [{count}, 1]")
    return list(outputs.column("outputs", np.ravel(np.asarray(value))))


def _classifications(result: Mapping[str, Value], count: int) -> list[Any]:
    """Pairs each label with its score. Serving writes "" and 0.0 for those that a model lacks."""
    shape = result["classes" if "classes" in result else "scores"].shape
    width = shape[1] if len(shape) == 2 else None
    sides = []
    for name, kind, words, blank in (
        ("classes", "O", "strings", ""),
        ("scores", "f", "floats", 0.0),
    ):
        if name not in result:
            sides.append([[blank] * (width or 0)] * count)
        elif _is_dense(result[name], kind, (count, width)):
            sides.append(outputs.column(name, result[name]))
        else:
            raise _misfit(name, result[name], f"classify wants {words} [{count}, {width or '?'}]")
    return [list(zip(*row, strict=True)) for row in zip(*sides, strict=True)]


def results(signature: Signature, request: Mapping[str, Any]) -> list[Any]:
    """Makes one call, and returns a result for each example."""
    inputs, count = to_inputs(signature, request), len(request["examples"])
    try:
        result = signature(**inputs)
    except GatewayError as error:
        if "Data types don't match" not in str(error):
            raise
        raise GatewayError(
            f"{error}\nA feature has the type that its JSON shows. Write 1.0 for a float feature, "
            '1 for an int64 one and "1" for a string.',
            error.code,
        ) from None
    if result.keys() & _CLASSIFY_OUTPUTS:
        return _classifications(result, count)
    return _regressions(result["outputs"], count)
