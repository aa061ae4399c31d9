"""Keras layers whose ops move only once they are lowered, with what TensorFlow's Python answers."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from models import function, giving_y, save
from models.tuning import ROW, W, changed, floats, record

SPEC = tf.TensorSpec([None, 4, 8])


def _record(path):
    x = floats(2, 4, 8)
    padded = x * np.float32([[1, 1, 0, 0], [0, 1, 0, 1]])[..., None]
    calls = {"usual": x, "padded": padded, "many": floats(5, 4, 8), "nan": changed(x, np.nan)}
    record(path, {name: {"x": value} for name, value in calls.items()})


def _as_in_keras_2(x):
    @tf.function(experimental_attributes={"api_implements": "rnn", "api_preferred_device": "CPU"})
    def layer(items):
        return tf.scan(lambda state, item: tf.tanh(state @ W + item), items, items[0] * 0)

    return layer(tf.transpose(x, [1, 0, 2]))[-1]


def _grouped_with_bias(x):
    """The last op stays on TensorFlow, so NaN takes the partition's own fallback."""
    convolve = tf.function(lambda x: tf.nn.conv1d(x, W[None, :4], 1, "VALID"), jit_compile=True)
    image = tf.nn.bias_add(convolve(x), ROW)[:, None]
    kernel = W[None, :2, :, None]
    image = tf.nn.depthwise_conv2d(image, kernel, [1] * 4, "SAME", dilations=[1, 2])
    return tf.cumsum(tf.nn.bias_add(image, ROW))


def _with_assertions(x):
    """As in Whisper, they need the shapes of tensors inside the partition, and two are equal."""
    for _ in range(2):
        x = tf.tanh(x @ W)
        tf.debugging.assert_equal(tf.shape(x), [tf.shape(x)[0], 4, 8])
    tf.debugging.assert_less(tf.shape(x, tf.int64), tf.constant(9, tf.int64))
    return x @ W


def export_layers(path):
    nets = {
        "gru": [layers.GRU(3)],
        "lstm": [layers.Masking(), layers.Bidirectional(layers.LSTM(3, return_sequences=True))],
        "grouped": [layers.Conv1D(8, 3, groups=2), layers.Dense(2, "swish")],
    }
    built = {key: keras.Sequential([keras.Input([4, 8]), *each]) for key, each in nets.items()}
    signatures = {key: giving_y(lambda x, net=net: net(x), SPEC) for key, net in built.items()}
    weights = [each.value for net in built.values() for each in net.variables]
    for key, body in {
        "keras_2": _as_in_keras_2,
        "biased": _grouped_with_bias,
        "asserting": _with_assertions,
    }.items():
        signatures[key] = giving_y(body, SPEC)
    save(path, signatures, weights=weights)
    _record(path)


def export_stubborn(path):
    """None of its loops can be unrolled."""
    total = tf.Variable(W)

    def writing(x):
        def step(state, item):
            total.assign(total * 0.5)
            return tf.tanh(state @ total + item)

        total.assign(W)
        return {"y": tf.scan(step, tf.transpose(x @ W, [1, 0, 2]))}

    def until_small(x):
        halve = lambda y: [y @ W * 0.1]  # noqa: E731
        return {"y": tf.while_loop(lambda y: tf.reduce_max(y) > 0.1, halve, [x @ W])[0]}

    bodies = {"writing": writing, "until_small": until_small}
    save(path, {key: function(body, SPEC) for key, body in bodies.items()}, weights=[total])
    _record(path)
