"""Text encoders, of which some hide their padding and others let it reach an output."""

import functools

import numpy as np
import tensorflow as tf

from models import function, save
from models.tuning import record

Spec = tf.TensorSpec
WIDTH, HEADS, WORDS, LONGEST = 32, 4, 50, 24
SIZE = WIDTH // HEADS


TRACKED = {}


def weight(name, *shape):
    if name not in TRACKED:
        numbers = np.random.default_rng(list(name.encode())).standard_normal(shape)
        with tf.init_scope():
            TRACKED[name] = tf.Variable(
                np.float32(numbers / np.sqrt(shape[0] if name[0] == "W" else 1))
            )
    return TRACKED[name]


def dense(x, name, width):
    return tf.tensordot(x, weight(f"W{name}", x.shape[-1], width), 1) + weight(name, width)


def normalised(x):
    mean, variance = tf.nn.moments(x, [-1], keepdims=True)
    return (x - mean) * tf.math.rsqrt(variance + 1e-6)


def length_of(ids):
    return ids.shape[1] or tf.shape(ids)[1]


def embedded(ids):
    places = tf.gather(weight("places", LONGEST, WIDTH), tf.range(length_of(ids)))
    return normalised(tf.gather(weight("words", WORDS, WIDTH), ids) + places)


def heads(x, name):
    split = tf.reshape(dense(x, name, WIDTH), [-1, length_of(x), HEADS, SIZE])
    return tf.transpose(split, [0, 2, 1, 3])


def joined(context, like):
    return tf.reshape(tf.transpose(context, [0, 2, 1, 3]), [-1, length_of(like), WIDTH])


def like_bert(x, mask, name, offset=-1e4, bias=None, scale=1.0):
    q, k, v = (heads(x, name + part) for part in "qkv")
    scores = tf.matmul(q, k, transpose_b=True) / SIZE**0.5
    scores = scores if bias is None else scores + bias
    return joined((tf.nn.softmax(scores + (1 - mask[:, None, None]) * offset) * scale) @ v, x)


def scaled_by_row(x, mask, name):
    """Its attention leaves the bins for the scaling, and must not come back into them."""
    return like_bert(
        x, mask, name, scale=tf.reshape(dense(mean(x, mask), "scale", 1), [-1, 1, 1, 1])
    )


def like_keras(x, mask, name):
    q, k, v = (
        tf.einsum("abc,cde->abde", x, weight(f"Wheads{name}{p}", WIDTH, HEADS, SIZE)) for p in "qkv"
    )
    real = tf.cast(mask, tf.bool)
    pairs = tf.expand_dims(real[:, :, None] & real[:, None, :], 1)
    scores = tf.where(pairs, tf.einsum("aecd,abcd->acbe", k, q / SIZE**0.5), -1e9)
    context = tf.einsum("acbe,aecd->abcd", tf.nn.softmax(scores), v)
    return tf.einsum("abcd,cde->abe", context, weight(f"Wheads{name}", HEADS, SIZE, WIDTH))


def like_bart(x, mask, name):
    """The heads share an axis with the rows."""
    length = length_of(x)
    q, k, v = (tf.reshape(heads(x, name + part), [-1, length, SIZE]) for part in "qkv")
    scores = tf.reshape(tf.matmul(q, k, transpose_b=True), [-1, HEADS, length, length])
    scores -= 1e8 * (1 - tf.tile(mask[:, None, None], [1, 1, length, 1]))
    context = tf.nn.softmax(tf.reshape(scores / 3, [-1, length, length])) @ v
    return joined(tf.reshape(context, [-1, HEADS, length, SIZE]), x)


def like_the_first_bert(ids):
    """It looks up the ids of all rows as one list."""
    words = tf.gather(weight("words", WORDS, WIDTH), tf.reshape(ids, [-1]))
    words = tf.reshape(words, [tf.shape(ids)[0], length_of(ids), WIDTH])
    return words + weight("places", LONGEST, WIDTH)[: length_of(words)]


def sinusoidal(ids):
    """It counts the positions from the shape of the embeddings, and asserts that shape."""
    words = normalised(tf.gather(weight("words", WORDS, WIDTH), ids))
    places = tf.cast(tf.range(length_of(words)), tf.float32)
    x = dense(words + tf.tanh(places[:, None] * weight("rates", WIDTH)), "start", WIDTH)
    tf.debugging.assert_equal(tf.shape(x), tf.shape(words))
    return x


def encoded(ids, mask, attention=like_bert, after=tf.identity, layers="a", start=embedded):
    x = start(ids)
    for name in layers:
        x = after(normalised(x + attention(x, mask, name)))
        x = normalised(x + dense(tf.nn.gelu(dense(x, f"{name}1", 1024)), f"{name}2", WIDTH))
    return x


def mean(x, mask):
    total = tf.reduce_sum(x * mask[:, :, None], 1)
    return total / tf.maximum(tf.reduce_sum(mask, 1, keepdims=True), 1e-9)


def with_distances(ids, mask):
    """As in MPNet, TensorFlow needs the shape of the embeddings to look up a bias."""
    x = embedded(ids)
    places = tf.range(length_of(x))
    table = weight("distances", 2 * LONGEST, HEADS)
    bias = tf.transpose(tf.gather(table, places[:, None] - places + LONGEST), [2, 0, 1])
    return mean(
        encoded(ids, mask, functools.partial(like_bert, bias=bias), start=lambda _: x), mask
    )


def attention_pooling(ids, mask):
    x = encoded(ids, mask)
    scores = tf.squeeze(dense(x, "pool", 1), [2]) + (mask - 1) * 1e9
    return tf.einsum("ab,abc->ac", tf.nn.softmax(scores), x)


def convolved(x):
    return tf.nn.conv1d(x, weight("window", 3, WIDTH, WIDTH) / 9, 1, "SAME")


def by_length(ids, mask):
    x = encoded(ids, mask)
    return mean(x / tf.cast(tf.shape(x)[1], tf.float32), mask)


def encoding(pool, **options):
    return lambda ids, mask: pool(encoded(ids, mask, **options), mask)


SKIPS = {
    "mean": encoding(mean, attention=functools.partial(like_bert, offset=-1e30)),
    "first": encoding(lambda x, _: dense(tf.squeeze(x[:, 0:1], [1]), "head", 3), layers="ab"),
    "maximum": encoding(lambda x, mask: tf.reduce_max(x + (mask[:, :, None] - 1) * 1e9, 1)),
    "attention_pooling": attention_pooling,
    "division": encoding(
        lambda x, mask: tf.math.divide_no_nan(
            tf.reduce_sum(x * mask[:, :, None], 1), tf.reduce_sum(mask, 1, keepdims=True)
        )
    ),
    "keras": encoding(mean, attention=like_keras),
    "keras_first": encoding(lambda x, _: x[:, 0], attention=like_keras, layers="ab"),
    "bart": encoding(mean, attention=like_bart),
    "sinusoidal": encoding(mean, start=sinusoidal),
    "flat": encoding(mean, start=like_the_first_bert),
    "distances": with_distances,
    "no_attention": encoding(mean, attention=lambda x, _, name: dense(x, name, WIDTH)),
    "scaled_by_row": encoding(mean, attention=scaled_by_row),
}
KEEPS = {
    "unmasked_mean": encoding(lambda x, _: tf.reduce_mean(x, 1)),
    "unmasked_sum": encoding(lambda x, _: tf.reduce_sum(x, 1)),
    "masked_too_early": encoding(lambda x, m: tf.reduce_sum(dense(x * m[:, :, None], "z", 2), 1)),
    "convolution": encoding(mean, after=convolved),
    "each_position": encoding(lambda x, mask: x * mask[:, :, None]),
    "last": encoding(lambda x, _: x[:, -1]),
    "weak_mask": encoding(mean, attention=functools.partial(like_bert, offset=-8.0)),
    "masked_queries": encoding(mean, attention=lambda x, m, name: like_bert(x, m * 0 + 1, name)),
    "length": by_length,
    "other_rows": encoding(mean, after=lambda x: x - tf.reduce_mean(x, 0)),
}


def _calls(length):
    random = np.random.default_rng(0)
    ids = random.integers(1, WORDS, (7, length), np.int32)
    right = np.float32(np.arange(length) < np.array([[3], [length], [1], [5], [2], [9], [4]]))
    fractions, empty, bad = right.copy(), right.copy(), ids.copy()
    fractions[0, 1], fractions[3, -1], empty[2], bad[0, -1] = 0.5, 0.9999, 0, WORDS
    masks = {"usual": right, "full": right * 0 + 1, "left": right[:, ::-1], "empty": empty}
    masks |= {"holes": np.float32(random.random(ids.shape) < 0.5), "fractions": fractions}
    masks["overflow"] = right * 1e10  # times an offset of 1e30
    calls = {name: {"ids": ids, "mask": mask} for name, mask in masks.items()}
    calls["bad_id"] = {"ids": bad, "mask": right}
    for row in range(len(ids)):
        calls[f"row_{row}"] = {"ids": ids[row : row + 1], "mask": right[row : row + 1]}
    return calls


def _signatures(bodies, rows, length):
    specs = Spec([rows, length], tf.int32, "ids"), Spec([rows, length], tf.float32, "mask")

    def signature(body):
        return function(lambda ids, mask: {"y": body(ids, mask)}, *specs)

    made = {key: signature(body) for key, body in bodies.items()}
    for each in made.values():
        each.get_concrete_function()
    return made


def export_leaking(path):
    bodies = {f"keeps_{key}": body for key, body in KEEPS.items()}
    save(path, _signatures(bodies, None, None), weights=list(TRACKED.values()))
    record(path, {name: call for name, call in _calls(14).items() if name != "overflow"})


def export_open(path):
    bodies = {f"skips_{key}": body for key, body in SKIPS.items()}
    save(path, _signatures(bodies, None, None), weights=list(TRACKED.values()))
    calls = _calls(14)
    for length in 1, 2, 3, 6, 11, LONGEST, LONGEST + 1:
        ids = np.arange(length, dtype=np.int32)[None] + length
        calls[f"length_{length}"] = {"ids": ids, "mask": np.ones_like(ids, np.float32)}
    record(path, calls)


def export_fixed(path):
    bodies = {f"skips_{key}": SKIPS[key] for key in ("first", "keras", "bart", "distances", "flat")}
    bodies["keeps_unmasked_mean"] = KEEPS["unmasked_mean"]
    save(path, _signatures(bodies, None, LONGEST), weights=list(TRACKED.values()))
    record(path, _calls(LONGEST))


def export_one_row(path):
    bodies = {f"skips_{key}": SKIPS[key] for key in ("mean", "first")}
    save(path, _signatures(bodies, 1, LONGEST), weights=list(TRACKED.values()))
    calls = {name: {k: v[:1] for k, v in each.items()} for name, each in _calls(LONGEST).items()}
    record(path, calls)


def export_text(path):
    def embed(text):
        ids = tf.strings.to_hash_bucket_fast(tf.strings.split(text), WORDS)
        mask = tf.sequence_mask(ids.row_lengths(), dtype=tf.float32)
        return {"y": SKIPS["division"](ids.to_tensor(), mask)}

    (signature := function(embed, Spec([None], tf.string, "text"))).get_concrete_function()
    save(path, {"skips_text": signature}, weights=list(TRACKED.values()))
    words = [
        "the",
        "night",
        "train",
        "to",
        "the",
        "coast",
        "leaves",
        "at",
        "nine",
        "and",
        "stops",
        "in",
        "every",
        "small",
        "town",
    ]
    texts = [" ".join(words[-count:]) for count in (3, 15, 1, 5, 2, 9, 4)]
    calls = {"usual": texts, "empty": ["a b", ""], "too_long": ["a " * 25]}
    calls |= {f"row_{row}": [text] for row, text in enumerate(texts)}
    record(path, {name: {"text": each} for name, each in calls.items()})


def export_steep(path):
    """Its scores are so large that they outweigh the mask, which only a trial can show."""
    body = encoding(mean, attention=lambda x, mask, name: like_bert(300 * x, mask, name) / 300)
    save(path, _signatures({"steep": body}, None, None), weights=list(TRACKED.values()))
    record(path, _calls(14))


def export_floats(path):
    """Nothing bounds its scores, so large values in the padding can outweigh the mask."""

    def pool(x, is_padding):
        mask = 1 - is_padding
        x = dense(tf.nn.relu(dense(like_bert(x, mask, "a"), "a1", 1024)), "a2", WIDTH)
        return {"y": mean(x, mask)}

    specs = Spec([None, None, WIDTH], name="x"), Spec([None, None], name="is_padding")
    (signature := function(pool, *specs)).get_concrete_function()
    save(path, {"skips_floats": signature}, weights=list(TRACKED.values()))
    is_padding = 1 - _calls(14)["usual"]["mask"]
    x = np.random.default_rng(0).standard_normal((7, 14, WIDTH), np.float32)
    scales = {"usual": 1, "huge": 1e5, "nan": np.nan}
    padded = {k: np.where(is_padding[:, :, None] > 0, x * v, x) for k, v in scales.items()}
    record(path, {name: {"x": each, "is_padding": is_padding} for name, each in padded.items()})
