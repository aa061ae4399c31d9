"""Models that take long, need much stack, or test batching."""

import numpy as np
import tensorflow as tf
from tensorflow.compiler.mlir.stablehlo import stablehlo
from tensorflow.compiler.tf2xla.python import xla

from models import function, save
from models.serving import _predict

Spec = tf.TensorSpec
MATRIX = Spec([None, None])


def export_chain(path):
    """Takes a second or two at n=512, in 600 short ops that TensorFlow cannot stop between.

    `late_sum` reads x only after that. `gated` first writes two files in turn, which as pipes
    show that a call has begun, and keep it from ending.
    """

    def chain(n):
        x = tf.fill([n, n], 0.01)
        for _ in range(300):
            x = tf.tanh(x @ x)
        return {"y": x[0, 0]}

    def late_sum(n, x):
        with tf.control_dependencies([chain(n)["y"]]):
            return {"sum": tf.reduce_sum(tf.identity(x))}

    def gated(first, second):
        with tf.control_dependencies([tf.io.write_file(first, "x")]):
            tf.io.write_file(second, "x")
        return chain(128)

    signatures = {
        "serving_default": function(chain, Spec([], tf.int32)),
        "late_sum": function(late_sum, Spec([], tf.int32), Spec([None])),
        "gated": function(gated, Spec([], tf.string), Spec([], tf.string)),
    }
    save(path, signatures)


def export_deep_stack(path):
    """Inverting this matrix takes more than 144 KiB of stack."""

    def invert(x):
        return {"y": tf.linalg.inv(tf.random.stateless_normal([200, 200], [1, 2]) * x[0])[0]}

    save(path, function(invert, Spec([None])))
    np.save(path / "want.npy", invert([1.0])["y"])


def export_cuda_module(path):
    export_xla_module(path, "CUDA")


def export_xla_module(path, platform="CPU"):
    """Doubles its input in the op that JAX exports to."""
    text = """module { func.func public @main(%x: tensor<2xf32>) -> tensor<2xf32> {
        %y = stablehlo.add %x, %x : tensor<2xf32>
        return %y : tensor<2xf32> } }"""
    module = stablehlo.serialize_portable_artifact_str(text, stablehlo.get_minimum_version())

    def double(x):
        options = {"version": 9, "Tout": [tf.float32], "Sout": [[2]], "platforms": [platform]}
        return {"y": xla.call_module([x], module=module, **options)[0]}

    save(path, function(double, Spec([2])))


def export_meeting(path):
    """Waits inside the graph for a hundred calls, and adds their number to each."""

    @tf.nondifferentiable_batch_function(1, 100, batch_timeout_micros=30_000_000)
    def together(x):
        return x + tf.size(x)

    save(path, function(lambda x: {"y": together(x)}, Spec([None], tf.int32)))


def _sizes(x):
    return tf.fill(tf.shape(x)[:1], tf.shape(x)[0])


def export_rows(path):
    """Each signature answers row by row. `checked` fails on a negative number."""

    def checked(x):
        with tf.control_dependencies([tf.debugging.assert_non_negative(x, message="negative")]):
            return {"y": x * 2}

    def mixed(text, ragged, sparse):
        return {
            "words": tf.strings.split(text),
            "upper": tf.strings.upper(text),
            "ragged": ragged + 1,
            "sparse": tf.sparse.map_values(tf.negative, sparse),
        }

    ragged = tf.RaggedTensorSpec([None, None, None], tf.int64, row_splits_dtype=tf.int32)
    composites = Spec([None], tf.string), ragged, tf.SparseTensorSpec([None, 4], tf.float32)
    signatures = {
        "serving_default": function(lambda x: {"y": x * 2 + 1}, MATRIX),
        "checked": function(checked, MATRIX),
        "mixed": function(mixed, *composites),
        "scaled": function(lambda x, by: {"y": x * by}, MATRIX, MATRIX),
        "cube": function(lambda text: {"y": text + "!"}, Spec([None] * 3, tf.string)),
    }
    save(path, signatures)


def export_not_rows(path):
    """Only the default signature can be batched, though the specs of most others allow it."""
    count = tf.Variable(0.0)

    def one_row(x):
        with tf.control_dependencies([tf.debugging.assert_equal(tf.shape(x)[0], 1)]):
            return {"y": x + 1}

    def late(x):  # its rows are independent until one is over 100
        return {"y": x / tf.maximum(tf.reduce_max(x) / 100, 1)}

    bodies = {
        "serving_default": lambda x: {"y": x + 1},
        "writes": lambda x: {"y": x + count.assign_add(1)},
        "total": lambda x: {"y": tf.reduce_sum(x)},
        "centred": lambda x: {"y": x - tf.reduce_mean(x, axis=0)},
        "sizes": lambda x: {"y": _sizes(x)},
        "flat": lambda x: {"y": tf.reshape(x, [-1])},
        "widest": lambda x: {"y": tf.sequence_mask(tf.cast(x[:, 0], tf.int32))},
        "one_row": one_row,
        "late": late,
    }
    save(path, {key: function(body, Spec([None, 2])) for key, body in bodies.items()}, count=count)


def _add_warm_up(path, x):
    (path / "assets.extra").mkdir()
    with tf.io.TFRecordWriter(str(path / "assets.extra/tf_serving_warmup_requests")) as writer:
        writer.write(_predict("", x=tf.make_tensor_proto(x)).SerializeToString())


def export_centred(path):
    save(path, function(lambda x: {"y": x - tf.reduce_mean(x)}, Spec([None])))


def export_masked(path):
    """Only its warm-up shows that its rows depend on each other, beside outputs of -1e9."""

    def body(x):
        scaled = x[:, None] / tf.maximum(tf.reduce_max(x), 1)
        return {"y": tf.where([True, False, False], scaled, -1e9)}

    save(path, function(body, Spec([None])))
    _add_warm_up(path, [1.0, 3.0])


def export_optional(path):
    def body(x, by=tf.constant([1.0])):  # noqa: B008
        return {"y": x[:, None] * by * [1, 1]}

    save(path, function(body, Spec([None], name="x"), Spec([1], name="by")))


def export_jax_variables(path):
    """Passes a variable through a module and assigns it back, as Keras on JAX does."""
    text = """module attributes {jax.uses_shape_polymorphism = true} {
      func.func public @main(%v: tensor<f32>, %x: tensor<?xf32>) -> (tensor<?xf32>, tensor<f32>) {
        %r:2 = call @inner(%x, %v) : (tensor<?xf32>, tensor<f32>) -> (tensor<?xf32>, tensor<f32>)
        return %r#0, %r#1 : tensor<?xf32>, tensor<f32> }
      func.func private @inner(%x: tensor<?xf32>, %v: tensor<f32>) -> (tensor<?xf32>, tensor<f32>) {
        %one = stablehlo.constant dense<1.0> : tensor<f32>
        %sum = stablehlo.reduce(%x init: %one) applies stablehlo.add across dimensions = [0]
            : (tensor<?xf32>, tensor<f32>) -> tensor<f32>
        %y = stablehlo.add %x, %x : tensor<?xf32>
        %more = stablehlo.add %v, %one : tensor<f32>
        return %y, RESULT : tensor<?xf32>, tensor<f32> } }"""

    def signature(result, variable):
        source = text.replace("RESULT", result)
        module = stablehlo.serialize_portable_artifact_str(source, "1.5.0")
        options = {
            "version": 9,
            "Tout": [tf.float32] * 2,
            "Sout": [[None], []],
            "platforms": ["CPU"],
        }

        def body(x):
            y, after = xla.call_module(
                [before := variable.read_value(), x], module=module, **options
            )
            variable.assign(tf.identity(after))
            return {"y": y + before}

        return function(body, Spec([None]))

    kept, count = tf.Variable(0.0), tf.Variable(0.0)
    signatures = {"serving_default": signature("%v", kept), "counting": signature("%more", count)}
    save(path, signatures, kept=kept, count=count)
