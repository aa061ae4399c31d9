"""The layers of generated networks. Each takes a `Net` and a tensor, whose last axis is fixed."""

import itertools

import numpy as np
import tensorflow as tf

from differential.recipe import by_name

nn = tf.nn


class Net:
    """Makes the choices and the weights of one network, the same each time that it is traced."""

    def __init__(self, seed):
        self._seed, self.variables = seed, []

    def begin(self):
        self._draw, self._made = np.random.default_rng(self._seed), 0
        self._has_variables = self.choice([False, True])

    def choice(self, options):
        return options[self._draw.integers(len(options))]

    def width(self):
        return self.choice([3, 4, 8, 16])

    def weights(self, *shape):
        values = self._draw.standard_normal(shape) / np.sqrt(np.prod(shape[:-1]))
        if not self._has_variables:
            return tf.constant(values, tf.float32)
        if self._made == len(self.variables):
            with tf.init_scope():
                self.variables.append(tf.Variable(values, dtype=tf.float32))
        self._made += 1
        return tf.convert_to_tensor(self.variables[self._made - 1])


def _width(x):
    return x.shape[-1]


def _rows(x):
    return tf.shape(x)[0]


def dense(net, x):
    kernel = net.weights(_width(x), width := net.width())
    forms = [
        lambda: x @ kernel,
        lambda: tf.tensordot(x, kernel, 1),
        lambda: tf.einsum("...a,ab->...b", x, kernel),
    ]
    return net.choice([nn.bias_add, tf.add])(net.choice(forms)(), net.weights(width))


def activation(net, x):
    plain = [
        nn.relu,
        nn.relu6,
        nn.elu,
        nn.selu,
        nn.gelu,
        nn.leaky_relu,
        nn.silu,
        nn.softplus,
        tf.tanh,
        tf.sigmoid,
    ]
    return net.choice(
        [*plain, tf.abs, lambda x: nn.gelu(x, True), lambda x: x * tf.tanh(nn.softplus(x))]
    )(x)


def prelu(net, x):
    slope = net.weights(_width(x))
    return net.choice(
        [
            lambda: nn.relu(x) - slope * nn.relu(-x),
            lambda: nn.relu(x) + -slope * nn.relu(-x),
            lambda: nn.relu(x) + slope * (x - tf.abs(x)) * 0.5,
            lambda: tf.maximum(x, 0.0) + slope * tf.minimum(x, 0.0),
            lambda: tf.maximum(x, slope * x),
        ]
    )()


def layer_norm(net, x):
    mean, variance = nn.moments(x, [-1], keepdims=True)
    if net.choice([False, True]):  # as in Keras 3
        factor = tf.math.rsqrt(variance + 1e-3) * net.weights(_width(x))
        return (x - mean) * factor + net.weights(_width(x))
    return nn.batch_normalization(
        x, mean, variance, net.weights(_width(x)), net.weights(_width(x)), 1e-3
    )


def batch_norm(net, x):
    mean, spread, offset, scale = (net.weights(_width(x)) for _ in range(4))
    if x.shape.rank == 4 and net.choice([False, True]):
        return tf.compat.v1.nn.fused_batch_norm(
            x, scale, offset, mean, spread**2 + 1, is_training=False
        )[0]
    return nn.batch_normalization(x, mean, spread**2, offset, scale, 1e-1)


def unit_length(_, x):
    return tf.math.l2_normalize(x, -1, 1e-3)


def softmax(net, x):
    return net.choice([nn.softmax, nn.log_softmax, lambda x: tf.math.log(nn.softmax(x))])(x)


def residual(net, x):
    return x + activation(net, x @ net.weights(_width(x), _width(x)))


def gate(net, x):
    value, opening = tf.split(x @ net.weights(_width(x), 2 * net.width()), 2, -1)
    return value * tf.sigmoid(opening)


def concatenation(net, x):
    return tf.concat([x[..., 1:], dense(net, x)], -1)


def product_by_sum(net, x):
    kernel = net.weights(_width(x), width := net.width())
    if net.choice([False, True]):
        return tf.reduce_sum(x[..., None] * kernel, -2) + net.weights(width)
    return tf.reduce_sum(x[..., None] * kernel, -1) + net.weights(_width(x))


def flat_dense(net, x):
    y = tf.reshape(x, [-1, _width(x)]) @ net.weights(_width(x), width := net.width())
    y = tf.reshape(y, tf.concat([tf.shape(x)[:-1], [width]], 0))
    return tf.ensure_shape(y, [*x.shape[:-1], width])


def small_values(net, x):
    """Rounding would leave nothing of these, but Grappler turns them into log1p and expm1.

    In a session it does so only where an op has fixed the rank.
    """
    tiny = tf.abs(tf.ensure_shape(x, x.shape) @ net.weights(_width(x), net.width())) * 1e-7
    return net.choice([lambda: tf.math.log(1 + tiny), lambda: tf.exp(tiny) - 1])() * 1e7


def by_size(net, x):
    size = tf.shape(x, net.choice([tf.int64, tf.int32]))[1]
    factor = 1_000_000_000 if size.dtype == tf.int64 else 1000
    return x * (tf.cast(size * factor, tf.float32) / factor / 4)


def swapped_axes(net, x):
    order = [0, *range(2, x.shape.rank), 1]
    back = np.argsort(order) - net.choice([0, x.shape.rank])
    return tf.transpose(activation(net, tf.transpose(x, order)), back)


def attention(net, x):
    heads, each = net.choice([1, 2]), net.choice([2, 4])
    split = lambda: tf.transpose(
        tf.reshape(x @ net.weights(_width(x), heads * each), [_rows(x), -1, heads, each]),
        [0, 2, 1, 3],
    )
    scores = tf.matmul(split(), split(), transpose_b=True) / each
    if net.choice([False, True]):
        scores += tf.cast(x[:, None, None, :, 0] < -1, tf.float32) * -1e4
    mixed = tf.transpose(nn.softmax(scores) @ split(), [0, 2, 1, 3])
    return tf.reshape(mixed, [_rows(x), tf.shape(x)[1], heads * each])


def einsum_attention(net, x):
    project = lambda: tf.einsum("btc,chd->bthd", x, net.weights(_width(x), 2, 3))
    scores = tf.einsum(net.choice(["bthd,bshd->bhts", "bshd,bthd->bhts"]), project(), project())
    if net.choice([False, True]):
        scores = tf.where(x[:, None, None, :, 0] > -1, scores * 0.5, -1e9)
    weights = nn.softmax(scores)
    mixed = tf.einsum("bhts,bshd->bthd", weights, project())
    return tf.einsum("bthd,hdc->btc", mixed, net.weights(2, 3, net.width()))


def einsum_dense(net, x):
    """Its operands and its result have their axes in any order."""
    first, second, result = (
        net.choice(list(itertools.permutations(x))) for x in ("btc", "chd", "bthd")
    )
    sizes = {"c": _width(x), "h": net.choice([1, 2]), "d": net.choice([1, 3])}
    operands = tf.transpose(x, list(map("btc".index, first))), net.weights(*map(sizes.get, second))
    y = tf.einsum(f"{''.join(first)},{''.join(second)}->{''.join(result)}", *operands)
    return tf.einsum(
        f"{''.join(result)},dhe->bte", y, net.weights(sizes["d"], sizes["h"], net.width())
    )


def convolution_1d(net, x):
    size, rate = net.choice([1, 2, 3]), net.choice([1, 1, 2])
    kernel = net.weights(size, _width(x), net.width())
    if net.choice([False, True]):
        return nn.convolution(x, kernel, padding="SAME", dilations=rate)
    return nn.convolution(
        tf.pad(x, [[0, 0], [rate * (size - 1), 0], [0, 0]]), kernel, dilations=rate
    )


def recurrence(net, x):
    kernel = net.weights(_width(x), _width(x)) / 2
    step = lambda state, item: tf.tanh(state @ kernel + item)
    return tf.transpose(tf.scan(step, tf.transpose(x, [1, 0, 2])), [1, 0, 2])


def _steps(net, x):
    """Gives a sequence with time on its first axis."""
    steps = net.choice([0, 0, 1, 5])
    first = tf.stack([x[:, 0]] * steps) if steps else tf.transpose(x, [1, 0, 2])
    return tf.reverse(first, [0]) if net.choice([False, True]) else first


def gated_recurrence(net, x):
    width, items = net.width(), _steps(net, x)
    kernel, recurrent = net.weights(_width(x), 3 * width), net.weights(width, 3 * width)
    bias, is_masked = net.weights(3 * width), net.choice([False, True])
    is_sliced = net.choice([False, True])

    def step(state, taken):
        item, mask = taken
        keep, gate, new = tf.split(nn.bias_add(item @ kernel + state @ recurrent, bias), 3, 1)
        gate = (state @ recurrent)[:, width:-width] if is_sliced else gate
        new = tf.sigmoid(keep) * state + tf.sigmoid(gate) * tf.tanh(new)
        return tf.where(tf.tile(mask, [1, width]), new, state) if is_masked else new

    masks = tf.cast(tf.argmax(items, -1)[..., None], tf.bool)
    states = tf.scan(step, (items, masks), tf.zeros([_rows(x), width]))
    return tf.transpose(states, [1, 0, 2])


def causal_attention(net, x):
    places = tf.range(tf.shape(x)[1])
    allowed = net.choice(
        [
            lambda: places[:, None] >= places - tf.shape(x)[1] + tf.shape(x)[1],
            lambda: (places <= places[:, None]) & (places > places[:, None] - 3),
            lambda: tf.fill([_rows(x), 1, tf.shape(x)[1]], True) & (places < 2),
            lambda: tf.broadcast_to(places[:, None] >= places, [_rows(x), *[tf.shape(x)[1]] * 2]),
        ]
    )()
    scores = tf.matmul(tf.tanh(dense(net, x)[..., :3]), tf.tanh(x[..., :3]), transpose_b=True)
    return nn.softmax(tf.where(allowed, scores, -1e9)) @ x


def _unless_empty(x):
    """TensorFlow's kernels disagree on an empty tensor, so a call that makes one is to fail."""
    with tf.control_dependencies([tf.debugging.assert_positive(tf.shape(x))]):
        return tf.identity(x)


def cropping(net, x):
    return _unless_empty(
        net.choice([lambda: x[:, 1:], lambda: x[:, :-1], lambda: x[:, : tf.shape(x)[1] - 1]])()
    )


def picked_channels(net, x):
    indices = tf.constant([net.choice(range(-_width(x), _width(x))) for _ in range(net.width())])
    return tf.gather(x, tf.where(indices < 0, indices + tf.shape(x)[-1], indices), axis=-1)


def reversal(net, x):
    return tf.reverse(x, net.choice([[1], [-1], list(range(1, x.shape.rank))]))


def class_token(net, x):
    return tf.concat([tf.tile(net.weights(1, 1, _width(x)), [_rows(x), 1, 1]), x], 1)


def _padded(net, x):
    amounts = [[0, 0], *([net.choice([0, 1, 2]), net.choice([0, 1])] for _ in range(2)), [0, 0]]
    return net.choice([x, x, tf.pad(x, amounts)])


def convolution(net, x):
    size, stride = net.choice([1, 2, 3]), net.choice([1, 1, 2])
    padding = net.choice(["SAME", "SAME", [[0, 0], [1, 1], [2, 1], [0, 0]]])
    return nn.conv2d(
        _padded(net, x), net.weights(size, size, _width(x), net.width()), stride, padding
    )


def depthwise(net, x):
    padding = net.choice(["SAME", "SAME", [[0, 0], [1, 1], [2, 1], [0, 0]]])
    stride, kernel = net.choice([1, 2]), net.weights(3, 3, _width(x), net.choice([1, 2]))
    return nn.depthwise_conv2d(_padded(net, x), kernel, [1, stride, stride, 1], padding)


def dilated(net, x):
    rates = [net.choice([1, 2, 3]), net.choice([2, 3])]
    if net.choice([False, True]):
        kernel = net.weights(3, net.choice([2, 3]), _width(x), net.width())
        return nn.convolution(x, kernel, padding="SAME", dilations=rates)
    kernel = net.weights(3, 3, _width(x), net.choice([1, 2]))
    return nn.depthwise_conv2d(x, kernel, [1] * 4, "SAME", dilations=rates)


def unpadded(net, x):
    size, stride = net.choice([2, 3]), net.choice([1, 2])
    if net.choice([False, True]):
        return _unless_empty(nn.avg_pool2d(x, size, stride, "VALID"))
    kernel = net.weights(size, size, _width(x), net.width())
    return _unless_empty(nn.conv2d(x, kernel, stride, "VALID"))


def grouped(net, x):
    kernel = net.weights(3, 3, 2, 4 * net.choice([1, 2]))
    convolve = lambda x: nn.conv2d(x, kernel, 1, "SAME")
    return tf.function(convolve, jit_compile=True)(x @ net.weights(_width(x), 8))


def transposed(net, x):
    size, stride, width = net.choice([1, 2, 3, 4]), net.choice([1, 2, 2, 3]), net.width()
    padding, x = net.choice(["SAME", "VALID"]), net.choice([_padded(net, x), resizing(net, x)])
    extra = max(size - stride, 0) * (padding == "VALID")
    sides = ((x.shape[at] or tf.shape(x)[at]) * stride + extra for at in (1, 2))
    kernel = net.weights(size, size, width, _width(x))
    y = nn.conv2d_transpose(x, kernel, [_rows(x), *sides, width], stride, padding)
    return nn.bias_add(y, net.weights(width))


def pool(net, x):
    size = net.choice([2, 3])
    return net.choice([nn.max_pool2d, nn.avg_pool2d])(
        _padded(net, x), size, net.choice([1, 2]), "SAME"
    )


def pool_of_channels(net, x):
    wide = x @ net.weights(_width(x), 8)
    return tf.ensure_shape(
        tf.raw_ops.MaxPool(input=wide, ksize=[1, 1, 1, 2], strides=[1, 1, 1, 2], padding="VALID"),
        [*x.shape[:3], 4],
    )


def excitation(net, x):
    return x * tf.sigmoid(tf.reduce_mean(x, [1, 2], True) @ net.weights(_width(x), _width(x)))


def pixel_shuffle(net, x):
    return nn.depth_to_space(x @ net.weights(_width(x), 12), 2)


def resizing(net, x):
    doubled = [2 * (x.shape[at] or tf.shape(x)[at]) for at in (1, 2)]
    resize = net.choice([tf.raw_ops.ResizeBilinear, tf.raw_ops.ResizeNearestNeighbor])
    mode = net.choice([{}, {"half_pixel_centers": True}, {"align_corners": True}])
    return resize(images=x, size=net.choice([[5, 6], [1, 2], doubled, doubled]), **mode)


def twin_towers(net, x):
    first, second = tf.split(dense(net, tf.concat([x, tf.tanh(x)], 0)), 2)
    return first * tf.tanh(second)


def each_row(_, x):
    return tf.map_fn(lambda row: row - tf.reduce_mean(row), x)


def branch_by_length(_, x):
    return tf.cond(tf.shape(x)[1] > 4, lambda: -x, lambda: tf.tanh(x))


def running_sum(_, x):
    return tf.cumsum(x, 1)


def clipped_rows(net, x):
    """Rows that have a large value take another path, by a partition and a stitch."""
    is_large = tf.cast(tf.reduce_max(tf.reshape(x, [_rows(x), -1]), 1) > 3, tf.int32)
    usual, large = tf.dynamic_partition(x, is_large, 2)
    places = tf.dynamic_partition(tf.range(_rows(x)), is_large, 2)
    return tf.ensure_shape(tf.dynamic_stitch(places, [usual, tf.tanh(large)]), x.shape)


_ANY = by_name(
    dense, activation, prelu, layer_norm, batch_norm, unit_length, softmax, residual, gate
)
_ANY |= by_name(concatenation, product_by_sum, flat_dense, small_values, by_size, twin_towers)
_ANY |= by_name(picked_channels, reversal)
BY_RANK = {
    2: _ANY,
    3: _ANY
    | by_name(swapped_axes, attention, einsum_attention, convolution_1d, class_token)
    | by_name(gated_recurrence, causal_attention, cropping, einsum_dense),
    4: _ANY
    | by_name(
        swapped_axes, convolution, depthwise, pool, pool_of_channels, excitation, pixel_shuffle
    )
    | by_name(cropping, dilated, unpadded, grouped, transposed, resizing),
}
OWN = {
    rank: {name: layer for name, layer in each.items() if name not in _ANY} or _ANY
    for rank, each in BY_RANK.items()
}
ON_TENSORFLOW = {
    2: by_name(each_row, running_sum, clipped_rows),
    3: by_name(each_row, running_sum, clipped_rows, branch_by_length, recurrence),
    4: by_name(each_row, running_sum, clipped_rows, branch_by_length),
}
"""No backend has these, but their rows are independent too."""

MIXING = {
    "scaled if any is large": lambda x: tf.where(tf.reduce_max(x) > 50, x / 255, x),
    "branch if any is large": lambda x: tf.cond(tf.reduce_any(x > 50), lambda: x / 255, lambda: x),
    "halved until all are small": lambda x: tf.while_loop(
        lambda y: tf.reduce_any(y > 50), lambda y: [y / 2], [x], maximum_iterations=200
    )[0],
    "clipped by the whole norm": lambda x: tf.clip_by_norm(x, 100.0),
    "centred": lambda x: x - tf.reduce_mean(x, 0),
    "softmax of the rows": lambda x: nn.softmax(x, 0),
    "divided by the rows": lambda x: x / tf.cast(_rows(x), tf.float32),
    "divided by the size": lambda x: x / tf.cast(tf.size(x), tf.float32),
    "numbered": lambda x: tf.transpose(tf.transpose(x) + tf.cast(tf.range(_rows(x)), tf.float32)),
    "summed down the rows": tf.cumsum,
    "reversed": lambda x: x[::-1],
    "minus the first": lambda x: x - x[:1],
    "sorted": lambda x: tf.sort(x, 0),
    "reshaped for a transpose": lambda x: tf.reshape(tf.transpose(x), tf.shape(x)),
    "attention among the rows": lambda x: tf.tensordot(
        nn.softmax((f := tf.reshape(x, [_rows(x), -1])) @ tf.transpose(f)), x, 1
    ),
    "interleaved": lambda x: tf.concat([x, -x], 0)[::2],
}

_over_positions = lambda x: list(range(1, x.shape.rank - 1))
ENDS = {
    "as it is": lambda net, x: x,
    "mean": lambda net, x: dense(net, tf.reduce_mean(x, _over_positions(x))),
    "largest": lambda net, x: tf.reduce_max(activation(net, x), _over_positions(x) or -1),
    "largest log": lambda net, x: tf.reduce_max(tf.math.log(x + 0.25), -1),
    "label": lambda net, x: tf.argmax(
        net.choice([tf.sigmoid, tf.tanh, nn.relu])(dense(net, x)), -1
    ),
    "masked logits": lambda net, x: nn.log_softmax(
        x + np.float32([0, -1e9, -1e9] * 99)[: _width(x)]
    ),
    "first position": lambda net, x: x[:, 0],
}
