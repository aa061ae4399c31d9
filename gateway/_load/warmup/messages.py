"""Provides TensorFlow Serving's PredictionLog, which TensorFlow's wheel does not have.

serving.binpb holds the descriptors of tensorflow-serving-api, under the Apache License 2.0.
tests/support/serving_protos.py generates it.
"""

import functools
from collections.abc import Mapping
from pathlib import Path

from google.protobuf import descriptor_pb2

from gateway._tf import protos

DESCRIPTORS = Path(__file__).with_name("serving.binpb")


@functools.cache
def prediction_log() -> protos.Message:
    files = descriptor_pb2.FileDescriptorSet.FromString(DESCRIPTORS.read_bytes()).file
    return protos.outside_message(files, "tensorflow.serving.PredictionLog")


def predict_record(signature: str, inputs: Mapping[str, protos.Message]) -> bytes:
    """Serializes a predict request. Its inputs are TensorProtos, of any descriptor pool."""
    log = prediction_log()()
    request = log.predict_log.request
    request.model_spec.signature_name = signature
    for name, tensor in inputs.items():
        request.inputs[name].ParseFromString(tensor.SerializeToString())
    return bytes(log.SerializeToString())
