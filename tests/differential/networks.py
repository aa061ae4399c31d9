"""Generates dense, attention and convolutional networks, and inputs of many sizes and scales."""

import numpy as np
import tensorflow as tf

from differential import layers
from differential.recipe import WORDS, Recipe
from support import tuning

io = tf.io
_IDS = 30


def _hashed(text):
    return tf.strings.to_hash_bucket_fast(tf.strings.split(text), _IDS)


def _history(examples):
    return io.parse_example(examples, {"ids": io.VarLenFeature(tf.int64)})["ids"]


# Each takes strings and an embedding table. Those of rank 3 pad to the longest row.
_FROM_TEXT = {
    "summed words": (2, lambda x, table: tf.reduce_sum(tf.gather(table, _hashed(x)), 1)),
    "first words": (
        2,
        lambda x, table: tf.reshape(
            tf.gather(table, _hashed(x).to_tensor(shape=[None, 3])), [-1, 12]
        ),
    ),
    "padded words": (3, lambda x, table: tf.gather(table, _hashed(x + " a").to_tensor())),
}
_FROM_EXAMPLES = {
    "dense feature": (
        2,
        lambda x, _: io.parse_example(x, {"x": io.FixedLenFeature([4], tf.float32)})["x"],
    ),
    "sparse lookup": (2, lambda x, table: tf.nn.safe_embedding_lookup_sparse(table, _history(x))),
    "padded feature": (
        3,
        lambda x, table: tf.gather(
            table, tf.pad(tf.sparse.to_dense(_history(x)), [[0, 0], [1, 0]])
        ),
    ),
}


class Network(Recipe):
    """Is one exported network, whose input is "x" and whose output is "y"."""

    def __init__(self, rng, folder, *, for_batches):
        super().__init__()
        self._kind = rng.choice(
            ["floats"] * 4 + ["text", "examples"] if for_batches else ["floats"] * 9 + ["examples"]
        )
        if self._kind == "floats":
            rank, first = rng.choice([2, 3, 3, 4, 4]), lambda x, _: x
        else:
            rank, first = self.pick(rng, _FROM_TEXT if self._kind == "text" else _FROM_EXAMPLES)
        self.pads = self._kind != "floats" and rank == 3
        side = None if self.maybe(rng, "open sizes", 0.6) else rng.randint(3, 7)
        self._shape = [None, *[side] * (rank - 2), rng.choice([3, 4, 8])]
        choices = [layers.BY_RANK[rank], layers.OWN[rank]] * 2 + [
            layers.ON_TENSORFLOW[rank]
        ] * for_batches
        steps = [
            layers.dense,
            *(self.pick(rng, rng.choice(choices)) for _ in range(rng.randint(2, 5))),
        ]
        self.mixes = rng.random() < (0.3 if for_batches else 0.05)
        if self.mixes:
            mix = self.pick(rng, layers.MIXING)
            steps.insert(rng.randint(0, len(steps)), lambda _, x: tf.ensure_shape(mix(x), x.shape))
        steps.append(self.pick(rng, layers.ENDS))
        net = layers.Net(rng.getrandbits(32))

        def body(x):
            net.begin()
            x = first(x, net.weights(_IDS, 4) * 5)
            for step in steps:
                x = step(net, x)
            return {"y": x}

        spec = (
            tf.TensorSpec(self._shape)
            if self._kind == "floats"
            else tf.TensorSpec([None], tf.string)
        )
        root = tf.Module()
        root.call = tf.function(body, [spec], autograph=False)
        root.call.get_concrete_function()
        root.weights = net.variables
        tf.saved_model.save(root, str(folder), root.call)
        self._loaded = tf.saved_model.load(str(folder))

    def sample(self, rng, rows, side, scale=1.0):
        """`side` is the size of the open axes, or the most words and ids in a row."""
        draw = np.random.default_rng(rng.getrandbits(32))
        if self._kind == "floats":
            shape = [rows, *(size or side + axis % 2 for axis, size in enumerate(self._shape[1:]))]
            return draw.standard_normal(shape, np.float32) * np.float32(scale)

        def row():
            if self._kind == "text":
                return " ".join(rng.choices(WORDS, k=rng.randint(0, side))).encode()
            features = {
                "x": {"float_list": {"value": draw.standard_normal(4) * scale}},
                "ids": {"int64_list": {"value": draw.integers(_IDS, size=rng.randint(0, side))}},
            }
            return tf.train.Example(features={"feature": features}).SerializeToString()

        return np.array([row() for _ in range(rows)], object)

    def in_python(self, x):
        """Returns the output, or the code of the error."""
        try:
            return self._loaded.signatures["serving_default"](x=tf.constant(x))["y"].numpy()
        except tf.errors.OpError as error:
            return error.error_code

    def _nudged(self, x, draw):
        if x.dtype != object:
            by = draw.standard_normal(x.shape)
            return (x + by * np.where(x == 0, 1e-7, 1e-6 * x)).astype(x.dtype)
        return x

    def noise(self, x, want):
        """Says how far Python's own answer moves when the last bits of the input do."""
        draw = np.random.default_rng(0)
        others = [self.in_python(self._nudged(x, draw)) for _ in range(8)]
        if want.dtype.kind != "f":
            return 0 if all(np.array_equal(each, want) for each in others) else np.inf
        with np.errstate(invalid="ignore"):
            return 10 * np.nan_to_num(np.abs(np.subtract(others, want)), nan=0).max(initial=0)

    def require_same(self, x, got, where):
        """`got` is the gateway's result or its error, or the error's code."""
        want = self.in_python(x)
        if not isinstance(got, dict) or isinstance(want, int):
            code = "an answer" if isinstance(got, dict) else getattr(got, "code", got)
            assert code == (want if isinstance(want, int) else 0), f"{where}: {got}"
        elif not tuning.is_close(got["y"], want):
            noise = self.noise(x, want)
            is_near = got["y"].shape == want.shape and (
                noise == np.inf or tuning.is_close(got["y"], want, noise)
            )
            shown = (f"{each.shape} {each.ravel()[:8]}" for each in (got["y"], want))
            assert is_near, f"{where}, for {x.shape}: {', not '.join(shown)}"
