"""Models for the engine. Each has a file of calls, with what TensorFlow's Python made of them."""

import pickle
import random

import numpy as np
import tensorflow as tf

from models import function, save

Spec, v1 = tf.TensorSpec, tf.compat.v1
numbers = np.random.default_rng(0)


def floats(*shape):
    return numbers.standard_normal(shape).astype(np.float32)


def changed(array, value):
    array = array.copy()
    array.flat[-1] = value
    return array


def record(path, calls, signatures=None):
    """`calls` maps a name to inputs. The first is an ordinary one."""
    loaded, outcomes = tf.saved_model.load(str(path)), {}
    for key in signatures or loaded.signatures:
        for name, inputs in calls.items():
            try:
                given = {each: tf.constant(value) for each, value in inputs.items()}
                outcome = {k: v.numpy() for k, v in loaded.signatures[key](**given).items()}
            except tf.errors.OpError as error:
                outcome = error.error_code
            outcomes[key, name] = outcome
    (path / "calls.pickle").write_bytes(pickle.dumps((calls, outcomes)))


W, ROW, KERNEL = floats(8, 8) / 2, floats(8), floats(3, 3, 4, 4) / 3


def as_image(step):
    def on_image(x, _):
        image = tf.reshape(x, [tf.shape(x)[0], tf.shape(x)[1], 2, 4])
        return tf.reshape(step(image), [tf.shape(x)[0], tf.shape(x)[1], 8])

    return on_image


def as_volume(step):
    return as_image(lambda x: tf.squeeze(step(tf.expand_dims(x, 3)), [3]))


def batch_norm(op):
    statistics = {"scale": ROW[:4], "offset": ROW[4:], "mean": ROW[:4], "variance": ROW[4:] ** 2}
    return as_image(lambda x: op(x=x, **statistics, is_training=False)[0])


def attention(x, mask):
    scores = tf.matmul(x, x, transpose_b=True) / tf.sqrt(tf.cast(tf.shape(x)[2], tf.float32))
    return tf.nn.softmax(tf.where(mask[:, None, :], scores, -1e9)) @ x


def layer_norm(x, _):
    mean, variance = tf.nn.moments(x, [2], keepdims=True)
    return (x - mean) * tf.math.rsqrt(variance + 1e-3)


def layer_norm_by_hand(x, _):
    centred = x - tf.reduce_mean(x, -1, True)
    return centred / tf.sqrt(tf.reduce_mean(tf.square(centred), -1, True) + 1e-3)


def by_sizes(x, _):
    batch, length, width = tf.unstack(tf.shape(x))
    wide = tf.reshape(tf.tile(x, [1, 2, 1]), [batch, length + length, width])
    return x + tf.reduce_max(wide, 1, keepdims=True) + tf.fill([batch * 1, 1, 1], 0.5)


def swap(x):
    return tf.transpose(x, [0, 2, 1])


def causal_mask(x, _):
    """It is written as in GPT-2."""
    length = tf.shape(x)[1]
    row, column = tf.range(length)[:, None], tf.range(length) - length + tf.shape(x)[1]
    allowed = (row >= column) & (column <= row) | (row > column + 9) | (row < column - 9)
    return tf.nn.softmax(tf.where(allowed, tf.matmul(x, x, transpose_b=True), -1e9)) @ x


def arranged_mask(x, mask):
    both = tf.stack([mask, tf.reverse(mask, [1])]) & tf.fill([2, 1, tf.shape(x)[1]], True)
    first, second = (each[..., None] for each in tf.unstack(both))
    turned = tf.squeeze(tf.transpose(second[None], [0, 2, 1, 3]), [0])
    halves = tf.tile(first, [1, 1, 4]), tf.broadcast_to(second, [*tf.unstack(tf.shape(mask)), 4])
    return tf.where(tf.concat(halves, 2) | tf.transpose(turned, [1, 0, 2]), x, -x)


def enlarged(step):
    """Applies a step that doubles the sides to each position, as an image of 2 by 1 pixels."""

    def on_tiles(x, _):
        tiles = step(tf.reshape(x, [-1, 2, 1, 4]))
        return tf.reshape(tf.reshape(tiles, [-1, 32])[:, 6:14], [*tf.unstack(tf.shape(x)[:2]), 8])

    return on_tiles


def wrapped_gather(x, _):
    """It is written as in Keras 3."""
    indices = tf.constant([3, -1, 0, 0, 7, -8, 2, 5])
    return tf.gather(x, tf.where(indices < 0, indices + tf.shape(x)[2], indices), axis=2)


raw = tf.raw_ops
# Each step takes and gives [batch, length, 8]. All of these must move to the engine.
TRUSTED = {
    **{
        op: lambda x, _, op=op: getattr(raw, op)(x=x)
        for op in ("Abs", "Erf", "Neg", "Sigmoid", "Square", "Tanh")
    },
    **{
        op: lambda x, _, op=op: getattr(raw, op)(features=x)
        for op in ("Elu", "LeakyRelu", "Relu", "Relu6", "Selu")
    },
    **{
        op: lambda x, _, op=op: getattr(raw, op)(x=x, y=ROW)
        for op in ("Add", "Maximum", "Minimum", "Mul", "SquaredDifference", "Sub")
    },
    **{
        op: lambda x, _, op=op: getattr(raw, op)(x=x * x + 0.5)
        for op in ("Log", "Reciprocal", "Rsqrt", "Sqrt")
    },
    **{
        op: lambda x, _, op=op: getattr(raw, op)(x=getattr(raw, op)(x=x, y=x, adj_y=True), y=x)
        for op in ("BatchMatMul", "BatchMatMulV2")
    },
    **{
        op: batch_norm(getattr(raw, op))
        for op in ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
    },
    "BatchMatMulV3": lambda x, _: raw.BatchMatMulV3(x=x, y=W, Tout=tf.float32),
    "add_n": lambda x, _: tf.add_n([x, tf.stop_gradient(x * 2), tf.ones_like(x), tf.zeros_like(x)]),
    "arranged_mask": arranged_mask,
    "attention": attention,
    "bias": lambda x, _: tf.nn.bias_add(x, ROW),
    "broadcast": lambda x, _: tf.broadcast_to(x[:, 0][:, None], tf.shape(x)) + x[:, -1][:, None],
    "by_sizes": by_sizes,
    "causal_mask": causal_mask,
    "conv": as_image(lambda x: tf.nn.conv2d(x, KERNEL, 1, "SAME")),
    "conv_3d": as_volume(lambda x: tf.nn.conv3d(x, KERNEL[:, :, None], [1] * 5, "SAME")),
    "conv_padded": as_image(
        lambda x: tf.nn.conv2d(tf.pad(x, [[0, 0], [0, 0], [2, 0], [0, 0]]), KERNEL[:1], 1, "VALID")
    ),
    "conv_strided": as_image(
        lambda x: x + tf.reduce_mean(tf.nn.conv2d(x, KERNEL, 2, "SAME"), [1, 2], keepdims=True)
    ),
    "conv_transposed": enlarged(
        lambda x: tf.nn.conv2d_transpose(x, KERNEL, [tf.shape(x)[0], 4, 2, 4], 2)
    ),
    "cube": lambda x, _: tf.tanh(x) ** 3,
    "depth": as_image(lambda x: tf.nn.space_to_depth(tf.nn.depth_to_space(x, 2) * 2, 2)),
    "depthwise": as_image(lambda x: tf.nn.depthwise_conv2d(x, KERNEL[..., :1], [1] * 4, "SAME")),
    "dilated": lambda x, _: tf.nn.convolution(
        x, W[None] * ROW[:3, None, None], 1, "SAME", dilations=2
    ),
    "dilated_depthwise": as_image(
        lambda x: tf.nn.depthwise_conv2d(x, KERNEL[..., :1], [1] * 4, "SAME", dilations=[3, 2])
    ),
    "divide": lambda x, _: raw.Div(x=x / (tf.abs(x) + 1), y=2.0),
    "einsum": lambda x, _: tf.einsum("btc,cd->btd", x, W),
    "gather": wrapped_gather,
    "gelu": lambda x, _: tf.nn.gelu(x),
    "gelu_whose_steps_are_used_again": lambda x, _: (y := -x / 2.0) + x * tf.math.erfc(y),
    "halves": lambda x, _: tf.concat([*tf.split(x, 2, 2)[::-1]], 2),
    "layer_norm": layer_norm,
    "layer_norm_by_hand": layer_norm_by_hand,
    "log_softmax": lambda x, _: tf.nn.log_softmax(x),
    "masks": lambda x, m: x * tf.cast((m & ~m | m)[..., None], tf.float32),
    "mish": lambda x, _: x * tf.tanh(tf.nn.softplus(x)),
    "pools": as_image(
        lambda x: tf.nn.max_pool2d(x, 2, 1, "SAME") + tf.nn.avg_pool2d(x, 3, 1, "SAME")
    ),
    "pools_3d": as_volume(
        lambda x: tf.nn.max_pool3d(x, 2, 1, "SAME") + tf.nn.avg_pool3d(x, [3, 1, 1], 1, "SAME")
    ),
    "reduce": lambda x, _: x + tf.reduce_sum(x, 1, True) - tf.reduce_min(x, [0, 2], True),
    "resize": enlarged(lambda x: tf.image.resize(x, [4, 2])),
    "resize_nearest": enlarged(lambda x: tf.image.resize(x, [4, 2], "nearest")),
    "reverse": lambda x, _: tf.reverse(x, [1]),
    "rotate": lambda x, _: tf.concat([x[..., 3:], *tf.split(x[..., :3], [1, 2], 2)], 2),
    "stack": lambda x, _: swap(tf.stack(tf.unstack(x, axis=2)[::-1], 1)),
    "swish": lambda x, _: tf.nn.silu(x),
    "tensordot": lambda x, _: tf.tensordot(x, W, 1),
    "whole_mean": lambda x, _: x - tf.reduce_mean(x, tf.range(3)),
}


def asserting(x, _):
    with tf.control_dependencies([tf.debugging.assert_less(x, 50.0)]):
        return tf.identity(x)


# In each of these an op must stay on TensorFlow.
TRAPS = {
    "Less": asserting,
    "Cast": lambda x, _: tf.cast(tf.cast(x, tf.float64) + 1e10 - 1e10, tf.float32),
    "CheckNumerics": lambda x, _: tf.debugging.check_numerics(x, "not finite"),
    "Cumsum": lambda x, _: tf.cumsum(x, 1),
    "Erfc": lambda x, _: tf.math.log(tf.maximum(0.5 * tf.math.erfc(-x * 4), 1e-30)),
    "Exp": lambda x, _: tf.minimum(tf.exp(x) - tf.exp(x), 1.0) + x,
    "GatherV2": lambda x, m: x + tf.gather(W[:5], tf.reduce_sum(tf.cast(m, tf.int32), 1))[:, None],
    "Log": lambda x, _: tf.nn.relu6(tf.math.log(x + 4)),
    "RealDiv": lambda x, _: tf.tanh(x / tf.nn.relu(x + 4)),
    "ResizeNearestNeighbor": as_image(
        lambda x: x + tf.reduce_mean(tf.image.resize(x, [7, 3], "nearest"), [1, 2], True)
    ),
    "ReverseV2": lambda x, _: tf.reverse(x, [1, 2]),
    "SelectV2": lambda x, m: tf.nn.softmax(tf.where(m[..., None] | (ROW > 0), x, -np.inf)),
    "Softplus": lambda x, _: tf.math.log(tf.nn.softplus(x) + 1e-12),
    "Sqrt": lambda x, _: tf.nn.relu6(tf.sqrt(x + 4)),
    "StridedSlice": lambda x, _: x + x[:, 2][:, None],
    "StridedSlice_with_new_axis": lambda x, _: x + x[:, 0, None],
}


def export_steps(path):
    """Each output is a step between two dense layers, or a seeded chain of several."""
    pool = list(TRUSTED.values())
    choices = random.Random(0)
    chains = {f"chain_{number}": choices.sample(pool, 4) for number in range(12)}
    steps = {"trusted_all": {name: [step] for name, step in TRUSTED.items()} | chains}
    steps |= {f"trap_{name}": {"y": [step, choices.choice(pool)]} for name, step in TRAPS.items()}
    first, last = tf.Variable(W / 2), tf.Variable(floats(8, 3))

    def output(chain, x, mask):
        for step in chain:
            x = step(x @ first, mask)
        return x @ last

    def signature(outputs):
        def body(x, mask):
            return {name: output(chain, x, mask) for name, chain in outputs.items()}

        return function(body, Spec([None, None, 8]), Spec([None, None], tf.bool))

    save(path, {key: signature(each) for key, each in steps.items()}, weights=[first, last])

    def call(batch, length, value=None):
        x, mask = floats(batch, length, 8), numbers.random((batch, length)) < 0.8
        return {"x": x if value is None else changed(x, value), "mask": mask}

    sizes = {"usual": (2, 3), "one": (1, 1), "large": (5, 18), "none": (0, 3), "short": (2, 0)}
    calls = {name: call(*size) for name, size in sizes.items()}
    calls |= {str(value): call(2, 3, value) for value in (np.nan, np.inf, -40.0, 1e30, 1e-40)}
    calls["unequal"] = {"x": calls["usual"]["x"], "mask": np.ones((3, 2), bool)}
    record(path, calls)


def conv(x, stride=1, padding="SAME"):
    return tf.nn.conv1d(x, KERNEL[0], stride, padding)


def transposed_conv(x):
    return tf.nn.conv2d_transpose(conv(x, 4)[:, None], KERNEL[:1], tf.shape(x[:, None]), [1, 4])


def halved(x):
    return tf.nn.max_pool1d(x, 2, 2, "VALID")


def of_length_8(x):
    tf.debugging.assert_equal(tf.shape(tf.tanh(x)), [2, 8, 4])
    return x @ W[:4, :4]


# Each takes [batch, length, 4], and fails or gives an empty tensor at some lengths.
BY_LENGTH = {
    "add_n": lambda x: tf.add_n([conv(x, 2), halved(x)]),
    "batch_mat_mul": lambda x: raw.BatchMatMul(
        x=conv(x, 2)[..., None], y=halved(x)[..., None], adj_y=True
    ),
    "broadcast": lambda x: tf.broadcast_to(tf.nn.max_pool1d(x, 8, 8, "SAME"), tf.shape(x)),
    "conv": lambda x: tf.nn.relu(tf.reduce_mean(conv(x, 1, "VALID"), 1)),
    "conv_strided": lambda x: tf.reduce_max(conv(conv(x, 4, "VALID"), 2), 1),
    "dilated": lambda x: tf.reduce_max(tf.nn.convolution(x, KERNEL[0, :2], dilations=4), 1),
    "einsum": lambda x: tf.einsum("btc,btd->bcd", conv(x, 2), halved(x)),
    "fill": lambda x: x + tf.reduce_max(tf.fill([tf.shape(x)[1] - 4], 1.0)),
    "gather": lambda x: tf.gather(x, [0, 5], axis=1),
    "gather_from_end": lambda x: tf.gather(x, [tf.shape(x)[1] - 5], axis=1),
    "pool": lambda x: tf.reduce_max(tf.nn.avg_pool1d(x, 4, 3, "VALID"), 1),
    "range": lambda x: x + tf.reduce_max(tf.cast(tf.range(4, tf.shape(x)[1]), tf.float32)),
    "reshape": lambda x: tf.reshape(x, [-1, 4, 4]),
    "shape_assertion": of_length_8,
    "slice": lambda x: tf.reduce_max(x[:, 3:-1], 1),
    "slice_to_size": lambda x: tf.reduce_max(x[:, : tf.shape(x)[1] - 4], 1),
    "space_to_depth": lambda x: tf.nn.space_to_depth(tf.stack([x, x], 2), 2),
    "split": lambda x: tf.concat(tf.split(x, 2, 1)[::-1], 1),
    "split_v": lambda x: tf.reduce_max(tf.split(x, [3, -1], 1)[1], 1),
    "squeeze": lambda x: tf.squeeze(tf.nn.max_pool1d(x, 8, 8, "SAME"), [1]),
    "transposed_conv": transposed_conv,
    "transposed_conv_rows": lambda x: tf.nn.conv2d_transpose(
        tf.reshape(x, [-1, 2, 1, 4]), KERNEL, [8, 4, 2, 4], 2
    ),
    "unpack": lambda x: tf.add_n(tf.unstack(x, num=8, axis=1)),
}


def export_lengths(path):
    def signature(step):
        return function(lambda x: {"y": step(x @ W[:4, :4]) * 2}, Spec([None, None, 4]))

    save(path, {key: signature(step) for key, step in BY_LENGTH.items()})
    record(path, {length: {"x": floats(2, length, 4)} for length in (8, *range(1, 18), 32)})


def export_sampling(path):
    """Its other signatures take the same input. One is random, and one prints."""

    def printing(x):
        tf.print("called")
        return {"y": x @ W}

    bodies = {
        "serving_default": lambda x: {"y": x @ W},
        "sample": lambda x: {"y": x @ W + tf.random.normal([8])},
        "printing": printing,
    }
    save(path, {key: function(body, Spec([None, 8])) for key, body in bodies.items()})


def export_ranker(path):
    """A table, embeddings and an assertion, before and between two dense towers."""
    entries = tf.lookup.KeyValueTensorInitializer(["a", "b"], tf.constant([1, 2], tf.int64))
    table = tf.lookup.StaticHashTable(entries, 0)
    weights = [tf.Variable(floats(*shape)) for shape in ((3, 4), (5, 4), (12, 16), (16, 2))]
    words, items, hidden, last = weights

    def rank(word, item, x):
        with tf.control_dependencies([tf.debugging.Assert(tf.reduce_all(word != "!"), ["no"])]):
            found = tf.gather(words, table.lookup(word))
        inner = tf.nn.relu(tf.concat([found, tf.gather(items, item % 2**32), x], 1) @ hidden)
        return {"score": tf.cumsum(inner, 1) @ last, "next": item + 1}

    def of_text(text):
        return {"y": tf.nn.relu(tf.tile(tf.gather(words, table.lookup(text)), [1, 3]) @ hidden)}

    specs = Spec([None], tf.string), Spec([None], tf.int64), Spec([None, 4])
    signatures = {"rank": function(rank, *specs), "twin": function(rank, *specs)}
    signatures["serving_default"] = function(of_text, specs[0])
    save(path, signatures, table=table, weights=weights)

    def call(word, item):
        return {"word": np.array(word, object), "item": np.array(item), "x": floats(len(item), 4)}

    calls = {
        "usual": call(["a", "c"], [0, 4]),
        "many": call(["a", "b", "c"] * 11, [1, 2, 3] * 11),
        "beyond 32 bits": call(["b"], [2**40 + 1]),
        "past the end": call(["a"], [5]),
        "negative": call(["a"], [-1]),
        "asserted": call(["!"], [1]),
        "unequal": call(["a"], [1, 2]),
    }
    record(path, calls, ["rank", "twin"])


def export_first_format(path):
    """TensorFlow 1's reference variables, with a condition between the dense layers."""
    with tf.Graph().as_default(), v1.Session() as session:
        x, flip = v1.placeholder(tf.float32, [None, 8]), v1.placeholder(tf.bool, [])
        first, last = (v1.Variable(value, use_resource=False) for value in (W, floats(8, 2)))
        inner = tf.nn.relu(x @ first, name="inner")
        off, on = raw.Switch(data=inner, pred=flip)
        y = raw.Merge(inputs=[off, -on @ first])[0] @ last
        v1.assign(first, -first, name="negate")
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(path), {"x": x, "flip": flip}, {"y": y})
    record(path, {str(flip): {"x": floats(3, 8), "flip": flip} for flip in (False, True)})


def export_clamped(path):
    def body(x):
        return {"y": tf.tanh(tf.tanh(tf.tanh(tf.gather(W, x * 1) * 2) * 2) * 2)}

    save(path, function(body, Spec([None], tf.int64)))


def export_counting(path):
    """Its input is a size."""
    save(path, function(lambda x: {"y": tf.reduce_sum(tf.range(x) % 7)}, Spec([], tf.int32)))
