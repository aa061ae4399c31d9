"""Makes TensorFlow's protobuf message classes, in a private pool. Any thread may ask for one.

Importing the wheel's generated `_pb2` modules would import the whole `tensorflow` package, so each
descriptor is read out of their source text instead.
"""

import ast
import functools
import re
import threading
from typing import Any, TypeAlias

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from gateway._tf import wheel

Message: TypeAlias = Any  # the classes are made at run time

_FILES = {
    "ConfigProto": "protobuf/config",
    "Example": "example/example",
    "GraphDef": "framework/graph",
    "KernelList": "framework/kernel_def",
    "OpDef": "framework/op_def",
    "OpList": "framework/op_def",
    "AssetFileDef": "protobuf/meta_graph",
    "RunMetadata": "protobuf/config",
    "RunOptions": "protobuf/config",
    "SavedModel": "protobuf/saved_model",
    "TensorProto": "framework/tensor",
    "TrackableObjectGraph": "protobuf/trackable_object_graph",
    "VariableDef": "framework/variable",
}
_LITERAL = re.compile(r"AddSerializedFile\((b'.*')\)")

_lock = threading.Lock()
_pool = descriptor_pool.DescriptorPool()
_added: set[str] = set()


def _module(file: str) -> str:
    # XLA's and TSL's files keep their own names, but lie inside the tensorflow package.
    module = file.removesuffix(".proto") + "_pb2"
    return re.sub(r"^xla/", "compiler/xla/", module).removeprefix("tensorflow/")


def _serialized(file: str) -> bytes:
    module = _module(file)
    if file.startswith("google/protobuf/"):
        found = __import__(module.replace("/", "."), fromlist=["DESCRIPTOR"])
        return bytes(found.DESCRIPTOR.serialized_pb)
    path = wheel.find().folder / f"{module}.py"
    literal = _LITERAL.search(path.read_text(encoding="utf-8")) if path.is_file() else None
    if literal is None:
        raise wheel.find().unexpected(f"{module}.py is missing, or holds no serialized descriptor")
    return bytes(ast.literal_eval(literal[1]))


def _add(file: str) -> None:
    if file in _added:
        return
    serialized = _serialized(file)
    for dependency in descriptor_pb2.FileDescriptorProto.FromString(serialized).dependency:
        _add(dependency)
    _pool.AddSerializedFile(serialized)
    _added.add(file)


@functools.cache
def message(name: str) -> Message:
    """Returns the class of the message `tensorflow.<name>`."""
    with _lock:
        _add(f"tensorflow/core/{_FILES[name]}.proto")
        return message_factory.GetMessageClass(_pool.FindMessageTypeByName(f"tensorflow.{name}"))


def sources() -> list[str]:
    """Lists the files of the tensorflow package that any message is made from."""
    for name in _FILES:
        message(name)
    return sorted(f"{_module(file)}.py" for file in _added if not file.startswith("google/"))


def own_message(file: descriptor_pb2.FileDescriptorProto, name: str) -> Message:
    """Returns the class of a message that we describe ourselves. It may refer to TensorFlow's."""
    with _lock:
        for dependency in file.dependency:
            _add(dependency)
        _pool.AddSerializedFile(file.SerializeToString())
        return message_factory.GetMessageClass(_pool.FindMessageTypeByName(name))
