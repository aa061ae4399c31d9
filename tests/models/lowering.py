"""Keras layers whose ops move only once they are lowered, with what TensorFlow's Python answers."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from models import giving_y, save
from models.tuning import ROW, W, changed, floats, record

SPEC = tf.TensorSpec([None, 4, 8])


def _record(path):
    x = floats(2, 4, 8)
    calls = {"usual": x, "zeros": x * 0, "many": floats(5, 4, 8), "nan": changed(x, np.nan)}
    record(path, {name: {"x": value} for name, value in calls.items()})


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
    net = keras.Sequential(
        [keras.Input([4, 8]), layers.Conv1D(8, 3, groups=2), layers.Dense(2, "swish")]
    )
    x = keras.Input([4, 8])
    attention = keras.Model(x, layers.LayerNormalization()(layers.MultiHeadAttention(2, 3)(x, x)))
    nets = {"grouped": net, "attention": attention}
    signatures = {key: giving_y(lambda x, net=net: net(x), SPEC) for key, net in nets.items()}
    weights = [each.value for net in nets.values() for each in net.variables]
    for key, body in {
        "biased": _grouped_with_bias,
        "scalar": lambda x: tf.reduce_max(x @ W),
        "asserting": _with_assertions,
    }.items():
        signatures[key] = giving_y(body, SPEC)
    save(path, signatures, weights=weights)
    _record(path)
