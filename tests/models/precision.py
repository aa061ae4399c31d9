"""Models for reduced precision. Each has samples, and other rows with the answers of Python."""

import json
import pickle

import numpy as np
import tensorflow as tf

from models import function, padding, save

Spec = tf.TensorSpec
numbers = np.random.default_rng(0)
SAMPLES, OTHERS = 200, 64


def floats(*shape):
    return numbers.standard_normal(shape).astype(np.float32)


def weights(*shapes):
    return [
        tf.Variable(floats(*shape) / np.prod(shape[:-1]) ** 0.5, dtype=tf.float32)
        for shape in shapes
    ]


def add_rows(path, columns):
    """Writes the first rows as JSON Lines and as tf.Examples, and the answers to the rest."""
    with (
        (path / "samples.jsonl").open("w") as lines,
        tf.io.TFRecordWriter(str(path / "samples")) as records,
    ):
        for row in range(SAMPLES):
            own = {name: column[row] for name, column in columns.items()}
            print(json.dumps({name: value.tolist() for name, value in own.items()}), file=lines)
            records.write(example(own))
    add_answers(path, {name: column[SAMPLES:] for name, column in columns.items()})


def add_answers(path, given):
    loaded = tf.saved_model.load(str(path))
    answer = loaded.signatures["serving_default"](**{k: tf.constant(v) for k, v in given.items()})
    (path / "others.pickle").write_bytes(
        pickle.dumps((given, {k: v.numpy() for k, v in answer.items()}))
    )


def example(values):
    made = tf.train.Example()
    for name, value in values.items():
        feature = made.features.feature[name]
        (feature.float_list if value.dtype.kind == "f" else feature.int64_list).value.extend(
            value.flat
        )
    return made.SerializeToString()


def export_classifier(path):
    """Its rows lie around eight centres, as those of a trained classifier do."""
    table, *layers = weights((10, 32), (32, 64), (64, 64), (64, 8))

    def hidden(x, id):
        with tf.control_dependencies([tf.Assert(tf.reduce_all(id != 7), ["seven"])]):
            x = x + tf.gather(table, id)
        return tf.nn.relu(tf.nn.relu(x @ layers[0]) @ layers[1] + 0.1)

    def classify(x, id):
        logits = hidden(x, id) @ layers[2]
        label = tf.argmax(logits, 1)
        name = tf.gather(list("abcdefgh"), label)
        return {"logits": logits, "label": label, "name": name, "tripled": x[:, 0] * 3}

    specs = Spec([None, 32], tf.float32, "x"), Spec([None], tf.int64, "id")
    signatures = {key: function(classify, *specs) for key in ("serving_default", "twin")}
    signatures["embed"] = function(lambda x, id: {"embedding": hidden(x, id)}, *specs)
    save(path, signatures, weights=[table, *layers])
    count = SAMPLES + OTHERS
    x = floats(8, 32)[numbers.integers(8, size=count)] + floats(count, 32) / 10
    add_rows(path, {"x": x, "id": numbers.integers(7, size=count)})


def export_sensitive(path):
    """The fourth layer's operand is far larger in half the rows, and the second's in one sample."""
    layers = weights(*[(32, 32)] * 6)

    def body(x):
        scales = {1: 1 + 100 * tf.nn.relu(x[:, 1:2] - 4), 3: 1 + 1e4 * tf.nn.relu(x[:, :1])}
        for number, layer in enumerate(layers):
            scale = scales.get(number)
            x = tf.tanh(x @ layer if scale is None else (x * scale) @ layer / scale)
        return {"y": x}

    save(path, function(body, Spec([None, 32], tf.float32, "x")), weights=layers)
    x = floats(SAMPLES + OTHERS, 32)
    x[0, 1] = 4.5
    add_rows(path, {"x": x})


def export_saturating(path):
    """All its weights and inputs are close to their largest."""
    layer = tf.Variable(1 - np.abs(floats(1, 1, 64, 64)) / 50)
    spec = Spec([None, 1, 1, 64], tf.float32, "x")
    body = function(lambda x: {"y": tf.nn.conv2d(x, layer, 1, "SAME")}, spec)
    save(path, body, weights=[layer])
    add_rows(path, {"x": numbers.random((SAMPLES + OTHERS, 1, 1, 64), np.float32)})


def export_convolutions(path):
    """It takes only batches of four."""
    layers = weights((3, 3, 3, 16), (3, 3, 16, 16), (16, 8))

    def body(image):
        x = tf.nn.max_pool2d(tf.nn.relu(tf.nn.conv2d(image, layers[0], 1, "SAME")), 2, 2, "VALID")
        x = tf.nn.relu(x + tf.nn.conv2d(x, layers[1], 1, "SAME"))
        return {"y": tf.reduce_mean(x, [1, 2]) @ layers[2]}

    save(path, function(body, Spec([4, 8, 8, 3], tf.float32, "image")), weights=layers)
    add_rows(path, {"image": floats(SAMPLES + 4, 8, 8, 3)})


def export_patches(path):
    """It is a vision transformer, in which one channel is far larger than the others."""
    patch, *heads, last = weights((2, 2, 3, 32), *[(32, 32)] * 3, (32, 8))
    scale = np.float32([300] + [1] * 31)
    heads = [tf.Variable(each / scale[:, None]) for each in heads]

    def body(image):
        x = tf.reshape(tf.nn.conv2d(image, patch, 2, "VALID"), [1, 16, 32]) * scale
        q, k, v = (tf.transpose(tf.reshape(x @ w, [1, 16, 2, 16]), [0, 2, 1, 3]) for w in heads)
        x = tf.nn.softmax(tf.matmul(q, k, transpose_b=True) * 0.25) @ v
        x = tf.reshape(tf.transpose(x, [0, 2, 1, 3]), [1, 16, 32])
        return {"y": tf.reduce_mean(x @ last, 1)}

    spec = Spec([1, 8, 8, 3], tf.float32, "image")
    save(path, function(body, spec), weights=[patch, *heads, last])
    add_rows(path, {"image": floats(SAMPLES + 1, 8, 8, 3)})


def export_waking(path):
    """It has attention. Half of its channels are quiet in the samples, and not in other rows."""
    layers = weights(*[(32, 32)] * 3)

    def body(x):
        q, k, v = (x @ each for each in layers)
        return {"y": (tf.nn.softmax(tf.matmul(q, k, transpose_b=True) / 32) @ v)[:, 0]}

    save(path, function(body, Spec([None, 16, 32], tf.float32, "x")), weights=layers)
    rows = floats(SAMPLES + OTHERS, 16, 32)
    rows[:SAMPLES, :, :16] /= 100
    add_rows(path, {"x": rows})


def export_parser(path):
    layers = weights((16, 64), (64, 1))

    def body(examples):
        x = tf.io.parse_example(examples, {"x": tf.io.FixedLenFeature([16], tf.float32)})["x"]
        return {"score": tf.nn.relu(x @ layers[0]) @ layers[1]}

    save(path, function(body, Spec([None], tf.string, "examples")), weights=layers)
    records = [example({"x": row}) for row in floats(SAMPLES + OTHERS, 16)]
    with tf.io.TFRecordWriter(str(path / "samples")) as file:
        for record in records[:SAMPLES]:
            file.write(record)
    add_answers(path, {"examples": records[SAMPLES:]})


def export_encoder(path):
    """Its mask is written as DistilBERT's. The samples have no padding, and the other rows do."""

    def attention(x, mask, name):
        return padding.like_bert(x, mask, name, offset=-1e30)

    def body(ids, mask):
        return {"y": padding.mean(padding.encoded(ids, mask, attention), mask)}

    made = function(
        body, Spec([None, None], tf.int32, "ids"), Spec([None, None], tf.float32, "mask")
    )
    made.get_concrete_function()
    save(path, made, weights=list(padding.TRACKED.values()))
    lengths = numbers.integers(4, padding.LONGEST // 2, SAMPLES + OTHERS)
    ids = numbers.integers(1, padding.WORDS, (len(lengths), lengths.max()), np.int32)
    pairs = zip(ids[:SAMPLES], lengths, strict=False)
    rows = ({"ids": row[:length].tolist(), "mask": [1] * length} for row, length in pairs)
    (path / "samples.jsonl").write_text("\n".join(map(json.dumps, rows)))
    mask = np.float32(np.arange(lengths.max()) < lengths[SAMPLES:, None])
    add_answers(path, {"ids": ids[SAMPLES:], "mask": mask})
