"""Runs the recorded requests, and drops their answers."""

import time
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.message import DecodeError

from gateway import _native
from gateway._errors import GatewayError, StatusCode
from gateway._load.arguments import ROWS, Argument, Part, routed
from gateway._load.plan import Plan
from gateway._load.warmup import FILE, messages, records, tensors
from gateway._tf.protos import Message

_REPEATS, _REPEAT_SECONDS = 24, 0.25


def _examples(given: Message) -> dict[str, Part]:
    """Puts the context before each serialized Example. That merges them, and the later one wins."""
    listed = (
        given.example_list if given.HasField("example_list") else given.example_list_with_context
    )
    return {"inputs": tensors.of_strings([listed.context + item for item in listed.examples])}


def _calls(record: bytes) -> Iterator[tuple[Message, dict[str, Part]]]:
    """Yields the calls in a record, each as a ModelSpec and its inputs by name."""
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


def _dense(part: Part) -> Argument:
    return ROWS, [part]


def _repeat(hold: _native.Hold, route: int, arguments: list[Argument]) -> None:
    """Repeats a call, since TensorFlow's next few runs and the trial of threads are slow too."""
    end = time.monotonic() + _REPEAT_SECONDS
    for _ in range(_REPEATS):
        if time.monotonic() >= end:
            break
        hold.warm(route, arguments)


def replay(hold: _native.Hold, file: Path, plan: Plan) -> None:
    """Runs each record. One that fails, fails the load, as it does in TensorFlow Serving."""
    number, latest = 1, {}
    try:
        for record in records.read(file):
            for spec, inputs in _calls(record):
                index = hold.signature(0, spec.signature_name or None)
                signature = plan.signatures[index]
                names = dict.fromkeys(port.spec.name for port in signature.inputs).keys()
                call = routed(hold, 0, index, names, inputs, _dense)
                hold.warm(*call)
                if signature.repeatable:
                    latest[index] = call
            number += 1
    except (GatewayError, OSError) as error:
        raise GatewayError(
            f'Model "{plan.name}" failed its warm-up, at record {number} of {FILE}. {error}\nWrite '
            "that file again, delete it, or load with warm-up switched off.",
            error.code if isinstance(error, GatewayError) else StatusCode.UNAVAILABLE,
        ) from None
    for call in latest.values():
        _repeat(hold, *call)
