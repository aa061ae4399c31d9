"""Defines the part of TensorFlow Serving's PredictionLog that a replay reads.

Its protos are not in TensorFlow's wheel. The field numbers are those of tensorflow_serving/apis.
"""

import functools
from collections.abc import Mapping, Sequence

from google.protobuf import descriptor_pb2

from gateway._tf import protos

TENSOR = ".tensorflow.TensorProto"

# Each field is a number, a name and a type, with "*" if repeated. An Example is left as its bytes.
_MESSAGES = {
    "ModelSpec": [(3, "signature_name", "string")],
    "NamedTensor": [(1, "key", "string"), (2, "value", TENSOR)],
    "PredictRequest": [
        (1, "model_spec", "ModelSpec"),
        (2, "inputs", "NamedTensor*"),
        (3, "output_filter", "string*"),
    ],
    "PredictLog": [(1, "request", "PredictRequest")],
    "Examples": [(1, "examples", "bytes*"), (2, "context", "bytes")],
    "Input": [(1, "example_list", "Examples"), (2, "example_list_with_context", "Examples")],
    "ExampleRequest": [(1, "model_spec", "ModelSpec"), (2, "input", "Input")],
    "ExampleLog": [(1, "request", "ExampleRequest")],
    "Task": [(1, "model_spec", "ModelSpec")],
    "MultiRequest": [(1, "tasks", "Task*"), (2, "input", "Input")],
    "MultiLog": [(1, "request", "MultiRequest")],
    "Unread": [],
    "PredictionLog": [
        (2, "classify_log", "ExampleLog"),
        (3, "regress_log", "ExampleLog"),
        (4, "multi_inference_log", "MultiLog"),
        (5, "session_run_log", "Unread"),
        (6, "predict_log", "PredictLog"),
    ],
}


def define(
    package: str, messages: Mapping[str, Sequence[tuple[int, str, str]]], wanted: str
) -> protos.Message:
    """Returns the class of one of these messages. It is called once for a package."""
    field = descriptor_pb2.FieldDescriptorProto
    kinds = "bool", "bytes", "int32", "int64", "string"
    scalars = {kind: getattr(field, f"TYPE_{kind.upper()}") for kind in kinds}
    file = descriptor_pb2.FileDescriptorProto(
        name=f"gateway/{package}.proto",
        package=f"gateway.{package}",
        syntax="proto3",
        dependency=["tensorflow/core/framework/tensor.proto"],
    )
    for name, fields in messages.items():
        message = file.message_type.add(name=name)
        for number, field_name, written in fields:
            kind = written.rstrip("*")
            message.field.add(
                number=number,
                name=field_name,
                label=field.LABEL_OPTIONAL if kind == written else field.LABEL_REPEATED,
                type=scalars.get(kind, field.TYPE_MESSAGE),
                type_name=None if kind in scalars else kind,
            )
    return protos.own_message(file, f"{file.package}.{wanted}")


@functools.cache
def prediction_log() -> protos.Message:
    return define("serving", _MESSAGES, "PredictionLog")


def predict_record(signature: str, inputs: Mapping[str, protos.Message]) -> bytes:
    """Serializes a predict request. Its inputs are TensorProtos, of any descriptor pool."""
    log = prediction_log()()
    request = log.predict_log.request
    request.model_spec.signature_name = signature
    for name, tensor in inputs.items():
        request.inputs.add(key=name).value.ParseFromString(tensor.SerializeToString())
    return bytes(log.SerializeToString())
