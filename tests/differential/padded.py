"""Generates text encoders, some of which let padding through, and skips it where that is shown."""

import functools
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import tensorflow as tf

from gateway._backends import settings
from models import function, padding, save
from models.padding import LONGEST, WIDTH, WORDS, dense, like_bert, mean, normalised
from support import tuning


def _wide(x, _, name):
    return dense(tf.nn.relu(dense(x, f"{name}1", 1024)), f"{name}2", WIDTH)


def _gated(x, _, name):
    gate, value = tf.split(dense(x, f"{name}gates", 2 * WIDTH), 2, -1)
    return tf.sigmoid(gate) * value


def _causal(x, mask, name):
    places = tf.range(padding.length_of(x))
    return like_bert(x, mask, name, bias=-1e4 * tf.cast(places[:, None] < places, tf.float32))


def _by_channel(x, _, name):
    channels = tf.transpose(x, [0, 2, 1])
    return tf.transpose(padding.weight(f"W{name}mix", WIDTH, WIDTH) @ channels, [0, 2, 1])


def _linear_attention(x, mask, name):
    keys = tf.tanh(dense(x, f"{name}k", WIDTH)) * mask[:, :, None]
    return x @ tf.matmul(keys, x, transpose_a=True) / 30


def _unnormalised_attention(x, mask, _):
    return (tf.matmul(x, x, transpose_b=True) * mask[:, None]) @ x / 100


def _over_queries(x, mask, _):
    weights = tf.nn.softmax(tf.matmul(x, x, transpose_b=True) / 9 + (mask[:, None] - 1) * 1e9)
    return tf.matmul(weights * mask[:, :, None], x, transpose_a=True)


_LAYERS = {
    "bert": like_bert,
    "keras": padding.like_keras,
    "bart": padding.like_bart,
    "scaled by row": padding.scaled_by_row,
    "wide": _wide,
    "gated": _gated,
    "by channel": _by_channel,
    "linear attention": _linear_attention,
    "unnormalised attention": _unnormalised_attention,
    "over queries": _over_queries,
    "masked": lambda x, mask, _: x * mask[:, :, None],
    "mask as a feature": lambda x, mask, name: dense(
        tf.concat([x, mask[:, :, None]], 2), f"{name}m", WIDTH
    ),
    "row's mean": lambda x, mask, _: x * mean(x, mask)[:, None],
    "row's first": lambda x, *_: x * x[:, :1],
    "stacked": lambda x, *_: tf.reduce_max(tf.stack([x, -x / 2], 1), 1),
}
_LEAKS = {
    "causal": _causal,
    "weak mask": functools.partial(like_bert, offset=-6.0),
    "no mask": lambda x, mask, name: like_bert(x, tf.ones_like(mask), name),
    "inverted mask": lambda x, mask, name: like_bert(x, 1 - mask, name),
    "convolution": lambda x, *_: padding.convolved(x),
    "masked convolution": lambda x, mask, _: padding.convolved(x * mask[:, :, None]),
    "unmasked mean": lambda x, *_: tf.reduce_mean(x, 1, keepdims=True),
    "masked mean by length": lambda x, m, _: tf.reduce_mean(x * m[:, :, None], 1, keepdims=True),
    "masked maximum of zero": lambda x, m, _: tf.reduce_max(x * m[:, :, None], 1, keepdims=True),
    "last": lambda x, *_: x[:, -1:],
    "length": lambda x, *_: x * tf.cast(tf.shape(x)[1], tf.float32) / 9,
    "reshaped": lambda x, *_: tf.reshape(tf.transpose(x, [0, 2, 1]), tf.shape(x)),
}
_POOLS = {
    "mean": mean,
    "sum": lambda x, mask: tf.einsum("abc,ab->ac", x, mask),
    "first": lambda x, _: tf.tanh(dense(x[:, 0], "pooler", 4)),
    "first and mean": lambda x, mask: tf.concat([x[:, 0, :], mean(x, mask)], 1),
    "maximum": lambda x, mask: tf.reduce_max(tf.where(mask[:, :, None] > 0, x, -1e9), 1),
}


def _call(rng, rows, length):
    draw = np.random.default_rng(rng.getrandbits(32))
    mask = np.float32(np.arange(length) < draw.integers(1, length + 1, (rows, 1)))
    kind = rng.choice(["right"] * 4 + ["left", "holes", "fraction", "empty"])
    if kind in ("left", "holes"):
        mask = mask[:, ::-1] if kind == "left" else draw.permuted(mask, axis=1)
    elif kind != "right":
        mask[0] *= 0.5 * (kind == "fraction")
    return {"ids": draw.integers(0, WORDS, (rows, length), np.int32), "mask": mask}


def export(rng, folder):
    names = ["wide", *rng.choices(list(_LAYERS), k=rng.randint(1, 3))]
    names += rng.choices(list(_LEAKS), k=rng.random() < 0.3)
    rng.shuffle(names)
    pool, fixed = rng.choice(list(_POOLS)), rng.choice([None, None, 4, 8, LONGEST])
    start = rng.choice([padding.embedded, padding.like_the_first_bert, padding.sinusoidal])

    def body(ids, mask):
        x = start(ids)
        for number, name in enumerate(names):
            x = normalised(x + (_LAYERS | _LEAKS)[name](x, mask, f"layer{number}"))
        return {"y": _POOLS[pool](x, mask)}

    padding.TRACKED.clear()
    specs = tf.TensorSpec([None, fixed], tf.int32, "ids"), tf.TensorSpec([None, fixed], name="mask")
    (signature := function(body, *specs)).get_concrete_function()
    save(folder / "model", signature, weights=list(padding.TRACKED.values()))
    sizes = [(2, 7), *((rng.choice([1, 1, 3, 9]), rng.randint(1, LONGEST)) for _ in range(16))]
    calls = [_call(rng, rows, fixed or length) for rows, length in sizes]
    calls[0]["mask"] = np.ones_like(calls[0]["mask"])
    answers = [{"y": signature(**call)["y"].numpy()} for call in calls]
    return SimpleNamespace(traits=[*names, f"pooled by {pool}"], calls=calls, answers=answers)


def compare(_, folder, made):
    """Only the analysis protects these calls, which are made alone and then all at once."""
    tuned = tuning.force(
        folder / "model", folder / "tuned", [tuning.request(made.calls[0])], "engine"
    )
    (each,) = settings.read(tuned, "").signatures.values()
    made.traits.append("skips" if any(cut.packing for cut in each.partitions) else "computes")
    with tuning.load(tuned, batching=True, batch_delay=0.01) as loaded:
        for threads in 1, len(made.calls):
            with ThreadPoolExecutor(threads) as pool:
                check = functools.partial(tuning.differences, loaded)
                found = pool.map(check, made.calls, made.answers)
                assert not (wrong := [at for at, x in enumerate(found) if x]), (threads, wrong)
