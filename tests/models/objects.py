"""TensorFlow 2 exports that only their object graph describes rightly."""

import keras
import tensorflow as tf

from gateway._load.warmup import FILE, messages
from gateway._tf import records
from models import function, save
from models.legacy import _edit

Spec = tf.TensorSpec
_WORDS, _NUMBERS = Spec([None], tf.string), Spec([None], tf.int64)
_NO_SAVER = tf.saved_model.SaveOptions(experimental_skip_saver=True)


def _tables(anonymous):
    """Each of the tables knows "a", and `put` writes to those that are mutable."""
    options = {"experimental_is_anonymous": anonymous}
    lookup, five = tf.lookup.experimental, tf.constant([5], tf.int64)
    mutable = {
        "mutable": lookup.MutableHashTable(tf.string, tf.int64, -1, **options),
        "dense": lookup.DenseHashTable(tf.string, tf.int64, -1, "", "gone", **options),
    }
    for table in mutable.values():
        table.insert(["a"], five)
    keys = tf.lookup.KeyValueTensorInitializer(["a"], five)
    tables = {**mutable, "static": tf.lookup.StaticHashTable(keys, -1, **options)}

    def put(x, value):
        for table in mutable.values():
            table.insert(x, value)
        return {}

    find = function(lambda x: {name: table.lookup(x) for name, table in tables.items()}, _WORDS)
    return {"serving_default": find, "put": function(put, _WORDS, _NUMBERS)}, tables


def export_anonymous_tables(path):
    signatures, tables = _tables(anonymous=True)
    save(path, signatures, tables=tables)


def export_anonymous_tables_exported_again(path):
    export_anonymous_tables(path)
    loaded = tf.saved_model.load(str(path))
    save(path, dict(loaded.functions), loaded=loaded)


def export_no_saver(path):
    """Nothing reads `spare`, but Python would refuse a checkpoint that lacks it."""
    signatures, tables = _tables(anonymous=False)
    root = tf.Module()
    root.tables, root.count, root.spare = tables, tf.Variable(10), tf.Variable([1.0])
    root.unread = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
    signatures["count"] = function(lambda: {"count": root.count.assign_add(1) + 0})
    tf.saved_model.save(root, str(path), signatures, _NO_SAVER)


def export_tables_of_one_file(path, delimiters=",;"):
    file = path.with_name("pairs.txt")
    file.write_text("a,b;c\n")

    def table(delimiter):
        lines = tf.lookup.TextFileInitializer(
            str(file), tf.string, 0, tf.int64, -1, delimiter=delimiter
        )
        return tf.lookup.StaticHashTable(lines, -1)

    tables = dict(zip(("first", "second"), map(table, delimiters), strict=True))
    save(path, function(lambda x: {k: t.lookup(x) for k, t in tables.items()}, _WORDS), t=tables)
    file.unlink()


def export_equal_tables(path):
    export_tables_of_one_file(path, ",,")


def export_table_in_function(path):
    def add(x):
        table = tf.raw_ops.MutableHashTableV2(key_dtype=tf.string, value_dtype=tf.int32)
        tf.raw_ops.LookupTableInsertV2(table_handle=table, keys=x, values=tf.strings.length(x))
        return {"size": tf.raw_ops.LookupTableSizeV2(table_handle=table)}

    shared = function(add, _WORDS)
    save(path, {key: function(lambda x: shared(x), _WORDS) for key in ("one", "other")})


class _Doubled(tf.saved_model.experimental.TrackableResource):
    """Is a table that is filled from another, which takes long enough to lose any race."""

    def __init__(self, source):
        super().__init__()
        self.source = lambda: source
        self._initialize()

    def _create_resource(self):
        return tf.raw_ops.HashTableV2(key_dtype=tf.int64, value_dtype=tf.int64, shared_name="twice")

    def _initialize(self):
        keys = tf.constant([7], tf.int64)
        values = 2 * self.source().lookup(keys)
        return tf.raw_ops.LookupTableImportV2(
            table_handle=self.resource_handle, keys=keys, values=values
        )


class _Counting(tf.lookup.KeyValueTensorInitializer):
    def initialize(self, table):
        keys = tf.range(1 << 19, dtype=tf.int64)
        return tf.raw_ops.LookupTableImportV2(
            table_handle=table.resource_handle, keys=keys, values=keys
        )


def export_dependent_table(path):
    none = tf.constant([], tf.int64)
    source = tf.lookup.StaticHashTable(_Counting(none, none), -1)
    doubled = _Doubled(source)

    def find(x):
        handle, absent = doubled.resource_handle, tf.constant(-1, tf.int64)
        return {
            "y": tf.raw_ops.LookupTableFindV2(table_handle=handle, keys=x, default_value=absent)
        }

    save(path, function(find, _NUMBERS), tables=[source, doubled])


class _Cursor(tf.saved_model.experimental.TrackableResource):
    def _create_resource(self):
        return tf.raw_ops.AnonymousIteratorV3(output_types=[tf.int64], output_shapes=[[]])

    def _initialize(self):
        numbers = tf.data.Dataset.range(9)._variant_tensor
        return tf.raw_ops.MakeIterator(dataset=numbers, iterator=self.resource_handle)


def export_anonymous_iterator(path):
    cursor = _Cursor()
    cursor._initialize()
    types = {"output_types": [tf.int64], "output_shapes": [[]]}
    take = function(lambda: tf.raw_ops.IteratorGetNext(iterator=cursor.resource_handle, **types))
    save(path, take, cursor=cursor)


def export_no_outputs(path):
    value = tf.Variable(1.0)

    def put(x):
        value.assign(x)
        return {}

    signatures = {"put": function(put, Spec([])), "get": function(lambda: {"y": value + 0})}
    save(path, signatures | {"idle": function(lambda: dict.fromkeys([]))}, value=value)


def export_unused_write(path):
    """Such a function does not declare its write, so Python drops it unless its result is used."""
    total = tf.Variable(0.0)
    add = tf.compat.v1.wrap_function(lambda x: total.assign_add(x) + 0, [Spec([])])
    add = add.prune(add.inputs[0], add.outputs[0])
    signatures = {
        "used": function(lambda x: {"y": add(x)}, Spec([])),
        "unused": function(lambda x: (add(x), {"y": total + 0})[1], Spec([])),
    }
    save(path, signatures, total=total)


def export_odd_names(path):
    specs = (Spec([], name=name) for name in ("a-b", "1st", "B"))
    save(path, function(lambda a, b, c: {"y": 100 * a + 10 * b + c}, *specs))


def export_unread_asset(path):
    note = path.with_name("note.txt")
    note.touch()
    save(path, function(lambda x: {"y": 3 * x}, Spec([])), note=tf.saved_model.Asset(str(note)))
    (path / "assets" / note.name).unlink()
    note.unlink()


def export_keras3_training(path):
    """`train` adds 1 to the weight, which begins at 1. Its warm-up trains once, and serves once."""
    dense = keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")
    network, rows = keras.Sequential([keras.Input([1]), dense]), Spec([None, 1])

    def train(x):
        dense.kernel.assign_add([[1.0]])
        return {"y": network(x)}

    serve = function(lambda x: {"y": network(x)}, rows)
    signatures = {"train": function(train, rows), "serving_default": serve}
    save(path / "cold", signatures, network=network)
    save(path / "warm", signatures, network=network)
    save(path / "two_graphs", signatures, network=network)
    _edit(
        path / "two_graphs", lambda file: file.meta_graphs.add().meta_info_def.tags.append("none")
    )
    inputs = {"x": tf.make_tensor_proto([[1.0]])}
    records.write(
        path / "warm" / FILE, [messages.predict_record(key, inputs) for key in signatures]
    )
