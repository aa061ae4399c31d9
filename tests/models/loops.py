"""Recurrent layers and other loops, with what TensorFlow's Python answers."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from models import giving_y, save
from models.tuning import ROW, W, changed, floats, record

SPEC = tf.TensorSpec([None, None, 8])


def _record(path):
    x = floats(2, 4, 8)
    calls = {
        "usual": x,
        "padded": x * np.float32([[1, 1, 0, 0], [0, 1, 0, 1]])[..., None],
        "one step": floats(1, 1, 8),
        "many": floats(7, 9, 8),
        "enough for threads": floats(131, 150, 8) / 9,
        "large": x * 300,
        "nan": changed(x, np.nan),
        "long with nan": changed(floats(1, 3000, 8) / 9, np.nan),
        "no steps": floats(2, 0, 8),
        "no rows": floats(0, 3, 8),
    }
    record(path, {name: {"x": value} for name, value in calls.items()})


def _scanning(step):
    def body(x):
        items = tf.transpose(x, [1, 0, 2])
        return tf.transpose(tf.scan(step, items, tf.zeros([tf.shape(x)[0], 8])), [1, 0, 2])

    return body


def _as_in_keras_2(x):
    @tf.function(experimental_attributes={"api_implements": "rnn", "api_preferred_device": "CPU"})
    def layer(x, biases):
        first, second = tf.unstack(biases)
        return _scanning(lambda state, item: tf.tanh(state @ W + first + item @ W) * second)(x)

    return layer(x, np.stack([ROW, ROW / 4]))


def _up_to(x, most):
    """Reads only so many items, which for a longer sequence only TensorFlow may do."""
    items = tf.TensorArray(tf.float32, tf.shape(x)[1]).unstack(tf.transpose(x, [1, 0, 2]))
    steps = tf.minimum(tf.shape(x)[1], most)
    step = lambda at, state: (at + 1, tf.tanh(state @ W + items.read(at)))  # noqa: E731
    return tf.while_loop(lambda at, _: at < steps, step, (0, tf.zeros([tf.shape(x)[0], 8])))[1]


def _with_states(x):
    outputs, *states = layers.LSTM(17, return_sequences=True, return_state=True, go_backwards=True)(
        x
    )
    return layers.Concatenate()([keras.ops.sum(outputs, 1), *states])


def export_scans(path):
    x = keras.Input([None, 8])
    masked = layers.Masking()(x)
    ends = {
        "gru": layers.GRU(20)(x),
        "first_gru": layers.GRU(3, reset_after=False, return_sequences=True)(masked),
        "lstm": layers.Bidirectional(layers.LSTM(16, return_sequences=True))(masked),
        "states": _with_states(x),
    }
    nets = {key: keras.Model(x, y) for key, y in ends.items()}
    bodies = {key: lambda x, net=net: net(x) for key, net in nets.items()} | {
        "keras_2": _as_in_keras_2,
        "up_to_9": lambda x: _up_to(x, 9),
        "overflowing": _scanning(lambda state, item: tf.nn.relu(1 - state * -state + item)),
        "mixing": _scanning(lambda state, item: tf.tanh(tf.reduce_max(state, 0) + item @ W)),
    }
    signatures = {key: giving_y(body, SPEC) for key, body in bodies.items()}
    save(path, signatures, weights=[each.value for net in nets.values() for each in net.variables])
    _record(path)


def export_stubborn(path):
    """None of its loops is a scan that a backend may run."""
    total = tf.Variable(W)

    def writing(x):
        def step(state, item):
            total.assign(total * 0.5)
            return tf.tanh(state @ total + item)

        total.assign(W)
        return _scanning(step)(x @ W)

    def until_small(x):
        halve = lambda y: [y @ W * 0.1]  # noqa: E731
        return tf.while_loop(lambda y: tf.reduce_max(y) > 0.1, halve, [x @ W])[0]

    def counting(x):
        items = tf.TensorArray(tf.float32, tf.shape(x)[1]).unstack(tf.transpose(x @ W, [1, 0, 2]))
        step = lambda at, state: (at + 1, state + items.read(at) * tf.cast(at, tf.float32))  # noqa: E731
        start = 0, tf.zeros([tf.shape(x)[0], 8])
        return tf.while_loop(lambda at, _: at < tf.shape(x)[1], step, start)[1]

    def rooting(x):
        return _scanning(lambda state, item: tf.sqrt(state + item))(x @ W)

    bodies = {each.__name__: each for each in (writing, until_small, counting, rooting)}
    save(path, {key: giving_y(body, SPEC) for key, body in bodies.items()}, weights=[total])
    _record(path)
