"""What users mistake for a whole SavedModel."""

import shutil

import keras
import tensorflow as tf

from models import basic, function, save
from support.op_libraries import op_library

Spec = tf.TensorSpec


def _keras_model():
    return keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])


def export_keras_files(path):
    path.mkdir()
    _keras_model().save(path / "model.keras")
    _keras_model().save(path / "model.h5")


def export_checkpoint(path):
    tf.train.Checkpoint(v=tf.Variable(1.0)).save(str(path / "ckpt"))


def export_lite(path):
    basic.export_half_plus_two(path)
    converted = tf.lite.TFLiteConverter.from_saved_model(str(path)).convert()
    path.with_suffix(".tflite").write_bytes(converted)


def export_frozen(path):
    with tf.Graph().as_default() as graph:
        tf.compat.v1.placeholder(tf.float32, [None], "x") * 2
    for name in ("graph.pb", "graph.pbtxt", "renamed/saved_model.pb", "alone/frozen_graph.pb"):
        file = path / name
        tf.io.write_graph(graph, str(file.parent), file.name, as_text=name.endswith("txt"))


def export_truncated(path):
    basic.export_counter(path)
    file = path / "saved_model.pb"
    file.write_bytes(file.read_bytes()[:1000])


def export_no_variables(path):
    basic.export_counter(path)
    shutil.rmtree(path / "variables")


def export_cut_variables(path):
    basic.export_counter(path)
    (path / "variables/variables.data-00000-of-00001").write_bytes(b"\0")


def export_no_assets(path):
    basic.export_asset(path)
    shutil.rmtree(path / "assets")


def _in_python():
    return function(lambda x: {"y": tf.py_function(lambda v: v, [x], tf.float32)}, Spec([None]))


def export_py_function(path):
    save(path, _in_python())


def export_py_function_aside(path):
    save(
        path, {"serving_default": function(lambda x: {"y": x}, Spec([None])), "debug": _in_python()}
    )


def export_py_function_in_branch(path):
    def body(x):
        return {"y": tf.cond(x > 0, lambda: x, lambda: tf.py_function(abs, [x], tf.float32))}

    save(path, function(body, Spec([])))


def export_no_kernel_for_type(path):
    save(path, function(lambda x: {"y": tf.raw_ops.Inv(x=x)}, Spec([None], tf.int8)))


def export_no_kernel(path):
    ops = tf.load_op_library(str(op_library("no_kernel")))
    save(path, function(lambda x: {"y": ops.kernelless(x)}, Spec([None], tf.int32)))


def export_custom_op(path):
    ops = tf.load_op_library(str(op_library("add_one")))
    save(path, function(lambda x: {"y": ops.add_one(x)}, Spec([None], tf.int32)))


def export_no_signature(path):
    root = tf.Module()
    root.encode = function(lambda x: x + 1, Spec([]))
    root.decode = function(lambda x: x - 1, Spec([]))
    tf.saved_model.save(root, str(path))
