"""Models whose calls write state, in each of the ways that TensorFlow has."""

import numpy as np
import tensorflow as tf
import tensorflow.compat.v1 as tf1
from tensorflow import TensorSpec as Spec
from tensorflow_serving.apis import prediction_log_pb2

from models import function, save
from models.legacy import _save, _session, _signature


def _warm(path, **inputs):
    log = prediction_log_pb2.PredictionLog()
    for name, value in inputs.items():
        log.predict_log.request.inputs[name].CopyFrom(tf.make_tensor_proto(value))
    (path / "assets.extra").mkdir()
    with tf.io.TFRecordWriter(str(path / "assets.extra/tf_serving_warmup_requests")) as file:
        file.write(log.SerializeToString())


def export_pair(path):
    """Its two variables are always equal between calls. "ref" writes once a pipe has been read."""
    a, b = (tf.Variable(tf.zeros([250_000])) for _ in range(2))

    def train(x):
        a.assign_add(tf.fill(a.shape, x))
        b.assign_add(tf.fill(b.shape, x))
        return {"x": x}

    def ref(pipe):
        a.assign_add(tf.ones_like(a))
        with tf.control_dependencies([a.read_value()]):
            waited = tf.raw_ops.WriteFile(filename=pipe, contents="held")
        with tf.control_dependencies([waited]):
            b.assign_add(tf.ones_like(b))
        return {"pipe": pipe}

    def read():
        both = tf.concat([a, b], 0)
        return {"least": tf.reduce_min(both), "most": tf.reduce_max(both)}

    signatures = {"train": function(train, Spec([])), "read": function(read)}
    save(path, signatures | {"ref": function(ref, Spec([], tf.string))}, a=a, b=b)


def export_reference(path):
    """Adds up its inputs in a TensorFlow 1 reference variable."""
    with _session() as session:
        x = tf1.placeholder(tf.float32, [None], "x")
        total = tf1.Variable(0.0, use_resource=False, name="total")
        y = tf.identity(tf1.assign_add(total, tf.reduce_sum(x), name="add"), "y")
        session.run(tf1.global_variables_initializer())
        _save(path, session, {"serving_default": _signature({"x": x}, {"total": y})})
    _warm(path, x=[1.0])


def export_in_place(path):
    def bump(x):
        return {"y": tf.raw_ops.InplaceAdd(x=x, i=[0], v=tf.ones([1, 16]))}

    save(path, function(bump, Spec([None, 16])))


def export_kinds(path):
    """Has a signature for each kind of state. A save keeps only what "saved" writes."""
    with _session() as session:
        x = tf1.placeholder(tf.float32, [], "x")
        saved = tf1.Variable(0.0, name="saved")
        local = tf1.Variable(2.0, name="local", collections=[tf1.GraphKeys.LOCAL_VARIABLES])
        queue = tf1.FIFOQueue(9, tf.float32, [[]], name="queue")
        rows = tf1.data.make_one_shot_iterator(tf.data.Dataset.range(9))
        sums = tf1.ConditionalAccumulator(tf.float32, [], name="sums")
        reader = tf1.IdentityReader(name="reader")
        loop = tf1.while_loop(lambda i: i < 2, lambda i: i + 0 * local.assign_add(x) + 1, [0.0])
        steps = {
            "saved": saved.assign_add(x * local),
            "reads": tf.map_fn(lambda each: each * local, tf.stack([x, saved])),
            "local": local.assign_add(x),
            "loop": loop,
            "queue": queue.enqueue(x),
            "iterator": rows.get_next(),
            "staging": tf.raw_ops.Stage(values=[x], name="staging"),
            "accumulator": sums.apply_grad(x),
            "reader": reader.reset(),
        }
        signatures = {}
        for key, step in steps.items():
            with tf.control_dependencies(tf.nest.flatten(step)):
                signatures[key] = _signature({"x": x}, {"saved": tf.identity(saved.read_value())})
        session.run(tf1.global_variables_initializer())
        _save(path, session, signatures, main_op=tf1.local_variables_initializer())


def export_two_batch_functions(path):
    a, b = tf.Variable(2.0), tf.Variable(3.0)
    batched = tf.nondifferentiable_batch_function(1, 32, 2000, max_enqueued_batches=100)

    def times(weight):
        return function(lambda x: {"y": batched(lambda v: v * weight)(x)}, Spec([None, 1]))

    save(path, {"a": times(a), "b": times(b)}, a=a, b=b)


def export_training_nodes(path):
    """Doubles its input, among nodes that only a training cluster can run."""
    config = tf1.ConfigProto(graph_options=tf1.GraphOptions(place_pruned_graph=True))
    with tf1.Graph().as_default():
        x = tf1.placeholder(tf.float32, [None, 2], "x")
        weight = tf1.get_variable("w", initializer=2.0, use_resource=False)
        with tf.device("/job:worker/task:3"):
            y = x * weight
        mean = tf1.py_func(np.mean, [y], tf.float32, name="mean")
        tf.add(mean, 1, "after")
        tf1.py_func(print, [y], [], name="shown")
        tf.raw_ops.NcclAllReduce(input=y, reduction="sum", num_devices=2, shared_name="c0")
        tf.raw_ops.CudnnRNN(input=y[None], input_h=y[None], input_c=y[None], params=tf.zeros(48))
        signatures = {
            "serving_default": _signature({"x": x}, {"y": y}),
            "train": _signature({"x": x}, {"mean": mean}),
        }
        with tf1.Session(config=config) as session:
            session.run(tf1.global_variables_initializer())
            _save(path, session, signatures)
