"""Networks that a careless partition gets wrong, with what TensorFlow's Python answers."""

import tensorflow as tf

from models import function, giving_y, save
from models.tuning import floats, record

nn = tf.nn
W, SLOPE, KERNEL = floats(8, 8) / 2, floats(8), floats(3, 3, 8, 8) / 8
PADDING = [[0, 0], [1, 1], [2, 1], [0, 0]]


def _attention_by_einsum(x):
    heads = tf.stack([x[..., :4], x[..., 4:]], 2)
    weights = nn.softmax(tf.einsum("aecd,abcd->acbe", tf.tanh(heads), heads * 0.5))
    return tf.einsum("acbe,aecd->abcd", weights, tf.tanh(heads))


def _attention(x):
    heads = tf.transpose(tf.reshape(x, [tf.shape(x)[0], -1, 2, 4]), [0, 2, 1, 3])
    return nn.softmax(tf.matmul(heads, tf.tanh(heads), transpose_b=True) / 2) @ tf.tanh(heads)


def _image(x):
    return x[:, :, None] + x[:, None]


def _fixed_image(x):
    return tf.reshape(x[:, 0], [-1, 4, 2, 1]) * SLOPE + SLOPE


def _mish(x):
    for _ in range(2):
        x = (x @ W) * tf.tanh(nn.softplus(x @ W))
    return x @ W


def _tiny(x):
    return tf.abs(tf.ensure_shape(x, [None, None, 8]) @ W) * 1e-8


# Each takes [batch, length, 8].
STEPS = {
    "log_of_softmax": lambda x: tf.math.log(nn.softmax(x)),
    "log_of_one_plus": lambda x: tf.math.log(1 + _tiny(x)),
    "exp_minus_one": lambda x: tf.exp(_tiny(x)) - 1,
    "argmax_of_sigmoid": lambda x: tf.argmax(tf.sigmoid(x), -1),
    "argmin_of_a_chain": lambda x: tf.argmin(-tf.tanh(tf.identity(nn.relu6(x))), -1),
    "argmax_of_fused_relu": lambda x: tf.argmax(nn.relu(nn.bias_add(x, SLOPE - 3)), -1),
    "max_of_log": lambda x: tf.reduce_max(tf.math.log(x), -1),
    "wide_size": lambda x: (x @ W) * tf.cast(tf.shape(x, tf.int64)[1] * 10**9, tf.float32),
    "masked_log_softmax": lambda x: nn.log_softmax(
        nn.conv2d(_image(x), KERNEL, 1, "SAME") + [0, -1e9] * 4
    ),
    "prelu": lambda x: nn.relu(x) - SLOPE * nn.relu(-x),
    "sum_and_bias": lambda x: tf.reduce_sum(x[:, 0][:, :, None] * W, -1) + SLOPE,
    "pad_and_window": lambda x: nn.conv2d(
        tf.pad(_image(x), [[0, 0], [1, 2], [0, 1], [0, 0]]), KERNEL, 1, "SAME"
    ),
    "padded_1x1": lambda x: nn.conv2d(_fixed_image(x), KERNEL[:1, :1], 2, PADDING),
    "pad_and_1x1": lambda x: nn.conv2d(
        tf.pad(_fixed_image(x), PADDING), KERNEL[:1, :1], 2, "VALID"
    ),
    "empty_pad_and_1x1": lambda x: nn.conv2d(
        tf.pad(_fixed_image(x), [[0, 0]] * 4), KERNEL[:1, :1], 2, "VALID"
    ),
    "pool_of_channels": lambda x: tf.raw_ops.MaxPool(
        input=tf.ensure_shape(x[:, :1, None], [None, 1, 1, 8]) @ W,
        ksize=[1, 1, 1, 2],
        strides=[1, 1, 1, 2],
        padding="VALID",
    ),
    "explicit_depthwise": lambda x: nn.depthwise_conv2d(
        tf.reshape(x[:, 0], [-1, 2, 2, 2]),
        KERNEL[:, :, :2, :2],
        [1] * 4,
        PADDING,
    ),
    "negative_order": lambda x: tf.transpose(x, [0, -1, -2]),
    "attention": _attention,
    "attention_of_one_head": lambda x: nn.softmax(x @ tf.transpose(tf.tanh(x), [0, 2, 1]) / 2) @ x,
    "attention_by_einsum": _attention_by_einsum,
    "mish": _mish,
}


def _after_a_product(step):
    return lambda x: step(x @ W)


def export_steps(path):
    """The first call has one position, for which OpenVINO compiles another attention."""
    spec = tf.TensorSpec([None, None, 8])
    save(path, {key: giving_y(_after_a_product(f), spec) for key, f in STEPS.items()})
    shapes = {"first": (1, 1, 8), "square": (2, 8, 8), "long": (3, 17, 8)}
    record(
        path,
        {name: {"x": floats(*shape)} for name, shape in shapes.items()}
        | {"large": {"x": floats(2, 5, 8) * 60}},
    )


def export_lengthwise(path):
    save(path, giving_y(_after_a_product(STEPS["prelu"]), tf.TensorSpec([None, None, 8])))


def export_two_parts(path):
    """The first partition gives -inf for any input, and so always leaves it to TensorFlow."""

    def body(x):
        x = nn.softplus(tf.concat([x @ W, (tf.abs(x) + 2) * -3e38], -1))[:, :8]
        for _ in range(30):
            x = tf.tanh(x @ W)
        return {"y": x}

    save(path, function(body, tf.TensorSpec([None, 8])))


def export_example(path):
    def body(examples):
        features = {
            "ids": tf.io.FixedLenFeature([2], tf.int64),
            "x": tf.io.FixedLenFeature([8], tf.float32),
        }
        parsed = tf.io.parse_example(examples, features)
        return {"y": (parsed["x"] + tf.reduce_sum(tf.gather(W, parsed["ids"]), 1)) @ W}

    save(path, function(body, tf.TensorSpec([None], tf.string)))
