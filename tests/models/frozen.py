"""Frozen graphs. Each lies in a folder of its own, as graph.pb."""

import contextlib
import json

import numpy as np
import tensorflow as tf
import tensorflow_text as text
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow.python.framework.meta_graph import strip_graph_default_valued_attrs

from models import function, giving_y, save

v1 = tf.compat.v1


def _write(path, graph_def):
    tf.io.write_graph(graph_def, str(path), "graph.pb", as_text=False)


@contextlib.contextmanager
def _frozen(path, *kept):
    with tf.Graph().as_default() as graph, v1.Session() as session:
        yield session
        v1.tables_initializer()
        freeze = v1.graph_util.convert_variables_to_constants
        _write(path, freeze(session, graph.as_graph_def(), list(kept)))


def _words():
    return v1.placeholder(tf.string, [None], "x")


def _letters():
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], [1, 2]), 0)


def _simple_save(path):
    with tf.Graph().as_default() as graph, v1.Session() as session:
        tf.import_graph_def(v1.GraphDef.FromString((path / "graph.pb").read_bytes()), name="")
        x, y = map(graph.get_tensor_by_name, ("x:0", "y:0"))
        v1.saved_model.simple_save(session, str(path / "simply_saved"), {"x": x}, {"y": y})


def export_table(path):
    with _frozen(path, "y", "init_all_tables"):
        tf.identity(_letters().lookup(_words()), "y")
    _simple_save(path)


def export_ungrouped_table(path):
    with tf.Graph().as_default() as graph:
        tf.identity(_letters().lookup(_words()), "y")
        v1.train.export_meta_graph(str(path / "model.meta"))
        v1.train.export_meta_graph(str(path / "text.meta"), as_text=True)
    _write(path, graph)
    tf.io.write_graph(graph, str(path), "graph.pbtxt")


def export_vocabulary(path):
    """Its output waits for the initialiser, whose file has moved to lie beside the graph."""
    (file := path / "training" / "letters.txt").parent.mkdir(parents=True)
    file.write_text("z\na\nb\n")
    with _frozen(path, "y"):
        lines = tf.lookup.TextFileInitializer(str(file), tf.string, -2, tf.int64, -1)
        table = tf.lookup.StaticHashTable(lines, 0)
        with tf.control_dependencies([v1.tables_initializer()]):
            tf.identity(table.lookup(_words()), "y")
    file.rename(path / file.name)


def export_wordpieces(path):
    with _frozen(path, "y", "init_all_tables"):
        pieces = tf.lookup.KeyValueTensorInitializer(["a", "b"], tf.constant([1, 2], tf.int64))
        tokenizer = text.WordpieceTokenizer(tf.lookup.StaticHashTable(pieces, -1))
        tf.identity(tokenizer.tokenize(_words()).flat_values, "y")


def export_pruned_initialiser(path):
    with _frozen(path, "y"):
        tf.identity(_letters().lookup(_words()), "y")
    _simple_save(path)


def export_partly_pruned(path):
    with _frozen(path, "y", "length"):
        tf.identity(_letters().lookup(x := _words()), "y")
        tf.strings.length(x, name="length")


def export_mutable_table(path):
    with _frozen(path, "y", "length") as session:
        table = tf.lookup.experimental.MutableHashTable(tf.string, tf.int32, 0)
        session.run(table.insert(["a", "b"], [1, 2]))
        tf.identity(table.lookup(x := _words()), "y")
        tf.strings.length(x, name="length")


def export_captured_table(path):
    table = _letters()
    traced = function(table.lookup, tf.TensorSpec([None], tf.string)).get_concrete_function()
    _write(path, convert_variables_to_constants_v2(traced).graph)


def export_training(path):
    with tf.Graph().as_default() as graph:
        y = tf.multiply(v1.placeholder(tf.float32, [None], "x"), v1.get_variable("w", []), "y")
        v1.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(y))
        v1.global_variables_initializer()
        v1.train.Saver()
    _write(path, graph)


def export_graph_of_tensorflow_2(path):
    """Its saver is two calls of functions, whose results nothing uses."""
    weight = tf.Variable(3.0)
    save(path / "whole", giving_y(lambda x: x * weight, tf.TensorSpec([None])), weight=weight)
    with v1.Session(graph=tf.Graph()) as session:
        v1.saved_model.load(session, ["serve"], str(path / "whole"))
        _write(path, session.graph_def)


def export_unsigned(path):
    with tf.Graph().as_default(), v1.Session() as session:
        weight = v1.get_variable("w", initializer=3.0)
        tf.multiply(v1.placeholder(tf.float32, [None], "x"), weight, "y")
        session.run(weight.initializer)
        builder = v1.saved_model.Builder(str(path))
        builder.add_meta_graph_and_variables(session, ["serve"])
        builder.save()


def export_state(path):
    with tf.Graph().as_default() as graph:
        total = v1.get_variable("total", initializer=10.0, use_resource=False)
        tf.identity(v1.assign_add(total, v1.placeholder(tf.float32, [], "x")), "y")
        v1.global_variables_initializer()
    _write(path, graph)


def export_detector(path):
    """As in the detection zoo: Switch and Merge, devices, an old version and no default attrs."""
    v1.disable_control_flow_v2()
    with _frozen(path, "detection/scores", "top"), tf.device("/GPU:0"):
        image = tf.cast(v1.placeholder(tf.uint8, [None, 3], "image_tensor"), tf.float32)
        scale = v1.placeholder_with_default(2.0, [], "scale")
        rows = tf.map_fn(lambda row: tf.cond(row[0] > 1, lambda: row * scale, lambda: -row), image)
        with tf.device("/job:ps/task:1"):
            bias = tf.constant(1.0)
        tf.identity(rows + bias, "detection/scores")
        tf.math.top_k(image, name="top")
    v1.enable_control_flow_v2()
    meta = v1.MetaGraphDef(graph_def=v1.GraphDef.FromString((path / "graph.pb").read_bytes()))
    strip_graph_default_valued_attrs(meta)
    meta.graph_def.versions.producer = 21
    _write(path, meta.graph_def)


def export_second_version(path):
    """Its branches stay in a function library."""
    weights = tf.Variable(np.random.default_rng(0).normal(size=(4, 3)).astype("float32"))

    def body(x):
        y = tf.nn.relu(x @ weights)
        return y, tf.cond(tf.reduce_sum(x) > 0, lambda: y + 1, lambda: y - 1)

    traced = function(body, tf.TensorSpec([None, 4])).get_concrete_function()
    _write(path, convert_variables_to_constants_v2(traced, lower_control_flow=False).graph)
    answers = [each.numpy().tolist() for each in traced(tf.constant([[1.0, 2, 3, 4]]))]
    (path / "answers.json").write_text(json.dumps(answers))
