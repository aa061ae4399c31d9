"""Chains ops that move, cut and combine any axis, and tries each verdict by running the graph."""

import contextlib
import random

import numpy as np
import tensorflow as tf

from differential.recipe import Recipe
from gateway._graph.axes import verdict
from gateway._graph.graph import Graph
from gateway._graph.specs import Port, SignaturePlan, TensorSpec
from support import tuning

_GRAPHS = 4  # for each seed, of which each result is judged


def _axis(rng, x, extra=0):
    return rng.randrange(x.shape.rank + extra)


def _size(rng, x):
    return tf.shape(x)[_axis(rng, x)]


def _reshape(rng, x, y):
    sizes = [lambda: _size(rng, x), lambda: _size(rng, y), lambda: rng.choice([1, 2, 3])]
    wanted = [rng.choice(sizes)() for _ in range(rng.randint(0, 2))]
    wanted.insert(rng.choice([0, 0, len(wanted)]), -1)
    return tf.reshape(x, wanted)


def _cut(rng, x, y):
    ends = [None, None, 1, -1, _size(rng, y)]
    part = rng.choice([0, -1, slice(rng.choice(ends), rng.choice(ends), rng.choice([1, 1, 2, -1]))])
    return x[(*[slice(None)] * _axis(rng, x), part)]


def _places(rng, y):
    count = tf.range(_size(rng, y))
    return rng.choice([count, count, count * 2, count + 1, count[::-1], tf.zeros_like(count)])


def _through_a_mask(rng, x, _):
    return tf.scatter_nd(at := tf.where(x > 0), tf.gather_nd(x, at), tf.shape(x, tf.int64))


def _ragged(rng, x, _):
    kept = tf.ragged.boolean_mask(x, x > 0)
    kept = rng.choice([kept, kept[..., 1:], kept[..., :1], tf.concat([kept, kept], _axis(rng, x))])
    return rng.choice(
        [
            lambda: kept.to_tensor(),
            lambda: tf.reduce_sum(kept, _axis(rng, x)),
            lambda: kept.flat_values,
        ]
    )()


def _scan(rng, x, _):
    return rng.choice([tf.scan, tf.foldl])(lambda a, b: a / 2 + b, x)


_OPS = [
    *[_reshape, _cut] * 3,
    *(_through_a_mask, _ragged, _ragged, _scan),
    lambda rng, x, y: tf.reshape(x, tf.shape(y)),
    lambda rng, x, y: tf.transpose(x, rng.sample(range(x.shape.rank), x.shape.rank)),
    lambda rng, x, y: tf.transpose(x),
    lambda rng, x, y: tf.expand_dims(x, _axis(rng, x, 1)),
    lambda rng, x, y: tf.tile(x, [rng.choice([1, 1, 2, _size(rng, y)]) for _ in x.shape]),
    lambda rng, x, y: tf.concat([x, rng.choice([y, tf.sin(x)])], _axis(rng, x)),
    lambda rng, x, y: tf.stack([x, tf.cos(x)], _axis(rng, x, 1)),
    lambda rng, x, y: rng.choice(tf.split(x, rng.choice([2, 3]), _axis(rng, x))),
    lambda rng, x, y: rng.choice([tf.reduce_sum, tf.reduce_max])(
        x, _axis(rng, x), rng.random() < 0.5
    ),
    lambda rng, x, y: rng.choice([tf.cumsum, tf.nn.softmax])(x, axis=_axis(rng, x)),
    lambda rng, x, y: tf.reverse(x, [_axis(rng, x)]),
    lambda rng, x, y: tf.pad(x, [[rng.choice([0, 0, 1]), 0] for _ in x.shape]),
    lambda rng, x, y: x + tf.sin(y),
    lambda rng, x, y: x * y,
    lambda rng, x, y: tf.matmul(x, y, rng.random() < 0.5, rng.random() < 0.5),
    lambda rng, x, y: tf.tensordot(x, y, [[_axis(rng, x)], [_axis(rng, y)]]),
    lambda rng, x, y: tf.gather(x, _places(rng, y), axis=_axis(rng, x)),
    lambda rng, x, y: tf.repeat(x, rng.choice([2, _size(rng, y)]), _axis(rng, x)),
    lambda rng, x, y: tf.broadcast_to(x, tf.shape(y)),
    lambda rng, x, y: tf.math.unsorted_segment_sum(
        x, _places(rng, x) // rng.choice([1, 2]), _size(rng, y)
    ),
    lambda rng, x, y: x * tf.cast(_size(rng, y), tf.float32),
    lambda rng, x, y: tf.cond(_size(rng, y) > 2, lambda: -x, lambda: x),
    lambda rng, x, y: tf.map_fn(lambda row: row * tf.reduce_sum(rng.choice([row, y])), x),
]


def _chain(seed, x):
    rng, made = random.Random(seed), [x]
    for _ in range(20):
        first, second = rng.choice(made[-2:] + made[:1]), rng.choice(made)
        with contextlib.suppress(AttributeError, IndexError, TypeError, ValueError):
            result = rng.choice(_OPS)(rng, first, second)
            made += [result] * (isinstance(result, tf.Tensor) and 0 < (result.shape.rank or 0) < 5)
    rows = tf.shape(x)[0]  # few results have the rows first, so each is also made to
    return [
        tf.identity(each)
        for y in made[1:]
        for each in (y, tf.reshape(y, [rows, -1]), tf.transpose(tf.reshape(y, [-1, rows])))
    ]


def export(rng, _):
    """Grappler would drop a reshape that fails, if another follows it."""
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    return Recipe()


def _run(function, x):
    try:
        return function(tf.constant(x)).numpy()
    except tf.errors.OpError:
        return None


def _judged(graph, traced, spec, result):
    ports = [
        (Port(TensorSpec("", "dense", "float32", shape, (each.name,))),)
        for each, shape in ((traced.inputs[0], spec), (result, None))
    ]
    signature = SignaturePlan("", *ports, (), (), "auto", False, False, False, "")
    return verdict.of(graph, signature)


def compare(rng, _, recipe):
    """If a batch of rows that are shown independent succeeds, each must get the same alone."""
    for seed in (rng.getrandbits(32) for _ in range(_GRAPHS)):
        shape = [rng.choice([1, 2, 3, 6]) for _ in range(rng.randint(0, 2))]
        spec = (None, *(rng.choice([size, size, None]) for size in shape))
        traced = tf.compat.v1.wrap_function(
            lambda x, seed=seed: _chain(seed, x), [tf.TensorSpec(spec)]
        )
        graph = Graph(traced.graph.as_graph_def(add_shapes=rng.random() < 0.8))
        for result in traced.outputs:
            if _judged(graph, traced, spec, result) != verdict.INDEPENDENT:
                continue
            function = traced.prune(traced.inputs[0], result)
            for rows in 2, 3:
                x = np.random.default_rng(seed).standard_normal((rows, *shape), np.float32)
                together = _run(function, x)
                if together is not None and len(together) == rows:
                    alone = [_run(function, row[None]) for row in x]
                    where = f"graph {seed}, {result.name}, for {x.shape} as {spec}"
                    assert all(each is not None and len(each) == 1 for each in alone), where
                    assert tuning.is_close(np.concatenate(alone), together), where
                    recipe.traits.append(f"{result.op.inputs[0].op.type} borne out")
