"""The parts that make a TensorFlow 2 model. Each takes a generator and a scratch folder."""

import numpy as np
import tensorflow as tf

from differential.recipe import Piece, by_name, numbers, vocabulary, vocabulary_file

lookup = tf.lookup


def _floats(value):
    return tf.cast(value, tf.float32)


def _name(rng):
    return rng.choice([None, "v", "v", "V", "a/b", "Const", "saver_filename"])


def constant(rng, _):
    factor = tf.constant(numbers(rng, 1))
    return Piece(lambda x, w: x * factor, compiles=True)


def variable(rng, _):
    dtype = rng.choice([np.float32, np.float64, np.int32, np.int64, np.float16])
    v = tf.Variable(numbers(rng, rng.randint(1, 40), dtype), name=_name(rng))
    return Piece(
        lambda x, w: x + tf.reduce_sum(_floats(v)),
        lambda x, w: v.assign_add(tf.ones_like(v)),
        v,
        compiles=True,
    )


def growing_variable(rng, _):
    v = tf.Variable(vocabulary(rng), shape=[None], trainable=False, name=_name(rng))
    return Piece(
        lambda x, w: tf.reduce_sum(_floats(w[:, None] == v), 1),
        lambda x, w: v.assign(tf.concat([v, w], 0)),
        v,
    )


def embedding(rng, _):
    v = tf.Variable(numbers(rng, 10), name=_name(rng))
    ids = lambda x: tf.cast(tf.abs(x), tf.int32) % 10
    return Piece(
        lambda x, w: tf.gather(v, ids(x)),
        lambda x, w: v.scatter_add(tf.IndexedSlices(x, ids(x))),
        v,
    )


def mirrored_variable(rng, _):
    with tf.distribute.MirroredStrategy(["CPU:0"]).scope():
        v = tf.Variable(numbers(rng, 1))
    return Piece(lambda x, w: x + v, tracked=v)


def generator(rng, _):
    source = tf.random.Generator.from_seed(rng.randrange(99))
    return Piece(lambda x, w: x + _floats(source.uniform([], 0, 99, tf.int32)), tracked=source)


def seeded_op(rng, _):
    seeds = {"seed": rng.randrange(1, 99), "seed2": 1}
    draw = lambda: tf.raw_ops.RandomUniformInt(shape=[1], minval=0, maxval=99, **seeds)
    return Piece(lambda x, w: x + _floats(draw()), is_saved=False)


def _initialiser(rng, scratch):
    keys = vocabulary(rng)
    values = numbers(rng, len(keys), np.int64)
    kind = rng.choice(["tensors", "tensors", "file", "file", "dataset"])
    if kind == "tensors":
        return lookup.KeyValueTensorInitializer(keys, values)
    if kind == "dataset":
        dataset = tf.data.Dataset.from_tensor_slices((keys, values))
        initialiser = tf.data.experimental.DatasetInitializer(dataset)
        initialiser._track_trackable(dataset, "dataset")
        return initialiser
    return lookup.TextFileInitializer(vocabulary_file(rng, scratch), tf.string, -2, tf.int64, -1)


def _reading(table, tracked=None):
    return Piece(lambda x, w: x + _floats(table.lookup(w)), tracked=tracked or table)


def static_table(rng, scratch):
    return _reading(lookup.StaticHashTable(_initialiser(rng, scratch), -1, name=_name(rng)))


def anonymous_static_table(rng, scratch):
    initialiser = _initialiser(rng, scratch)
    return _reading(lookup.StaticHashTable(initialiser, -1, experimental_is_anonymous=True))


def vocabulary_table(rng, scratch):
    anonymous = rng.random() < 0.3
    initialiser = _initialiser(rng, scratch)
    return _reading(
        lookup.StaticVocabularyTable(initialiser, 3, experimental_is_anonymous=anonymous)
    )


def tables_of_one_file(rng, scratch):
    """TensorFlow names a table after its file, and not after how the file is split."""
    path = scratch / f"{rng.getrandbits(48)}.txt"
    path.write_text("a,b;c\nb;f,g\n")
    first, second = (
        lookup.StaticHashTable(
            lookup.TextFileInitializer(str(path), tf.string, 0, tf.int64, -1, delimiter=delimiter),
            -1,
        )
        for delimiter in ",;"
    )
    read = lambda x, w: _floats(first.lookup(w) + 10 * second.lookup(w))
    return Piece(read, tracked=[first, second])


def _writing(rng, table, row):
    """`row` is the shape of one value."""
    keys = vocabulary(rng)
    filled = lambda values: tf.reshape(tf.repeat(values, int(np.prod(row))), [-1, *row])
    table.insert(keys, filled(numbers(rng, len(keys))))

    def write(x, w):
        table.remove(w[-1:])
        table.insert(w[:1], filled(x[:1]))

    read = lambda x, w: tf.reduce_sum(table.lookup(w), list(range(1, 1 + len(row))))
    return Piece(read, write, table)


def _mutable(rng, anonymous):
    row = rng.choice([[], [], [2]])
    options = {"name": _name(rng) or "table", "experimental_is_anonymous": anonymous}
    default = np.full(row, -1, np.float32)
    if rng.random() < 0.6:
        table = lookup.experimental.MutableHashTable(tf.string, tf.float32, default, **options)
    else:
        table = lookup.experimental.DenseHashTable(
            tf.string, tf.float32, default, "empty", "deleted", 16, **options
        )
    return _writing(rng, table, row)


def mutable_table(rng, _):
    return _mutable(rng, False)


def anonymous_mutable_table(rng, _):
    return _mutable(rng, True)


def table_in_function(rng, _):
    keys = vocabulary(rng)
    values = numbers(rng, len(keys))
    name = f"table_{rng.getrandbits(48)}"

    @tf.function(autograph=False)
    def read(x, w):
        table = tf.raw_ops.HashTableV2(
            key_dtype=tf.string, value_dtype=tf.float32, shared_name=name
        )
        tf.raw_ops.LookupTableImportV2(table_handle=table, keys=keys, values=values)
        return tf.raw_ops.LookupTableFindV2(table_handle=table, keys=w, default_value=-1.0) + x

    return Piece(read)


def mutable_table_in_function(rng, _):
    """Python's loader names such a table after its node, so all signatures share it."""
    name = f"seen_{rng.getrandbits(48)}"

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    def count(w):
        table = tf.raw_ops.MutableHashTableV2(key_dtype=tf.string, value_dtype=tf.int32, name=name)
        tf.raw_ops.LookupTableInsertV2(table_handle=table, keys=w, values=tf.strings.length(w))
        return tf.raw_ops.LookupTableSizeV2(table_handle=table)

    return Piece(lambda x, w: x + _floats(count(w)), is_saved=False)


class _Derived(tf.saved_model.experimental.TrackableResource):
    """A table whose initialiser reads another table."""

    def __init__(self, source, keys):
        super().__init__()
        self._source, self._keys = lambda: source, keys
        self._initialize()

    def _create_resource(self):
        return tf.raw_ops.HashTableV2(
            key_dtype=tf.string, value_dtype=tf.int64, shared_name=f"derived_{id(self._keys)}"
        )

    def _initialize(self):
        keys = tf.constant(list(self._keys))
        values = self._source().lookup(keys) * 2
        return tf.raw_ops.LookupTableImportV2(
            table_handle=self.resource_handle, keys=keys, values=values
        )


def derived_table(rng, scratch):
    source = lookup.StaticHashTable(_initialiser(rng, scratch), -1)
    derived = _Derived(source, tuple(vocabulary(rng)))
    find = lambda w: tf.raw_ops.LookupTableFindV2(
        table_handle=derived.resource_handle, keys=w, default_value=np.int64(-7)
    )
    return Piece(lambda x, w: x + _floats(find(w)), tracked=[source, derived])


class _Pair(tf.__internal__.tracking.Trackable):
    """Saves a variable in a form of its own."""

    def __init__(self, v):
        self.v = lambda: v

    def _deserialization_dependencies(self, children):
        return {"v": self.v()}

    def _export_to_saved_model_graph(self, object_map, **_):
        object_map[self] = _Pair(object_map[self.v()])
        return []

    def _serialize_to_tensors(self):
        return {"negative": -self.v()[:1], "rest": self.v()[1:]}

    def _restore_from_tensors(self, restored):
        return self.v().assign(tf.concat([-restored["negative"], restored["rest"]], 0))


def custom_saveable(rng, _):
    v = tf.Variable(numbers(rng, 3))
    write = lambda x, w: v.assign_add([1.0, 2.0, 3.0])
    return Piece(lambda x, w: x + v[0] + 2 * v[2], write, [v, _Pair(v)])


def asset(rng, scratch):
    file = tf.saved_model.Asset(vocabulary_file(rng, scratch))
    return Piece(lambda x, w: x + _floats(tf.strings.length(tf.io.read_file(file))), tracked=file)


def _network(rng, keras):
    layers = keras.layers
    ones = lambda: keras.initializers.Constant(rng.randint(1, 3))
    stack = [layers.Dense(2, kernel_initializer=ones(), name=rng.choice([None, "same"]))]
    stack += [layers.BatchNormalization()] if rng.random() < 0.3 else []
    stack += [layers.Dropout(0.5)] if rng.random() < 0.3 else []
    net = keras.Sequential([keras.Input([1]), *stack, layers.Dense(1, kernel_initializer=ones())])
    kernel = net.weights[0]
    write = lambda x, w: kernel.assign_add([[1.0, 2.0]])
    return Piece(lambda x, w: net(x[:, None])[:, 0], write, net, compiles=True)


def _string_lookup(rng, scratch, keras):
    given = vocabulary(rng) if rng.random() < 0.5 else vocabulary_file(rng, scratch)
    layer = keras.layers.StringLookup(vocabulary=given)
    layer(tf.constant(["a"]))
    return Piece(lambda x, w: x + _floats(layer(w)), tracked=layer)


def keras3_network(rng, _):
    import keras

    return _network(rng, keras)


def keras3_lookup(rng, scratch):
    import keras

    return _string_lookup(rng, scratch, keras)


def keras2_network(rng, _):
    import tf_keras

    return _network(rng, tf_keras)


def keras2_lookup(rng, scratch):
    import tf_keras

    return _string_lookup(rng, scratch, tf_keras)


def keras2_optimiser(rng, _):
    """The optimiser's slots are variables that no attribute leads to."""
    import tf_keras

    v = tf.Variable(numbers(rng, 2))
    optimiser = tf_keras.optimizers.legacy.SGD(0.5, momentum=0.5)
    write = lambda x, w: optimiser.apply_gradients([(tf.ones([2]), v)])
    write(None, None)
    return Piece(lambda x, w: x + v[0], write, [v, optimiser])


PIECES = by_name(
    anonymous_mutable_table,
    anonymous_static_table,
    asset,
    constant,
    custom_saveable,
    derived_table,
    embedding,
    generator,
    growing_variable,
    keras2_lookup,
    keras2_network,
    keras2_optimiser,
    keras3_lookup,
    keras3_network,
    mirrored_variable,
    mutable_table,
    mutable_table_in_function,
    seeded_op,
    static_table,
    table_in_function,
    tables_of_one_file,
    variable,
    vocabulary_table,
)
