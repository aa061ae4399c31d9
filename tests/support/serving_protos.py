"""Writes the descriptors of TensorFlow Serving's PredictionLog to the file that it is given."""

import sys
from pathlib import Path

from google.protobuf import descriptor_pb2
from tensorflow_serving.apis import prediction_log_pb2


def _with_imports(file):
    if file.name.startswith("tensorflow_serving/"):
        for each in file.dependencies:
            yield from _with_imports(each)
        yield file.serialized_pb


files = dict.fromkeys(_with_imports(prediction_log_pb2.DESCRIPTOR))
described = map(descriptor_pb2.FileDescriptorProto.FromString, files)
Path(sys.argv[1]).write_bytes(descriptor_pb2.FileDescriptorSet(file=described).SerializeToString())
