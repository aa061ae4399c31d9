"""Models for watching, warming up and tuning. Serving's own protos write the warm-up files."""

import shutil

import keras
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from models import function, save
from models.basic import DTYPES
from models.legacy import _save, _session, _signature

Spec = tf.TensorSpec


def export_scaled(path):
    """Multiplies by the number in assets/factor.txt, so a copy with another is another version."""
    file = path.with_name("factor.txt")
    file.write_text("1\n")
    index = tf.lookup.TextFileIndex
    lines = tf.lookup.TextFileInitializer(
        str(file), tf.int64, index.LINE_NUMBER, tf.string, index.WHOLE_LINE
    )
    table, one = tf.lookup.StaticHashTable(lines, ""), tf.Variable(1.0)

    def scale(x):
        return {"y": x * one * tf.strings.to_number(table.lookup(tf.constant(0, tf.int64)))}

    save(path, function(scale, Spec([None])), table=table, one=one)
    file.unlink()


def export_rereading(path):
    """It is as `export_scaled`, but reads the file in each call."""
    file = path.with_name("factor.txt")
    file.write_text("1")
    asset, one = tf.saved_model.Asset(str(file)), tf.Variable(1.0)
    scale = function(
        lambda x: {"y": x * one * tf.strings.to_number(tf.io.read_file(asset))}, Spec([None])
    )
    save(path, scale, asset=asset, one=one)
    file.unlink()


def export_endless(path):
    """One counts for ever in its warm-up, and the other in its init op."""

    def count(n):
        return tf.while_loop(lambda i: i < n, lambda i: [i + 1], [tf.constant(0, tf.int64)])[0]

    save(path / "warm_up", function(lambda n: {"i": count(n)}, Spec([], tf.int64)))
    (path / "warm_up/assets.extra").mkdir()
    with tf.io.TFRecordWriter(f"{path}/warm_up/assets.extra/tf_serving_warmup_requests") as writer:
        writer.write(_predict("", n=tf.make_tensor_proto(2**62, tf.int64)).SerializeToString())
    with _session() as session:
        x = tf.compat.v1.placeholder(tf.float32, [None])
        endless = tf.debugging.Assert(count(2**62) > 0, ["ended"])
        _save(
            path / "init",
            session,
            {"serving_default": _signature({"x": x}, {"y": -x})},
            main_op=endless,
        )


def export_rebuilding(path):
    """Its table is filled in each call."""
    with _session() as session:
        x = tf.compat.v1.placeholder(tf.string, [None])
        table = tf.lookup.StaticHashTable(
            tf.lookup.KeyValueTensorInitializer(["a", "b"], [1, 2]), 0
        )
        with tf.control_dependencies([table._init_op]):
            found = {"id": table.lookup(x)}
        with tf.control_dependencies([tf.print("printed")]):
            echo = {"y": tf.identity(x)}
        outputs = {"serving_default": found, "printing": echo}
        _save(path, session, {key: _signature({"x": x}, each) for key, each in outputs.items()})


def export_counted(path):
    """It writes state, so an engine's part of it runs inside the graph."""
    weights, calls = tf.Variable(tf.eye(256)), tf.Variable(0)
    dense = function(
        lambda x: {"y": tf.tanh(x @ weights), "calls": calls.assign_add(1)}, Spec([None, 256])
    )
    save(path, dense, weights=weights, calls=calls)


def _predict(signature, **inputs):
    log = prediction_log_pb2.PredictionLog()
    log.predict_log.request.model_spec.signature_name = signature
    for name, tensor in inputs.items():
        log.predict_log.request.inputs[name].CopyFrom(tensor)
    return log


def _example(n):
    feature = tf.train.Feature(int64_list=tf.train.Int64List(value=[n]))
    return tf.train.Example(features=tf.train.Features(feature={"n": feature}))


def _example_logs():
    """They add 1 + 2, then 10 + 20, and then 100 twice."""
    classify, regress, multi = (prediction_log_pb2.PredictionLog() for _ in range(3))
    classify.classify_log.request.model_spec.signature_name = "examples"
    classify.classify_log.request.input.example_list.examples.extend([_example(1), _example(2)])
    regress.regress_log.request.model_spec.signature_name = "examples"
    with_context = regress.regress_log.request.input.example_list_with_context
    with_context.examples.extend([tf.train.Example(), _example(20)])
    with_context.context.CopyFrom(_example(10))
    for _ in range(2):
        multi.multi_inference_log.request.tasks.add().model_spec.signature_name = "examples"
    multi.multi_inference_log.request.input.example_list.examples.append(_example(100))
    return [classify, regress, multi]


def _dtype_logs():
    """For each dtype, values that are packed, listed, or repeated from one. They add 2 + 1 + 3."""
    for name in DTYPES:
        one, zero = ("1", "0") if name == "string" else (1, 0)
        dtype = tf.as_dtype(name)
        for values, shape in [([one, zero, one], [3]), ([one], [1]), ([one], [3])]:
            array = np.array(values, object if name == "string" else dtype.as_numpy_dtype)
            yield _predict(name, x=tf.make_tensor_proto(array, shape=shape))


def export_warm(path):
    """Each folder in it has the same model, which sums all it is given, and its own warm-up."""
    total = tf.Variable(0.0)

    def add(x):
        x = tf.strings.to_number(x) if x.dtype == tf.string else x
        x = tf.math.real(x) if x.dtype.is_complex else x
        return {"total": total.assign_add(tf.reduce_sum(tf.cast(x, tf.float32)))}

    def parsed(inputs):
        return add(tf.io.parse_example(inputs, {"n": tf.io.FixedLenFeature([], tf.int64)})["n"])

    signatures = {name: function(add, Spec([None], name)) for name in DTYPES}
    signatures["serving_default"] = signatures["float32"]
    signatures["examples"] = function(parsed, Spec([None], tf.string))
    signatures["ragged"] = function(lambda x: add(x[1]), tf.RaggedTensorSpec([None, None]))
    save(path / "none", signatures, total=total)
    five = _predict("", x=tf.make_tensor_proto([5.0]))
    huge = tf.make_tensor_proto(1.0, shape=[1 << 40])
    splits = tf.make_tensor_proto([0, 1, 3], tf.int64)
    files = {
        "default": [five],
        "dtypes": list(_dtype_logs()),
        "examples": _example_logs(),
        "ragged": [_predict("ragged", x=tf.make_tensor_proto([1.0, 2.0, 4.0]), x_1=splits)],
        "most": [five] * 1000,
        "too_many": [five] * 1001,
        "wrong_input": [five, _predict("", z=tf.make_tensor_proto([5.0]))],
        "wrong_signature": [_predict("absent")],
        "huge": [_predict("", x=huge)],
        "empty": [five, prediction_log_pb2.PredictionLog(), five],
        "no_request": [prediction_log_pb2.PredictionLog(log_metadata={"saved_model_tags": ["a"]})],
        "session_run": [prediction_log_pb2.PredictionLog(session_run_log={})],
        "not_a_log": [tf.train.Feature(float_list={"value": [0.1]})],
        "compressed": [five],
    }
    for name, logs in files.items():
        extra = shutil.copytree(path / "none", path / name) / "assets.extra"
        extra.mkdir()
        options = "GZIP" if name == "compressed" else ""
        with tf.io.TFRecordWriter(str(extra / "tf_serving_warmup_requests"), options) as writer:
            for log in logs:
                writer.write(log.SerializeToString())


def export_filtered(path):
    """The recorded text is no number, so only the output that the record asks for can be had."""
    with _session() as session:
        x = tf.compat.v1.placeholder(tf.string, [])
        outputs = {"length": tf.strings.length(x), "number": tf.strings.to_number(x)}
        for name in (*outputs, "absent"):
            _save(path / name, session, {"serving_default": _signature({"x": x}, outputs)})
    for folder in path.iterdir():
        log = _predict("", x=tf.make_tensor_proto("no number"))
        log.predict_log.request.output_filter.append(folder.name)
        (folder / "assets.extra").mkdir()
        with tf.io.TFRecordWriter(f"{folder}/assets.extra/tf_serving_warmup_requests") as writer:
            writer.write(log.SerializeToString())


def export_tunable(path):
    """Weights that are only read, beside a counter and a bias that signatures write."""
    keras.utils.set_random_seed(0)
    layers = [keras.layers.Embedding(5, 4), keras.layers.Flatten(), keras.layers.Dense(2)]
    network = keras.Sequential([keras.Input((3,), dtype="int32"), *layers])
    calls, bias = tf.Variable(0), tf.Variable(0.0)
    signatures = {
        "serving_default": function(
            lambda x: {"y": network(x) + bias, "calls": calls.assign_add(1)},
            Spec([None, 3], tf.int32),
        ),
        "set_bias": function(lambda x: {"bias": bias.assign(x)}, Spec([])),
    }
    weights = [variable.value for variable in network.variables]
    save(path, signatures, calls=calls, bias=bias, weights=weights)


def export_random(path):
    tf.random.set_seed(None)
    save(path, function(lambda x: {"y": x + tf.random.uniform([])}, Spec([None])))


def export_recurrent(path):
    layers = [keras.layers.Embedding(5, 4), keras.layers.LSTM(3)]
    keras.Sequential([keras.Input([6], dtype="int32", name="ids"), *layers]).export(str(path))
