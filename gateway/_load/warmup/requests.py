"""Reads the calls that a warm-up record stands for."""

from dataclasses import dataclass

from google.protobuf.message import DecodeError

from gateway._errors import GatewayError, StatusCode
from gateway._load.warmup import messages
from gateway._tf import tensors
from gateway._tf.arguments import Part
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
    has_context = not given.HasField("example_list")
    listed = given.example_list_with_context if has_context else given.example_list
    context = listed.context.SerializeToString() if has_context else b""
    serialized = [context + each.SerializeToString() for each in listed.examples]
    return {"inputs": tensors.of_strings(serialized)}


def of_record(record: bytes) -> list[Request]:
    """Returns its calls. A record that holds no request has none, as in TensorFlow Serving."""
    try:
        log = messages.prediction_log().FromString(record)
    except DecodeError:
        raise GatewayError(f"The record is not a PredictionLog of {_KINDS}.") from None
    if not (kind := log.WhichOneof("log_type")):
        return []
    if kind in ("predict_streamed_log", "session_run_log"):
        found = "a session run" if kind == "session_run_log" else "a streamed request"
        raise GatewayError(f"The record is {found}, not {_KINDS}.", StatusCode.UNIMPLEMENTED)
    request = getattr(log, kind).request
    if kind == "predict_log":
        inputs = {
            key: tensors.of_proto(key, value) for key, value in sorted(request.inputs.items())
        }
        key = request.model_spec.signature_name or None
        return [Request(key, inputs, tuple(request.output_filter))]
    tasks = request.tasks if kind == "multi_inference_log" else [request]
    return [Request(t.model_spec.signature_name or None, _examples(request.input)) for t in tasks]
