"""Models that are called with ever new shapes."""

import numpy as np
import tensorflow as tf
from tensorflow import TensorSpec as Spec

from models import function, save


def _weights(*shapes):
    random = np.random.default_rng(0)
    return [tf.Variable(random.normal(0, 1 / 14, shape).astype("f")) for shape in shapes]


def export_ranker(path):
    weights = _weights([64, 256], [256, 256], [256, 192], [192, 128], [128, 1])
    biases = _weights(*([each.shape[1]] for each in weights))

    def score(x):
        for weight, bias in zip(weights, biases, strict=True):
            x = tf.nn.relu(tf.nn.bias_add(x @ weight, bias))
        return {"y": x}

    save(path, function(score, Spec([None, 64])), weights=weights, biases=biases)


def export_attention(path):
    """Takes its rows as the positions of one sequence."""
    weights = _weights([64, 128], *[[128, 128]] * 6)

    def encode(x):
        x = (x @ weights[0])[None]
        for query, out in zip(weights[1::2], weights[2::2], strict=True):
            scores = tf.matmul(tf.einsum("bld,de->ble", x, query), x, transpose_b=True)
            x = tf.tanh(tf.einsum("bld,de->ble", x + tf.nn.softmax(scores / 11) @ x, out))
        return {"y": tf.reduce_mean(x, 1)}

    save(path, function(encode, Spec([None, 64])), weights=weights)


def export_compiled(path):
    """Each output is a kernel of its own, so each shape takes dozens of memory maps."""
    added = tf.Variable(1.0)

    def add(x):
        return {f"y{i}": x[0, 0] + added * i for i in range(12)}

    save(path, tf.function(add, [Spec([None, 64])], jit_compile=True), added=added)


def export_counts(path):
    """TensorFlow asks oneDNN to transpose this, and oneDNN has no int64."""
    save(path, function(lambda x: {"y": tf.transpose(x)}, Spec([None, None], tf.int64)))


def export_personal(path):
    """Takes each kind of input in which a request may carry somebody's data."""
    table, weight = _weights([100_000, 16], [16, 16])

    def score(text, example, ids, amount, photo, tags, visits):
        features = {"account": tf.io.FixedLenFeature([], tf.int64)}
        account = tf.io.parse_example(example, features)["account"]
        x = tf.gather(table, tf.strings.to_hash_bucket_fast(text, 100_000))
        x += tf.gather(table, ids) + tf.gather(table, account) + amount[:, None]
        x += tf.reduce_mean(tf.cast(tf.io.decode_jpeg(photo, 3), tf.float32)) / 255
        x += tf.reduce_sum(tf.gather(table, tags), 1) + tf.sparse.reduce_sum(visits, 1)[:, None]
        for _ in range(3):
            x = tf.tanh(x @ weight)
        return {"y": x}

    specs = [Spec([None], tf.string), Spec([None], tf.string), Spec([None], tf.int64), Spec([None])]
    specs += [Spec([], tf.string), tf.RaggedTensorSpec([None, None], tf.int64)]
    save(path, function(score, *specs, tf.SparseTensorSpec([None, 100_000])), t=table, w=weight)
    (path / "photo.jpg").write_bytes(tf.io.encode_jpeg(tf.fill([8, 8, 3], np.uint8(77))).numpy())


def export_dates(path):
    """Takes only text in a form that no generated request has."""
    (weight,) = _weights([3, 3])

    def score(date):
        parts = tf.strings.to_number(tf.reshape(tf.strings.split(date, "-").values, [-1, 3]))
        return {"y": tf.tanh(tf.tanh(parts / 2000 @ weight) @ weight)}

    save(path, function(score, Spec([None], tf.string)), weight=weight)
