"""Models for the Spark transformer."""

import tensorflow as tf

from models import function, giving_y, save

Spec = tf.TensorSpec
DTYPES = ["float16", "bfloat16", "float32", "float64", "complex64", "bool", "string"]
DTYPES += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def _each_row(x, value):
    return tf.fill(tf.shape(x)[:1], value)


def _count(state):
    """Returns 0, 1, 2 and so on, and never one number twice, even to calls that run at once.

    `assign_add` would read its variable in a second step. This op reads and advances the state of a
    Philox generator under one lock, and each skip adds 256 to the state's first word.
    """
    before = tf.raw_ops.RngReadAndSkip(resource=state.handle, alg=1, delta=1)
    return tf.cast(before[0] // 256, tf.int32)


def export_network(path):
    """`call` numbers the calls that one loaded copy has served."""
    first, second = (
        tf.Variable(tf.random.stateless_normal(shape, [1, 2])) for shape in ([8, 16], [16, 3])
    )
    calls = tf.Variable([0, 0, 0], dtype=tf.int64)

    def predict(x):
        return {"y": tf.tanh(x @ first) @ second, "call": _each_row(x, _count(calls))}

    save(path, function(predict, Spec([None, 8])), first=first, second=second, calls=calls)


def export_columns(path):
    def echo(spec):
        return function(lambda x: {"y": x}, spec)

    def measured(x):
        return {"y": x * 2, "batch": _each_row(x, tf.shape(x)[0])}

    def scale(x, factor=tf.constant([10.0])):  # noqa: B008
        return {"y": x * factor}

    signatures = {name: echo(Spec([None], name)) for name in DTYPES}
    signatures |= {f"{name}_pairs": echo(Spec([None, 2], name)) for name in DTYPES}
    signatures |= {
        "column": function(measured, Spec([None, 1])),
        "three": function(measured, Spec([None, 3])),
        "square": function(measured, Spec([None, 2, 2])),
        "any_length": function(measured, Spec([None, None])),
        "any_matrix": function(measured, Spec([None, None, None])),
        "any_rank": function(measured, Spec(None)),
        "texts": function(lambda x: {"batch": _each_row(x, tf.size(x))}, Spec([None], tf.string)),
        "one_row": function(measured, Spec([1, 2])),
        "four_rows": echo(Spec([4])),
        "scalar": echo(Spec([])),
        "ragged": echo(tf.RaggedTensorSpec([None, None, None], tf.string, 2)),
        "ragged_pairs": echo(tf.RaggedTensorSpec([None, None, 2], tf.int64, 1, tf.int32)),
        "sparse": function(
            lambda x: {"y": tf.sparse.to_dense(x), "same": x}, tf.SparseTensorSpec([None, 3])
        ),
        "text": function(
            lambda x: {"n": tf.strings.length(x), "y": x, "y_bytes": x}, Spec([None], tf.string)
        ),
        "pair": function(
            lambda a, b: {"y": a + tf.reduce_sum(b, 1), "total": tf.reduce_sum(a)},
            Spec([None]),
            Spec([None, 2]),
        ),
        "optional": function(scale, Spec([None], name="x"), Spec([None], name="factor")),
        "doubled_rows": function(lambda x: {"y": tf.concat([x, x], 0)}, Spec([None])),
        "nothing": function(lambda: {"y": tf.constant([1])}),
    }
    save(path, signatures)


def export_words(path):
    """Each signature pads to its longest row, or divides by that."""

    def ones(x):
        return tf.ones_like(tf.strings.split(x), tf.float32)

    bodies = {
        "padded": lambda x: ones(x).to_tensor(),
        "pooled": lambda x: tf.reduce_mean(ones(x).to_tensor(), 1),
        "scaled": lambda x: (sums := tf.reduce_sum(ones(x), 1)) / tf.reduce_max(sums),
        "numbers": lambda x: tf.strings.to_number(tf.strings.split(x).to_tensor("0")),
    }
    texts = Spec([None], tf.string)
    save(path, {key: giving_y(f, texts) for key, f in bodies.items()})


def export_versions(path):
    for version in ("2", "010"):
        add = function(lambda x, v=float(version): {"y": x + v}, Spec([None]))
        save(path / version, add)
    (path / "11").mkdir()
