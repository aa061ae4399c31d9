"""NAME FOLDER: exports a Keras 3 model with random weights. Each function here makes one."""

import re
import sys
from pathlib import Path
from typing import Any, TypeAlias

import keras
import numpy as np
import tensorflow as tf
from keras import applications, layers, ops

from bench.survey import saving

Made: TypeAlias = tuple[Any, dict[str, Any] | list[dict[str, Any]]]
"""This is a model, and its request or its requests."""

_random = np.random.default_rng(0)


def _floats(*shape: int) -> Any:
    return _random.random(shape, np.float32)


def _ids(count: int, *shape: int) -> Any:
    return _random.integers(1, count, shape, np.int32)


def _words(count: int) -> list[dict[str, Any]]:
    """Makes a request for each sentence, with an id for each of its words and marks."""
    lengths = (len(re.findall(r"\w+|\S", sentence)) for sentence in saving.SENTENCES)
    return [{"x": _ids(count, 1, length)} for length in lengths]


def _application(make: Any, scale: int = 1) -> Made:
    net = make(weights=None, input_shape=(128, 128, 3), classifier_activation=None)
    return net, {"x": _floats(1, 128, 128, 3) * scale}


def _conv(h: Any, width: int, size: int = 3, **options: Any) -> Any:
    return layers.Conv2D(width, size, padding="same", activation="relu", **options)(h)


def _tower(h: Any, *widths: int) -> Any:
    for width in widths:
        h = layers.Dense(width, "relu")(h)
    return h


def efficientnet_v2() -> Made:
    return _application(applications.EfficientNetV2B0, 255)


def mobilenet_v3() -> Made:
    return _application(applications.MobileNetV3Small, 255)


def convnext() -> Made:
    return _application(applications.ConvNeXtTiny, 255)


def xception() -> Made:
    return _application(applications.Xception)


def densenet() -> Made:
    return _application(applications.DenseNet121)


def inception() -> Made:
    return _application(applications.InceptionV3)


def small_vit() -> Made:
    x = keras.Input([64, 64, 3])
    h = layers.Reshape([64, 128])(layers.Conv2D(128, 8, 8)(x)) + _floats(64, 128)
    for _ in range(4):
        normal = layers.LayerNormalization()(h)
        h = h + layers.MultiHeadAttention(4, 32)(normal, normal)
        h = h + layers.Dense(128)(layers.Dense(512, "gelu")(layers.LayerNormalization()(h)))
    y = layers.Dense(10)(layers.GlobalAveragePooling1D()(layers.LayerNormalization()(h)))
    return keras.Model(x, y), {"x": _floats(1, 64, 64, 3)}


def tcn() -> Made:
    """Classifies a recording of sensors, with dilated residual blocks."""
    x = keras.Input([512, 6])
    h = layers.Conv1D(64, 1)(x)
    for rate in 1, 2, 4, 8:
        inner = h
        for _ in range(2):
            inner = layers.Conv1D(64, 3, padding="causal", dilation_rate=rate)(inner)
            inner = layers.ReLU()(layers.BatchNormalization()(inner))
        h = h + inner
    y = layers.Dense(5, "softmax")(layers.GlobalMaxPool1D()(h))
    return keras.Model(x, y), {"x": _floats(1, 512, 6)}


def translator() -> Made:
    """Scores the next word of a translation, with two GRUs and attention."""
    source, written = keras.Input([None], dtype="int32"), keras.Input([None], dtype="int32")
    encoder = layers.GRU(256, return_sequences=True, return_state=True)
    memory, state = encoder(layers.Embedding(4000, 128)(source))
    h = layers.GRU(256, return_sequences=True)(
        layers.Embedding(4000, 128)(written), initial_state=state
    )
    h = layers.Concatenate()([h, layers.Attention()([h, memory])])
    requests = [{"source": each["x"], "written": each["x"][:, ::2].copy()} for each in _words(4000)]
    return keras.Model([source, written], layers.Dense(4000)(h[:, -1])), requests


def neural_filtering() -> Made:
    user, item = keras.Input([], dtype="int32"), keras.Input([], dtype="int32")
    product = layers.Embedding(50000, 32)(user) * layers.Embedding(20000, 32)(item)
    both = [layers.Embedding(50000, 64)(user), layers.Embedding(20000, 64)(item)]
    h = layers.Concatenate()([product, _tower(layers.Concatenate()(both), 256, 128, 64)])
    inputs = {"user": _ids(50000, 64), "item": _ids(20000, 64)}
    return keras.Model([user, item], layers.Dense(1, "sigmoid")(h)), inputs


def unet() -> Made:
    x = h = keras.Input([128, 128, 3])
    skips = []
    for width in 16, 32, 64:
        skips.append(_conv(_conv(h, width), width))
        h = layers.MaxPool2D()(skips[-1])
    for number, skip in enumerate(reversed(skips)):
        if number % 2:
            h = layers.UpSampling2D(interpolation="bilinear")(h)
        else:
            h = layers.Conv2DTranspose(skip.shape[-1], 2, 2)(h)
        h = _conv(layers.Concatenate()([h, skip]), skip.shape[-1])
    y = layers.Conv2D(1, 1, activation="sigmoid")(h)
    return keras.Model(x, y), {"x": _floats(1, 128, 128, 3)}


def deeplab() -> Made:
    """Segments an image with dilated convolutions."""
    x = keras.Input([128, 128, 3])
    h = low = _conv(_conv(x, 32, strides=2), 64, strides=2)
    h = _conv(h, 96, strides=2)
    for rate in 2, 4:
        h = h + layers.SeparableConv2D(96, 3, padding="same", dilation_rate=rate)(h)
    whole = _conv(layers.GlobalAveragePooling2D(keepdims=True)(h), 64, 1)
    branches = [_conv(h, 64, dilation_rate=rate) for rate in (1, 3, 6)]
    h = _conv(layers.Concatenate()([*branches, layers.UpSampling2D(16)(whole)]), 64, 1)
    h = layers.Concatenate()([layers.UpSampling2D(interpolation="bilinear")(h), low])
    y = layers.Resizing(128, 128)(layers.Conv2D(8, 1)(_conv(h, 64)))
    return keras.Model(x, y), {"x": _floats(1, 128, 128, 3)}


def detector() -> Made:
    """Has a feature pyramid, and decodes its boxes as SSD and RetinaNet do."""
    x = keras.Input([128, 128, 3])
    levels = [_conv(_conv(x, 16, strides=2), 32, strides=2)]
    for width in 64, 96, 128:
        h = layers.Conv2D(width, 3, 2, "same")(levels[-1])
        levels.append(_conv(layers.Activation("mish")(layers.BatchNormalization()(h)), width))
    pyramid = [_conv(levels[-1], 64, 1)]
    for level in levels[-2:0:-1]:
        pyramid.append(_conv(level, 64, 1) + layers.UpSampling2D()(pyramid[-1]))
    heads = (layers.Conv2D(3 * 14, 3, padding="same")(_conv(each, 64)) for each in pyramid)
    found = layers.Concatenate(1)([layers.Reshape([-1, 14])(each) for each in heads])
    anchors = _floats(1008, 4)
    centres = found[..., :2] * anchors[:, 2:] + anchors[:, :2]
    sizes = ops.exp(found[..., 2:4]) * anchors[:, 2:]
    boxes = ops.clip(ops.concatenate([centres - sizes / 2, centres + sizes / 2], -1), 0, 1)
    y = ops.concatenate([boxes, ops.sigmoid(found[..., 4:])], -1)
    return keras.Model(x, y), {"x": _floats(1, 128, 128, 3)}


def autoencoder() -> Made:
    x = h = keras.Input([64, 64, 3])
    for width in 32, 64, 128:
        h = layers.LeakyReLU()(layers.GroupNormalization(8)(layers.Conv2D(width, 4, 2, "same")(h)))
    h = layers.Reshape([8, 8, 64])(_tower(layers.Flatten()(h), 64, 8 * 8 * 64))
    for width in 64, 32, 16:
        h = layers.Conv2DTranspose(width, 3, 2, "same")(h)
        h = layers.Activation("silu")(layers.BatchNormalization()(h))
    y = layers.Conv2DTranspose(3, 3, padding="same", activation="tanh")(h)
    return keras.Model(x, y), {"x": _floats(1, 64, 64, 3)}


def attention() -> Made:
    ids = keras.Input([None], dtype="int32")
    h = layers.Embedding(2000, 256)(ids)
    mask = ops.not_equal(ids, 0)[:, None, :]
    for _ in range(4):
        attended = layers.MultiHeadAttention(4, 64)(h, h, attention_mask=mask)
        h = layers.LayerNormalization()(h + attended)
        h = layers.LayerNormalization()(h + layers.Dense(256)(layers.Dense(1024, "gelu")(h)))
    return keras.Model(ids, h[:, 0]), _words(2000)


def gru() -> Made:
    x = keras.Input([60, 8])
    h = layers.GRU(64)(layers.Conv1D(32, 3, padding="causal", activation="relu")(x))
    return keras.Model(x, layers.Dense(1)(h)), {"x": _floats(1, 60, 8)}


def lstm() -> Made:
    ids = keras.Input([100], dtype="int32")
    h = layers.Embedding(5000, 128)(ids)
    h = layers.Bidirectional(layers.LSTM(64, return_sequences=True))(h)
    y = layers.Dense(4)(layers.Bidirectional(layers.LSTM(64))(h))
    return keras.Model(ids, y), {"x": _ids(5000, 1, 100)}


def tagger() -> Made:
    """Labels each word of a padded sentence of any length."""
    ids = keras.Input([None], dtype="int32")
    h = layers.LSTM(128, return_sequences=True)(layers.Embedding(5000, 64, mask_zero=True)(ids))
    return keras.Model(ids, layers.Dense(9, "softmax")(h)), _words(5000)


def crnn() -> Made:
    """Reads a line of text from an image."""
    x = h = keras.Input([128, 32, 1])
    for width in 32, 64:
        h = layers.MaxPool2D()(_conv(h, width))
    h = _tower(layers.Reshape([32, 8 * 64])(h), 64)
    h = layers.Bidirectional(layers.GRU(64, return_sequences=True))(h)
    return keras.Model(x, layers.Dense(40, "softmax")(h)), {"x": _floats(1, 128, 32, 1)}


def wavenet() -> Made:
    x = keras.Input([None, 1])
    h, skips = layers.Conv1D(32, 2, padding="causal")(x), []
    for rate in 1, 2, 4, 8, 16, 32:
        value, gate = (
            layers.Conv1D(32, 2, padding="causal", dilation_rate=rate, activation=activation)(h)
            for activation in ("tanh", "sigmoid")
        )
        skips.append(layers.Conv1D(32, 1)(value * gate))
        h = h + skips[-1]
    y = layers.Conv1D(16, 1)(layers.ReLU()(layers.Add()(skips)))
    return keras.Model(x, y), {"x": _floats(1, 1000, 1)}


def dlrm() -> Made:
    """Ranks items by the dot products of their embeddings."""
    dense, ids = keras.Input([13]), keras.Input([12], dtype="int32")
    bottom = _tower(dense, 256, 64, 32)
    vectors = ops.stack([bottom, *(layers.Embedding(1000, 32)(ids[:, i]) for i in range(12))], 1)
    products = layers.Flatten()(ops.matmul(vectors, ops.transpose(vectors, [0, 2, 1])))
    pairs = ops.take(products, np.flatnonzero(np.tri(13, k=-1)).astype(np.int32), axis=1)
    y = layers.Dense(1, "sigmoid")(_tower(layers.Concatenate()([bottom, pairs]), 512, 256))
    return keras.Model([dense, ids], y), {"dense": _floats(64, 13), "ids": _ids(1000, 64, 12)}


def deep_and_cross() -> Made:
    dense, ids = keras.Input([13]), keras.Input([12], dtype="int32")
    scaled = layers.Normalization(mean=0.5, variance=0.1)(ops.log1p(dense))
    h = first = layers.Concatenate()([scaled, layers.Flatten()(layers.Embedding(9000, 16)(ids))])
    for _ in range(3):
        h = first * layers.Dense(first.shape[-1])(h) + h
    y = layers.Dense(1, "sigmoid")(layers.Concatenate()([h, _tower(first, 256, 128)]))
    return keras.Model([dense, ids], y), {"dense": _floats(64, 13), "ids": _ids(9000, 64, 12)}


def deep_interest() -> Made:
    """Weighs a user's history by how it relates to the item that is ranked."""
    item, history = keras.Input([1], dtype="int32"), keras.Input([20], dtype="int32")
    table = layers.Embedding(9000, 32)
    wanted, seen = ops.repeat(table(item), 20, 1), table(history)
    h = layers.Concatenate()([wanted, seen, wanted - seen, wanted * seen])
    scores = layers.Dense(1)(layers.PReLU(shared_axes=[1])(layers.Dense(64)(h)))
    weights = ops.softmax(ops.where(ops.not_equal(history, 0)[..., None], scores, -1e9), 1)
    h = layers.Concatenate()([ops.sum(weights * seen, 1), wanted[:, 0]])
    y = layers.Dense(1, "sigmoid")(_tower(h, 200, 80))
    inputs = {"item": _ids(9000, 64, 1), "history": _ids(9000, 64, 20)}
    return keras.Model([item, history], y), inputs


def _set_statistics(net: Any, inputs: dict[str, Any]) -> None:
    """With untrained batch normalisation, the signal would die out."""
    found = [each for each in net.layers if isinstance(each, layers.BatchNormalization)]
    for layer in found:
        layer.momentum = 0.0
    if found:
        (x,) = inputs.values()
        net(np.concatenate([x, x[..., ::-1], x[:, ::-1] / 2]), training=True)


def main(name: str, folder: Path) -> None:
    keras.utils.set_random_seed(0)
    net, made = globals()[name]()
    requests = made if isinstance(made, list) else [made]
    _set_statistics(net, inputs := requests[0])
    specs = [tf.TensorSpec(x.shape, x.dtype, k) for k, x in zip(inputs, net.inputs, strict=True)]
    signature = [specs] if len(specs) > 1 else specs
    net.export(str(folder / "model"), input_signature=signature, verbose=False)
    saving.add_requests(folder, requests)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
