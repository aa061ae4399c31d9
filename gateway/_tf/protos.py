"""Makes TensorFlow's protobuf message classes, in a private pool. Any thread may ask for one.

Importing the wheel's generated `_pb2` modules would import the whole `tensorflow` package, so each
descriptor is read out of their source text instead.
"""

import ast
import functools
import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from gateway._tf import wheel

Message: TypeAlias = Any  # the classes are made at run time

_FILES = {
    "ConfigProto": "protobuf/config",
    "Example": "example/example",
    "GraphDef": "framework/graph",
    "KernelList": "framework/kernel_def",
    "MetaGraphDef": "protobuf/meta_graph",
    "NodeDef": "framework/node_def",
    "NamedTensorProto": "protobuf/named_tensor",  # TensorFlow Serving's messages need it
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
    return sorted(
        f"{_module(file)}.py" for file in _added if re.match("(tensorflow|xla|tsl)/", file)
    )


def outside_message(files: Iterable[descriptor_pb2.FileDescriptorProto], name: str) -> Message:
    """Returns the class of a message that is not TensorFlow's, but may refer to TensorFlow's.

    It is called once for these files, each of which comes after those that it imports.
    """
    with _lock:
        for file in files:
            for dependency in file.dependency:
                _add(dependency)
            _pool.AddSerializedFile(file.SerializeToString())
            _added.add(file.name)
        return message_factory.GetMessageClass(_pool.FindMessageTypeByName(name))


def define(
    package: str, messages: Mapping[str, Sequence[tuple[int, str, str]]], wanted: str
) -> Message:
    """Returns the class of one of these messages.

    Each field is a number, a name and a type, with "*" if it is repeated.
    """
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
    return outside_message([file], f"{file.package}.{wanted}")
