"""Generates Keras models, and has each of Keras's own ways export them."""

import numpy as np
import tensorflow as tf

from differential.recipe import Recipe, numbers, vocabulary, words


def _model(rng, recipe, keras, names):
    layers = keras.layers
    x = keras.Input([2], name=names[0])
    w = keras.Input([1], dtype="string", name=names[1])
    keras.utils.set_random_seed(rng.randrange(99))
    ids = layers.StringLookup(vocabulary=vocabulary(rng))(w)
    embedded = layers.Embedding(7, 2)(ids)
    if recipe.maybe(rng, "a recurrent layer", 0.15):
        embedded = layers.SimpleRNN(2)(embedded)
    shared = layers.Dense(2, activation="tanh")
    y = layers.Concatenate()([shared(x), shared(layers.Flatten()(embedded))])
    if recipe.maybe(rng, "normalisation", 0.5):
        y = layers.BatchNormalization()(layers.Dropout(0.5)(y))
    return keras.Model([x, w], {"y": y, "Sum-of": layers.Dense(1)(y)})


def export(rng, folder, _):
    import keras
    import tf_keras

    recipe = Recipe()
    names = rng.sample(["x", "Words", "a-b", "1st", "q.r"], 2)
    library, write = recipe.pick(
        rng,
        {
            "Keras 3 by export": (keras, lambda model: model.export(str(folder), verbose=False)),
            "Keras 2 by export": (tf_keras, lambda model: model.export(str(folder))),
            "Keras 2 by save": (tf_keras, lambda model: model.save(str(folder))),
        },
    )
    write(_model(rng, recipe, library, names))
    tf.random.set_seed(None)

    def sample(rng):
        count = rng.randint(1, 3)
        values = numbers(rng, 2 * count).reshape(count, 2), np.expand_dims(words(rng, count), 1)
        return dict(zip(names, values, strict=True))

    recipe.samplers["serving_default"] = sample
    return recipe
