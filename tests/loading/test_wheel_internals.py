"""What the gateway reads from inside TensorFlow's wheel is right, and its absence is explained."""

import json

import pytest

from gateway import GatewayError, StatusCode
from gateway._tf import dtypes, protos, symbols, wheel
from gateway._tf.runtime import mapped_files
from support.processes import python

CURE = "is not built as savedmodel-gateway expects: %s.* install a wheel from PyPI"


def test_the_descriptors_and_dtypes_are_those_that_tensorflow_imports():
    code = """
        import json, sys, tensorflow as tf
        from tensorflow.core.protobuf import saved_model_pb2

        def row(name):
            one = tf.make_tensor_proto("a" if name == "string" else tf.ones([], name).numpy())
            return [name, tf.as_dtype(name).as_datatype_enum, one.ListFields()[-1][0].name]

        print(json.dumps([saved_model_pb2.DESCRIPTOR.serialized_pb.hex(), *map(row, sys.argv[1:])]))
    """
    descriptor, *rows = json.loads(python(code, *(dtype.name for dtype in dtypes.ALL)).stdout)
    assert protos.message("SavedModel").DESCRIPTOR.file.serialized_pb.hex() == descriptor
    assert [[dtype.name, dtype.code, dtype.proto_field] for dtype in dtypes.ALL] == rows


@pytest.mark.parametrize("source", [None, "DESCRIPTOR = load_in_some_new_way()"])
def test_a_descriptor_that_cannot_be_read_is_named(tmp_path, monkeypatch, source):
    if source:
        (tmp_path / "graph_pb2.py").write_text(source)
    monkeypatch.setattr(wheel, "find", lambda: wheel.Wheel(tmp_path, "2.21.9"))
    with pytest.raises(GatewayError, match=CURE % "graph_pb2.py is missing, or holds no"):
        protos._serialized("tensorflow/graph.proto")


@pytest.mark.parametrize("setting", [0, 1])
def test_the_mangled_function_says_whether_onednn_is_on(setting):
    code = "from gateway._tf.runtime import runtime; print(int(runtime().uses_onednn))"
    assert python(code, env={"TF_ENABLE_ONEDNN_OPTS": setting}).stdout == f"{setting}\n"


def test_a_mangled_function_that_has_gone_is_named(tmp_path):
    odd = wheel.Wheel(tmp_path, "2.21.9")
    odd.framework.symlink_to(next(path for path in mapped_files() if "/libm.so" in path))
    with pytest.raises(GatewayError, match=CURE % ".* has no function .*IsMKLEnabled") as caught:
        symbols.uses_onednn(odd)
    assert caught.value.code == StatusCode.FAILED_PRECONDITION
    with pytest.raises(GatewayError, match=CURE % ".*MinLogLevel"), symbols.keeping_log_level(odd):
        pass
