"""TensorFlow 2 models, each with one trait."""

import shutil

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.protobuf import saved_model_pb2

from models import function, save

Spec = tf.TensorSpec
DTYPES = ["float16", "bfloat16", "float32", "float64", "complex64", "complex128", "bool", "string"]
DTYPES += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def export_half_plus_two(path):
    save(path, function(lambda x: {"y": x / 2 + 2}, Spec([None], tf.float32)))


def export_echo(path):
    """A signature for each dtype, which takes any shape."""
    save(path, {name: function(lambda x: {"y": x}, Spec(None, name)) for name in DTYPES})


def export_widen(path):
    """Shows what TensorFlow makes of the 16-bit floats that it is fed."""
    cast = {n: function(lambda x: tf.cast(x, tf.float64), Spec([None], n)) for n in DTYPES[:2]}
    save(path, cast)


def export_rounding(path):
    """Its answers depend on the floating-point modes of the thread that computes them."""
    signatures = {
        "half_is_positive": function(lambda x: {"y": x * 0.5 > 0}, Spec([None])),
        "is_positive": function(lambda x: {"y": x > 0}, Spec([None])),
        "plus_one": function(lambda x: {"y": x + 1}, Spec([None])),
    }
    save(path, signatures)


def export_rank(path):
    """It gives a tensor with n dimensions."""
    save(path, function(lambda n: {"y": tf.reshape(1, tf.ones([n], tf.int32))}, Spec([], tf.int32)))


def export_swap(path):
    """Each output is an input, and may lie in that input's memory."""
    save(path, function(lambda x, y: {"a": y, "b": x}, Spec([None]), Spec([None])))


def export_shapes(path):
    save(
        path,
        {
            "matrix": function(lambda x: {"y": x * 2}, Spec([None, 3], tf.float32)),
            "scalar": function(lambda x: {"y": x + 1}, Spec([], tf.int64)),
            "pair": function(
                lambda a, b: {"sum": a + b, "product": a * b}, Spec([None]), Spec([None])
            ),
            "batch_of_one": function(lambda x: {"y": x + 1}, Spec([1, 2])),
            "only_one": function(lambda x: {"y": tf.reshape(x, [2])}, Spec([1, 2])),
            "length": function(
                lambda x: {"y": tf.strings.length(x), "copy_bytes": x}, Spec([None], tf.string)
            ),
            "nothing": function(lambda: {"y": tf.constant([1, 2, 3])}),
            "quantized": function(
                lambda x: {"y": tf.quantization.quantize(x, 0.0, 255.0, tf.quint8).output},
                Spec([None]),
            ),
            "variant": function(
                lambda: {"y": tf.data.experimental.to_variant(tf.data.Dataset.range(2))}
            ),
            "fail": function(
                lambda x: {"y": tf.debugging.check_numerics(x, "bad x")}, Spec([None])
            ),
        },
    )


def _composite_functions():
    def ragged(shape, dtype, rank, splits=tf.int64):
        return function(lambda x: {"y": x}, tf.RaggedTensorSpec(shape, dtype, rank, splits))

    rows = tf.RaggedTensorSpec([None, None], tf.int32)
    sparse = tf.SparseTensorSpec([None, 4], tf.float32)
    return {
        "row_sums": function(lambda x: {"y": tf.reduce_sum(x, axis=1)}, rows),
        "ragged_text": ragged([None, None, None], tf.string, 2),
        "ragged_int32_splits": ragged([None, None], tf.float32, 1, tf.int32),
        "ragged_pairs": ragged([None, None, 2], tf.int64, 1),
        "ragged_deep": ragged([None] * 4, tf.int64, 3),
        "sparse": function(lambda x: {"y": x * 2, "dense": tf.sparse.to_dense(x)}, sparse),
        "sparse_text": function(lambda x: {"y": x}, tf.SparseTensorSpec([None, None], tf.string)),
        "mixed": function(
            lambda rows, scale, mask: {
                "y": tf.cast(tf.reduce_sum(rows), tf.float32) * scale + tf.sparse.reduce_sum(mask)
            },
            rows,
            Spec([]),
            sparse,
        ),
    }


def export_composites(path):
    save(path, _composite_functions())


def export_untracked_composites(path):
    """Given only as signatures, the functions are saved without their structure."""
    functions = {key: f.get_concrete_function() for key, f in _composite_functions().items()}
    tf.saved_model.save(tf.Module(), str(path), signatures=functions)


def export_list_argument(path):
    """Two tensors that are named, typed and shaped like the parts of a ragged one."""
    specs = [Spec([None], tf.float32), Spec([None], tf.int64)]
    save(path, function(lambda x: {"y": x[0] + tf.cast(x[1], tf.float32)}, specs))


def export_counter(path):
    count = tf.Variable(0, dtype=tf.int64)
    weights = tf.Variable([1.0, 2.0, 3.0])
    signatures = {
        "serving_default": function(lambda: {"count": count.assign_add(1)}),
        "weights": function(lambda: {"a": weights.read_value(), "b": weights.read_value()}),
        "assign": function(lambda x: {"y": weights.assign(x)}, Spec([3])),
    }
    save(path, signatures, count=count, weights=weights)


def export_training(path):
    w = tf.Variable(0.0)

    def train(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((w * x - y) ** 2)
        w.assign_sub(0.1 * tape.gradient(loss, w))
        return {"loss": loss}

    predict = function(lambda x: {"y": w * x}, Spec([None]))
    save(path, {"train": function(train, Spec([None]), Spec([None])), "predict": predict}, w=w)


def export_default_value(path):
    def scale(x, factor=tf.constant(10.0)):  # noqa: B008
        return {"y": x * factor}

    save(path, function(scale, Spec([None], name="x"), Spec([], name="factor")))


def export_asset(path):
    words = path.with_name("words.txt")
    words.write_text("zero\none\ntwo\n")
    index = tf.lookup.TextFileIndex
    lines = tf.lookup.TextFileInitializer(
        str(words), tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER
    )
    table, file = tf.lookup.StaticHashTable(lines, -1), tf.saved_model.Asset(str(words))
    look_up = function(
        lambda word: {"id": table.lookup(word), "file": tf.io.read_file(file)},
        Spec([None], tf.string),
    )
    save(path, look_up, table=table, file=file)
    words.unlink()


def export_mutable_table(path):
    table = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
    table.insert(["saved"], [tf.constant(7, tf.int64)])

    def put(key, value):
        table.insert(key, value)
        return {"size": table.size()}

    keys = Spec([None], tf.string)
    get = function(lambda key: {"value": table.lookup(key)}, keys)
    save(
        path, {"serving_default": get, "put": function(put, keys, Spec([None], tf.int64))}, t=table
    )


def export_example(path):
    features = {
        "age": tf.io.FixedLenFeature([], tf.int64, -1),
        "scores": tf.io.RaggedFeature(tf.float32),
        "tags": tf.io.VarLenFeature(tf.string),
    }
    save(
        path,
        function(lambda examples: tf.io.parse_example(examples, features), Spec([None], tf.string)),
    )


def export_jpeg(path):
    save(path, function(lambda image: {"pixels": tf.io.decode_jpeg(image)}, Spec([], tf.string)))
    picture = tf.cast(tf.reshape(tf.range(8 * 8 * 3), [8, 8, 3]), tf.uint8)
    path.with_suffix(".jpg").write_bytes(tf.io.encode_jpeg(picture).numpy())


def export_compiled(path):
    w = tf.Variable([[1.0, 2.0], [3.0, 4.0]])
    body = tf.function(lambda x: {"y": tf.tanh(x @ w)}, [Spec([None, 2])], jit_compile=True)
    save(path, body, w=w)


def export_dataset(path):
    def total(x):
        squares = tf.data.Dataset.from_tensor_slices(x).map(lambda v: v * v, 2).prefetch(2)
        return {"y": squares.reduce(0, lambda a, b: a + b)}

    save(path, function(total, Spec([None], tf.int32)))


def export_loop(path):
    """Counts to n, at roughly a million a second. `entered` says how many calls have begun."""
    entered = tf.Variable(0)

    def count(n):
        start = tf.cast(entered.assign_add(1) * 0, tf.int64)
        return {"i": tf.while_loop(lambda i: i < n, lambda i: [i + 1], [start])[0]}

    begun = function(lambda: {"calls": entered.read_value()})
    save(
        path, {"serving_default": function(count, Spec([], tf.int64)), "entered": begun}, v=entered
    )


def export_text_format(path):
    export_asset(path)
    binary = path / "saved_model.pb"
    parsed = saved_model_pb2.SavedModel.FromString(binary.read_bytes())
    binary.with_suffix(".pbtxt").write_text(text_format.MessageToString(parsed))
    binary.unlink()


def export_versions(path):
    for version in ("2", "00000010"):
        save(path / version, function(lambda v=int(version): {"version": tf.constant(v)}))
    shutil.copytree(path / "2", path / "99-draft")


def export_archives(path):
    path.mkdir()
    export_asset(path / "modèle é 模型")
    for kind in ("zip", "gztar", "tar"):
        shutil.make_archive(str(path / "wrapped"), kind, path, "modèle é 模型")
    shutil.make_archive(str(path / "bare"), "zip", path / "modèle é 模型")


def export_seeded_loop(path):
    """Draws the next seeded number. `draws.npy` has the first eight that Python draws."""

    def draw(x):
        count = tf.while_loop(lambda i: i < x, lambda i: (i + 1,), (0,))[0]
        return {"y": count + tf.random.uniform([], 0, 999, tf.int32, seed=7)}

    save(path, function(draw, Spec([], tf.int32, "a-b")))
    loaded = tf.saved_model.load(str(path))
    draws = [loaded.signatures["serving_default"](tf.constant(0))["y"] for _ in range(8)]
    np.save(path / "draws.npy", draws)
