"""Signatures whose run time does or does not depend on their inputs' values."""

import tensorflow as tf

from models import save

N, X = tf.TensorSpec([None], tf.int32, "n"), tf.TensorSpec([None], name="x")
TEXT = tf.TensorSpec([None], tf.string, "text")


@tf.function
def _count(n):
    return tf.range(n)


def _asserted(n):
    with tf.control_dependencies([tf.Assert(n[0] > 0, [n])]):
        return n + 1


def _parsed(text):
    return tf.io.parse_example(text, {"n": tf.io.FixedLenFeature([], tf.int64)})["n"]


CASES = {
    "varies_fill": (N, lambda n: tf.fill(n, 1.0)),
    "varies_in_a_function": (X, lambda x: _count(tf.cast(x[0], tf.int32))),
    "varies_branch": (X, lambda x: tf.cond(x[0] > 0, lambda: tf.sort(x), lambda: x)),
    "varies_mask": (N, lambda n: tf.sequence_mask(n)),
    "varies_number_in_text": (TEXT, lambda t: tf.ones(tf.strings.to_number(t, tf.int32))),
    "varies_example": (TEXT, lambda text: tf.range(_parsed(text)[0])),
    "varies_image": (TEXT, lambda text: tf.io.decode_png(text[0])),
    "fixed_by_shape": (X, lambda x: tf.fill(tf.shape(x), x[0])),
    "fixed_in_a_function": (X, lambda x: _count(tf.shape(x)[0])),
    "fixed_assertion": (N, _asserted),
    "fixed_words": (TEXT, lambda text: tf.strings.split(text).to_tensor()),
    "fixed_one_hot": (N, lambda n: tf.one_hot(n, 5)),
}


def export_all(path):
    def traced(spec, body):
        return tf.function(lambda given: {"y": body(given)}, input_signature=[spec])

    save(path, {key: traced(*case) for key, case in CASES.items()})
