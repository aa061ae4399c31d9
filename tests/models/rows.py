"""Models for the row backend and final partitions, with TensorFlow's answers to some calls."""

import random

import keras
import numpy as np
import tensorflow as tf

from models import function, save
from models.tuning import changed, floats, record

Spec, raw = tf.TensorSpec, tf.raw_ops
WIDTH = 11  # which no vector register divides
W, ROW = floats(WIDTH, WIDTH) / 3, floats(WIDTH)
WIDE, NARROW = floats(WIDTH, 601) / 3, floats(601, WIDTH) / 20


def layer_norm(x):
    mean, variance = tf.nn.moments(x, [1], keepdims=True)
    return tf.nn.batch_normalization(x, mean, variance, ROW, ROW, 1e-3)


def in_blocks(x):
    blocks = tf.concat([tf.expand_dims(x, 1), tf.reshape(x * 2, [-1, 1, WIDTH])], 1)
    return tf.reshape(tf.tanh(blocks), [-1, 2 * WIDTH]) @ WIDE.T[: 2 * WIDTH]


def in_pieces(x):
    first, rest = tf.split(x, [3, -1], 1)
    one, other = tf.unstack(tf.reshape(rest, [-1, 2, 4]), axis=1)
    *_, last = tf.split(one * other, 2, -1)
    return tf.concat([tf.tile(x[:, -1:], [1, 4]), first, tf.zeros_like(last) - last, x[:, 4:6]], 1)


# Each step takes and gives [batch, WIDTH].
STEPS = {
    **{
        op: lambda x, op=op: getattr(raw, op)(x=x)
        for op in ("Abs", "Erf", "Neg", "Sigmoid", "Square", "Tanh")
    },
    **{
        op: lambda x, op=op: getattr(raw, op)(features=x * 4)
        for op in ("Elu", "LeakyRelu", "Relu", "Relu6", "Selu")
    },
    **{
        f"{op}_{side}": lambda x, op=op, operands=operands: getattr(raw, op)(**operands(x))
        for op in ("Add", "AddV2", "Maximum", "Minimum", "Mul", "SquaredDifference", "Sub")
        for side, operands in {
            "vector": lambda x: {"x": ROW[None], "y": x},
            "left": lambda x: {"x": 0.25, "y": x},
            "right": lambda x: {"x": x, "y": x @ W[:, :1]},
        }.items()
    },
    **{op: lambda x, op=op: getattr(raw, op)(x=x * x + 0.5) for op in ("Log", "Rsqrt", "Sqrt")},
    "batch_norm": lambda x: tf.nn.batch_normalization(x, ROW, ROW**2, ROW, -ROW, 1e-3),
    "blocks": in_blocks,
    "concat": lambda x: tf.concat([x @ W[:, :3], x @ W[:, 3:]], -1),
    "divide": lambda x: raw.Div(x=x / (tf.abs(x) + 1), y=2.0),
    "gelu": tf.nn.gelu,
    "layer_norm": layer_norm,
    "pieces": in_pieces,
    "slope": lambda x: tf.nn.leaky_relu(tf.stop_gradient(x), 1.5),
    "softmax": lambda x: tf.nn.softmax(x * 30),
    "squeeze": lambda x: x + tf.expand_dims(tf.squeeze(x @ W[:, :1], [1]), -1),
    "sum": lambda x: x * tf.reshape(tf.reduce_sum(x, -1), [-1, 1]),
    "wide": lambda x: tf.nn.bias_add(tf.nn.relu(x @ WIDE) @ NARROW, ROW),
}

# The row backend must refuse each of these, though OpenVINO takes them.
UNFIT = {
    "across_rows": lambda x: x - tf.reduce_mean(x, 0),
    "all_rows": lambda x: x - tf.reduce_mean(x, [0, 1]),
    "outer": lambda x: tf.reduce_sum(x, 1) * tf.reduce_sum(x, 1, keepdims=True),
    "other_rows": lambda x: tf.reshape(tf.concat([x, x], 1), [-1, WIDTH]),
    "first_row": lambda x: x[:1],
    "strips": lambda x: tf.reshape(x[:, :10], [-1, 2, 5])[:, :, :2],
    "repeated": lambda x: tf.tile(x, [1, 2]),
    "pairs": lambda x: tf.matmul(x, x, transpose_b=True),
    "stacked": lambda x: tf.concat([x, x], 0),
    "stretched": lambda x: x[:, :, None] * ROW,
    "transposed": lambda x: tf.matmul(x, W, transpose_b=True),
    "unknown_op": tf.nn.log_softmax,
}


def export_steps(path):
    choices, first = random.Random(0), tf.Variable(W)
    chains = {name: [step] for name, step in STEPS.items()}
    chains |= {f"chain_{number}": choices.sample(list(STEPS.values()), 4) for number in range(20)}

    def signature(outputs):
        def through(chain, x):
            for step in chain:
                x = step(x @ first)
            return x

        def body(x):
            return {name: through(chain, x) for name, chain in outputs.items()}

        return function(body, Spec([None, WIDTH]))

    # TensorFlow would give NaN for infinity minus infinity, where a later op hides it.
    hidden = [lambda x: tf.square(tf.square(x)), lambda x: tf.nn.relu6(x)]
    signatures = {
        "all": chains,
        "hidden": {"y": hidden},
        "score": {"y": [lambda x: x @ ROW[:, None]]},
    }
    signatures |= {f"unfit_{name}": {"y": [step]} for name, step in UNFIT.items()}
    save(path, {key: signature(each) for key, each in signatures.items()}, first=first)
    calls = {name: floats(rows, WIDTH) for name, rows in (("usual", 2), ("one", 1), ("many", 37))}
    calls |= {"none": floats(0, WIDTH), "zeros": np.zeros((2, WIDTH), np.float32)}
    calls |= {str(x): changed(floats(2, WIDTH), x) for x in (np.nan, np.inf, 1e11, 1e30, 1e-40)}
    record(path, {name: {"x": x} for name, x in calls.items()})


def itself(numbers):
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(numbers, numbers), 0)


def export_keras_ranker(path):
    """Keras lets a negative id count from the end. One output comes before the tower."""
    keras.utils.set_random_seed(0)
    table, signed = (itself(tf.range(first, 9, dtype=tf.int64)) for first in (0, -9))
    embedding = keras.layers.Embedding(5, 4, embeddings_initializer="normal")
    tower = keras.Sequential([keras.layers.Dense(16, "gelu"), keras.layers.BatchNormalization()])
    head = keras.layers.Dense(1, "sigmoid")

    def body(key, item, x):
        found = embedding(table.lookup(key)) + embedding(signed.lookup(key))
        found = tf.sin(tf.cos(tf.sin(tf.exp(found))))  # which is enough for XLA to compile
        hidden = tower(tf.concat([found, embedding(item), x], 1))
        return {"score": head(hidden), "next": item + 1, "hidden": hidden}

    def call(key, item):
        return {"key": np.int64(key), "item": np.int32(item), "x": floats(len(item), 3)}

    calls = {
        "usual": call([0, 4], [1, 2]),
        "last item": call([1], [-1]),
        "last key": call([1, -1], [1, 1]),
        "before the start": call([-6], [1]),
        "past the end": call([5], [1]),
        "unequal": call([1], [1, 2]),
    }
    body(**{name: tf.constant(value) for name, value in calls["usual"].items()})
    specs = Spec([None], tf.int64), Spec([None], tf.int32), Spec([None, 3])
    weights = [each.value for layer in (embedding, tower, head) for each in layer.weights]
    save(path, function(body, *specs), tables=[table, signed], weights=weights)
    record(path, calls)


def export_odd_gathers(path):
    """One signature feeds what a gather would give. In the other, the size itself can fail."""
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        text, n = v1.placeholder(tf.string, [None]), v1.placeholder(tf.int32, [])
        ids, size = tf.strings.to_hash_bucket_fast(text, 5), tf.gather(np.int64([WIDTH]), n)
        found = tf.gather(W, tf.where(ids < 0, ids + size, ids))
        builder, y = v1.saved_model.Builder(str(path)), {"y": found @ W}
        inputs = {"fed": {"found": found}, "sized": {"text": text, "n": n}}
        signatures = {k: v1.saved_model.predict_signature_def(v, y) for k, v in inputs.items()}
        builder.add_meta_graph_and_variables(session, ["serve"], signatures)
        builder.save()


def export_words(path):
    """It has a loop and every step, and takes text, which can be a Java program's arguments."""

    def body(text):
        ids = tf.strings.to_hash_bucket_fast(text, WIDTH)
        items, first = tf.gather(W, tf.stack([ids] * 5)), tf.gather(W, ids)
        x = tf.foldl(lambda state, item: tf.tanh(state @ W + item @ W), items, first)
        return {"y": sum(step(x @ W) for step in STEPS.values())}

    save(path, function(body, Spec([None], tf.string)))


def export_slow(path):
    """It takes some tens of milliseconds for 4,000 rows, all of it in one part."""
    weights = tf.Variable(floats(256, 256) / 16)

    def body(x):
        for _ in range(12):
            x = tf.tanh(x @ weights)
        return {"y": x}

    save(path, function(body, Spec([None, 256])), weights=weights)
