"""Puts pieces together into a TensorFlow 2 model, with control flow, composites and odd names."""

import numpy as np
import tensorflow as tf

from differential import tf1_models
from differential.recipe import INPUT_NAMES, KEYS, NAMES, Piece, Recipe, by_name, numbers, words
from differential.tf2_pieces import PIECES

_X, _W = tf.TensorSpec([None], tf.float32), tf.TensorSpec([None], tf.string)


def _function(body, specs=None, **options):
    return tf.function(body, specs, autograph=False, **options)


def _reloaded(rng, scratch, recipe):
    """A piece that was saved and loaded, sometimes twice, as when one model is built on another."""
    inner = _piece(rng, scratch, recipe)
    root = tf.Module()
    root.tracked, root.read = inner.tracked, _function(inner.read, [_X, _W])
    root.write = _function(lambda x, w: (inner.write and inner.write(x, w), x)[1], [_X, _W])
    folder = str(scratch / str(rng.getrandbits(48)))
    tf.saved_model.save(root, folder)
    copies = [tf.saved_model.load(folder) for _ in range(rng.randint(1, 2))]
    read = lambda x, w: tf.add_n([each.read(x, w) * (i + 1) for i, each in enumerate(copies)])
    return Piece(read, copies[0].write, copies, is_saved=inner.is_saved)


def _from_tensorflow_1(rng, scratch, recipe):
    folder = scratch / str(rng.getrandbits(48))
    tf1_models.export_module(rng, folder, scratch, recipe)
    loaded = tf.saved_model.load(str(folder))
    read, write = loaded.signatures["read"], loaded.signatures["write"]
    return Piece(lambda x, w: read(x=x, w=w)["y"], lambda x, w: write(x=x, w=w), loaded)


def _piece(rng, scratch, recipe):
    if recipe.maybe(rng, "reloaded", 0.12):
        return _reloaded(rng, scratch, recipe)
    if recipe.maybe(rng, "from TensorFlow 1", 0.06):
        return _from_tensorflow_1(rng, scratch, recipe)
    return recipe.pick(rng, PIECES)(rng, scratch)


def plain(piece, x, w):
    return piece.read(x, w)


def nested(piece, x, w):
    return _function(piece.read)(x, w)


def compiled(piece, x, w):
    return _function(lambda x: piece.read(x, w), jit_compile=piece.compiles)(x)


def branch(piece, x, w):
    return tf.cond(tf.reduce_sum(x) > -3, lambda: piece.read(x, w), lambda: -x)


def switch(piece, x, w):
    branches = [lambda: x, lambda: piece.read(x, w), lambda: 2 * piece.read(x, w)]
    return tf.switch_case(tf.size(x), branches)


def loop(piece, x, w):
    body = lambda i, total: (i + 1, tf.ensure_shape(total + piece.read(x, w), [None]))
    return tf.while_loop(lambda i, _: i < 2, body, (0, x), parallel_iterations=1)[1]


_FLOWS = by_name(plain, nested, compiled, branch, switch, loop)


def _splits(values):
    return np.array([0, len(values) // 2, len(values)], np.int64)


def _indices(values):
    return np.arange(len(values), dtype=np.int64)[:, None]


# Each form of input is its spec, how the body gets n values from it, and its flattened tensors.
_INPUTS = {
    "dense input": (lambda t, name: tf.TensorSpec([None], t, name), lambda v: v, lambda v: [v]),
    "input of any rank": (
        lambda t, name: tf.TensorSpec(None, t, name),
        lambda v: tf.reshape(v, [-1]),
        lambda v: [v[None]],
    ),
    "unnamed input": (lambda t, _: tf.TensorSpec([None], t), lambda v: v, lambda v: [v]),
    "ragged input": (
        lambda t, _: tf.RaggedTensorSpec([None, None], t),
        lambda v: v.flat_values,
        lambda v: [v, _splits(v)],
    ),
    "sparse input": (
        lambda t, _: tf.SparseTensorSpec([None], t),
        lambda v: v.values,
        lambda v: [_indices(v), v, np.array([9], np.int64)],
    ),
    "dict input": (
        lambda t, name: {
            "q": tf.TensorSpec([None], t, f"{name}2"),
            "P": tf.TensorSpec([None], t, name),
        },
        lambda v: tf.concat([v["P"][:1], v["q"][1:]], 0),
        lambda v: [v, v[::-1]],
    ),
}

_OUTPUTS = {
    "dict output": lambda ys, x, names: dict(zip(names, ys, strict=False)),
    "list output": lambda ys, x, names: ys,
    "input as output": lambda ys, x, names: {names[0]: tf.add_n(ys), names[1]: x, names[2]: x},
    "ragged output": lambda ys, x, names: {names[0]: tf.ragged.stack([*ys, x[:1]])},
    "sparse output": lambda ys, x, names: {names[0]: tf.sparse.from_dense(tf.add_n(ys))},
    "no output": lambda ys, x, names: {},
}


def _signature(rng, recipe, pieces):
    """Returns a concrete function, and the sampler of its inputs."""
    forms = [recipe.pick(rng, _INPUTS) for _ in "xw"]
    steps = [
        (piece, piece.write and rng.random() < 0.5, recipe.pick(rng, _FLOWS))
        for piece in rng.sample(pieces, rng.randint(1, len(pieces)))
    ]
    shape, names = recipe.pick(rng, _OUTPUTS), rng.sample(NAMES, 4)

    def body(Numbers, some_words):
        x, w = forms[0][1](Numbers), forms[1][1](some_words)
        ys = []
        for piece, writes, flow in steps:
            if writes:
                piece.write(x, w)
            ys.append(flow(piece, x, w))
        return shape(ys, x, names)

    given = zip(forms, (tf.float32, tf.string), rng.sample(INPUT_NAMES, 2), strict=True)
    function = _function(body, [form[0](dtype, name) for form, dtype, name in given])
    keywords = function.get_concrete_function()._arg_keywords

    def sample(rng):
        count = rng.choice([0, 1, 2, 3, 3, 5])
        flat = [*forms[0][2](numbers(rng, count)), *forms[1][2](words(rng, count))]
        return dict(zip(keywords, flat, strict=True))

    return function, sample


def _save_options(rng, recipe, functions):
    policy = tf.saved_model.experimental.VariablePolicy
    flags = {
        "namespace_whitelist": [],
        "save_debug_info": True,
        "function_aliases": {"alias": next(iter(functions.values()))},
        "experimental_debug_stripper": True,
        "experimental_io_device": "/job:localhost",
        "experimental_variable_policy": policy.SAVE_VARIABLE_DEVICES,
        "experimental_custom_gradients": False,
        "experimental_skip_saver": True,
        "experimental_sharding_callback": tf.train.experimental.MaxShardSizePolicy(64),
        "extra_tags": ["gpu"],
    }
    # experimental_image_format is left out: the public wheel cannot write it.
    chances = dict.fromkeys(flags, 0.1) | {"experimental_skip_saver": 0.2}
    chosen = {flag: flags[flag] for flag in flags if recipe.maybe(rng, flag, chances[flag])}
    return tf.saved_model.SaveOptions(**chosen)


def export(rng, folder, scratch):
    recipe = Recipe(["TensorFlow 2"])
    pieces = [_piece(rng, scratch, recipe) for _ in range(rng.randint(1, 3))]
    recipe.is_saved &= all(piece.is_saved for piece in pieces)
    root = tf.Module()
    root.tracked = [piece.tracked for piece in pieces]
    functions = {}
    for key in rng.sample(KEYS, rng.randint(1, 3)):
        functions[key], recipe.samplers[key] = _signature(rng, recipe, pieces)
    if recipe.maybe(rng, "functions as attributes", 0.5):
        root.functions = list(functions.values())
    tf.saved_model.save(root, str(folder), functions, _save_options(rng, recipe, functions))
    return recipe
