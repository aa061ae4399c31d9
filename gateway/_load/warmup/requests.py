"""Reads the calls that a warm-up record stands for."""

from dataclasses import dataclass

from google.protobuf.message import DecodeError

from gateway._errors import GatewayError, StatusCode
from gateway._load.arguments import Part
from gateway._load.warmup import messages, tensors
from gateway._tf.protos import Message

_KINDS = "a predict, classify, regress or multi-inference request"


@dataclass(frozen=True)
class Request:
    """Describes one recorded call."""

    signature: str | None
    """This is None for the default signature."""
    inputs: dict[str, Part]
    outputs: tuple[str, ...] = ()
    """If there are any, the call asks for these outputs alone."""


def _examples(given: Message) -> dict[str, Part]:
    """Puts the context before each serialized Example. That merges them, and the later one wins."""
    listed = (
        given.example_list if given.HasField("example_list") else given.example_list_with_context
    )
    return {"inputs": tensors.of_strings([listed.context + item for item in listed.examples])}


def of_record(record: bytes) -> list[Request]:
    """Returns its calls. A record that holds no request has none, as in TensorFlow Serving."""
    try:
        logs = messages.prediction_log().FromString(record).ListFields()
    except DecodeError:
        raise GatewayError(f"The record is not a PredictionLog of {_KINDS}.") from None
    if not logs:
        return []
    field, log = logs[0]
    if field.name == "session_run_log":
        raise GatewayError(f"The record is a session run, not {_KINDS}.", StatusCode.UNIMPLEMENTED)
    request = log.request
    if field.name == "predict_log":
        inputs = {each.key: tensors.of_proto(each.key, each.value) for each in request.inputs}
        key = request.model_spec.signature_name or None
        return [Request(key, inputs, tuple(request.output_filter))]
    tasks = request.tasks if field.name == "multi_inference_log" else [request]
    return [Request(t.model_spec.signature_name or None, _examples(request.input)) for t in tasks]
