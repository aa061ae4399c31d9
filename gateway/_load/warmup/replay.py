"""Runs the recorded requests, and drops their answers."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from gateway import _native
from gateway._errors import GatewayError, StatusCode
from gateway._load.plan import Plan
from gateway._load.warmup import FILE, messages, records, tensors
from gateway._tf.protos import Message

_REPEATS, _REPEAT_SECONDS = 24, 0.25


def _examples(given: Message) -> dict[str, Any]:
    """Joining two serialized Examples merges them, and the second one's features win."""
    listed = (
        given.example_list if given.HasField("example_list") else given.example_list_with_context
    )
    return {"inputs": tensors.of_strings([listed.context + item for item in listed.examples])}


def _calls(record: bytes) -> Iterator[tuple[Message, dict[str, Any]]]:
    """Each a ModelSpec, and arguments by name."""
    try:
        logs = messages.prediction_log().FromString(record).ListFields()
    except DecodeError:
        logs = []
    if not logs:
        raise GatewayError(
            "The record is not a PredictionLog of a predict, classify, regress or multi-inference "
            "request."
        )
    field, log = logs[0]
    request = log.request
    if field.name == "predict_log":
        yield request.model_spec, {i.key: tensors.of_proto(i.key, i.value) for i in request.inputs}
    else:
        for task in request.tasks if field.name == "multi_inference_log" else [request]:
            yield task.model_spec, _examples(request.input)


def _routed(
    owner: _native.Owner, plan: Plan, signature: int, arguments: dict[str, Any]
) -> tuple[int, list[Any]]:
    """By the route that real calls take if it can be, since each route times its own calls."""
    names = [port.spec.name for port in plan.signatures[signature].inputs]
    if arguments.keys() <= set(names):
        return signature, [arguments.get(name, tensors.ABSENT) for name in names]
    return owner.respell(0, signature, list(arguments)), list(arguments.values())


def _repeat(owner: _native.Owner, route: int, arguments: list[Any]) -> None:
    """TensorFlow's next few runs are slow too, and so are those of the trial of threads."""
    end = time.monotonic() + _REPEAT_SECONDS
    for _ in range(_REPEATS):
        if time.monotonic() < end:
            owner.warm(route, arguments)


def replay(owner: _native.Owner, file: Path, plan: Plan) -> None:
    """A record that fails, fails the load, as it does in TensorFlow Serving."""
    number, latest = 1, {}
    try:
        for record in records.read(file):
            for spec, arguments in _calls(record):
                signature = owner.signature(0, spec.signature_name or None)
                call = _routed(owner, plan, signature, arguments)
                owner.warm(*call)
                if plan.signatures[signature].repeatable:
                    latest[signature] = call
            number += 1
    except (GatewayError, OSError) as error:
        raise GatewayError(
            f'Model "{plan.name}" failed its warm-up, at record {number} of {FILE}. {error}\nWrite '
            "that file again, delete it, or load with warm-up switched off.",
            error.code if isinstance(error, GatewayError) else StatusCode.UNAVAILABLE,
        ) from None
    for call in latest.values():
        _repeat(owner, *call)
