"""Generates TensorFlow 1 models, with each way that its exporters restore and initialise them."""

import shutil

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from differential.recipe import (
    KEYS,
    NAMES,
    Piece,
    Recipe,
    by_name,
    numbers,
    vocabulary,
    vocabulary_file,
    words,
)

v1 = tf.compat.v1


def _variable(rng, **options):
    name = v1.get_default_graph().unique_name(rng.choice(["v", "V", "scope/v", "x"]), False)
    first = v1.constant_initializer(rng.randint(-9, 9))
    v = v1.get_variable(f"{name}{rng.getrandbits(20)}", [6], initializer=first, **options)
    parts = list(v) if options.get("partitioner") else [v]
    read = lambda x, w: x + tf.reduce_sum(tf.convert_to_tensor(v) * np.arange(6, dtype=np.float32))
    write = lambda x, w: tf.group(*(v1.assign_add(each, tf.ones(each.shape)) for each in parts))
    return Piece(read, write)


def reference_variable(rng, _):
    return _variable(rng, use_resource=False)


def resource_variable(rng, _):
    return _variable(rng, use_resource=True)


def partitioned_variable(rng, _):
    return _variable(rng, use_resource=rng.random() < 0.5, partitioner=v1.fixed_size_partitioner(2))


def local_variable(rng, _):
    piece = _variable(rng, use_resource=rng.random() < 0.5, collections=["local_variables"])
    piece.is_saved = False
    return piece


def _reading(table):
    return Piece(lambda x, w: x + tf.cast(table.lookup(w), tf.float32))


def v1_table(rng, _):
    keys = vocabulary(rng)
    initialiser = tf.lookup.KeyValueTensorInitializer(keys, numbers(rng, len(keys)))
    return _reading(v1.lookup.StaticHashTable(initialiser, -1))


def v1_file_table(rng, scratch):
    path = vocabulary_file(rng, scratch)
    initialiser = tf.lookup.TextFileInitializer(path, tf.string, -2, tf.int64, -1)
    return _reading(v1.lookup.StaticVocabularyTable(initialiser, 2))


def v1_mutable_table(rng, _):
    table = tf.lookup.experimental.MutableHashTable(tf.string, tf.float32, -1)
    keys = vocabulary(rng)
    v1.add_to_collection("before_saving", table.insert(keys, numbers(rng, len(keys))))
    piece = _reading(table)
    piece.write = lambda x, w: table.insert(w[:1], x[:1])
    return piece


def v1_constant(rng, _):
    factor = numbers(rng, 1)
    return Piece(lambda x, w: x * factor)


_PIECES = by_name(
    local_variable,
    partitioned_variable,
    reference_variable,
    resource_variable,
    v1_constant,
    v1_file_table,
    v1_mutable_table,
    v1_table,
)
_FLOWS = {
    "plain": lambda piece, x, w: piece.read(x, w),
    "branch": lambda piece, x, w: v1.cond(tf.size(x) > 1, lambda: piece.read(x, w), lambda: -x),
    "loop": lambda piece, x, w: v1.while_loop(
        lambda i, _: i < 2, lambda i, total: (i + 1, total + piece.read(x, w)), (0, x)
    )[1],
}


def _input(rng, recipe, name, dtype):
    """Returns what the signature names, its n values, and Python's names and values for it."""
    if recipe.maybe(rng, "sparse input", 0.15):
        x = v1.sparse_placeholder(dtype, [None])
        names = [f"{name}_{part}" for part in ("indices", "values", "dense_shape")]
        parts = lambda v: [np.arange(len(v))[:, None], v, np.array([9])]
        return x, x.values, lambda v: zip(names, parts(v), strict=True)
    if recipe.maybe(rng, "ragged input", 0.15):
        x = v1.ragged.placeholder(dtype, 1, [])
        parts = lambda v: [v, np.array([0, len(v)])]
        return x, x.values, lambda v: ((f"{name}_component_{i}", p) for i, p in enumerate(parts(v)))
    x = v1.placeholder(dtype, [None])
    if recipe.maybe(rng, "an inner tensor as input", 0.15):
        x = tf.reverse(x, [0])
    return x, x, lambda v: [(name, v)]


def _signature(rng, recipe, pieces):
    """A signature either reads or writes, since TensorFlow 1 leaves the order of the two open."""
    names, outputs = rng.sample(NAMES, 2), rng.sample(NAMES, 4)
    (x_in, x, x_flat), (w_in, w, w_flat) = (
        _input(rng, recipe, name, dtype)
        for name, dtype in zip(names, (tf.float32, tf.string), strict=True)
    )
    info = v1.saved_model.build_tensor_info
    writers = [piece for piece in pieces if piece.write]
    if writers and rng.random() < 0.4:
        done = tf.group(*(piece.write(x, w) for piece in writers))
        if recipe.maybe(rng, "an op as output", 0.5):
            results = [info(tf.size(x)), type(info(x))(name=done.name, dtype=1)]
        else:
            with tf.control_dependencies([done]):
                results = [info(tf.identity(x))]
    else:
        results = [info(recipe.pick(rng, _FLOWS)(piece, x, w)) for piece in pieces]
        results += (
            [info(rng.choice([x_in, w_in]))] if recipe.maybe(rng, "input as output", 0.2) else []
        )
    signature = v1.saved_model.build_signature_def(
        dict(zip(names, map(info, (x_in, w_in)), strict=True)),
        dict(zip(outputs, results, strict=False)),
        "tensorflow/serving/predict",
    )

    def sample(rng):
        count = rng.choice([0, 1, 2, 3, 3, 5])
        return dict([*x_flat(numbers(rng, count)), *w_flat(words(rng, count))])

    return signature, sample


def _add_leftovers(rng, recipe, scratch):
    """Adds what a training graph leaves behind, and returns an asset that is to go missing."""
    if recipe.maybe(rng, "an unused table", 0.3):
        keys = v1.placeholder(tf.string, [None])
        v1.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, keys), "")
    if recipe.maybe(rng, "an unread asset", 0.3):
        (scratch / "unread").touch()
        v1.add_to_collection(v1.GraphKeys.ASSET_FILEPATHS, tf.constant(str(scratch / "unread")))


def _edit(folder, change):
    model = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    for meta in model.meta_graphs:
        change(meta)
    (folder / "saved_model.pb").write_bytes(model.SerializeToString())


def _as_legacy_init_op(meta):
    name = meta.signature_def["__saved_model_init_op"].outputs["__saved_model_init_op"].name
    del meta.signature_def["__saved_model_init_op"]
    meta.collection_def.pop("saved_model_main_op", None)
    meta.collection_def["legacy_init_op"].node_list.value.append(name)


def _write(rng, recipe, folder, scratch, signatures, tags):
    main_op = None
    if recipe.maybe(rng, "an init op", 0.6):
        main_op = tf.group(v1.local_variables_initializer(), v1.tables_initializer())
        _add_leftovers(rng, recipe, scratch)
    options = {
        "assets_collection": v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
        "main_op": main_op,
        "strip_default_attrs": rng.random() < 0.5,
    }
    if v1.global_variables() and recipe.maybe(rng, "a saver of its own", 0.3):
        version = 1 if recipe.maybe(rng, "the first checkpoint format", 0.3) else 2
        options["saver"] = v1.train.Saver(
            sharded=version == 2 and rng.random() < 0.5, write_version=version
        )
    builder = v1.saved_model.Builder(str(folder))
    with v1.Session() as session:
        session.run([v1.global_variables_initializer(), v1.get_collection("before_saving")])
        builder.add_meta_graph_and_variables(session, tags[0], signatures, **options)
    for other in tags[1:]:
        v1.get_default_graph().clear_collection("saved_model_main_op")
        builder.add_meta_graph(other, signatures, **options)
    builder.save(as_text=(as_text := recipe.maybe(rng, "text format", 0.1)))
    (folder / "assets" / "unread").unlink(missing_ok=True)
    if not as_text and main_op and recipe.maybe(rng, "a legacy init op", 0.3):
        _edit(folder, _as_legacy_init_op)
    has_table = v1.get_collection("before_saving")  # Python can make no saver for that
    if not as_text and not has_table and recipe.maybe(rng, "no saver", 0.3):
        _edit(folder, lambda meta: meta.ClearField("saver_def"))
        if not v1.global_variables():
            shutil.rmtree(folder / "variables")


def _pieces(rng, recipe, scratch, choices=_PIECES):
    pieces = [recipe.pick(rng, choices)(rng, scratch) for _ in range(rng.randint(1, 3))]
    recipe.is_saved &= all(piece.is_saved for piece in pieces)
    # TensorFlow 1's saver takes only one of several mutable tables that were given the same name.
    recipe.is_saved &= recipe.traits.count("v1_mutable_table") < 2
    return pieces


def export(rng, folder, scratch):
    recipe = Recipe(["TensorFlow 1"])
    tags = recipe.pick(
        rng,
        {
            "serve": [["serve"]],
            "serve and train": [["serve"], ["train"]],
            "no tags, and train": [[], ["train"]],
            "no tags, and serve": [[], ["serve"]],
        },
    )
    recipe.tags = tags[0]
    was_v2 = v1.control_flow_v2_enabled()
    with tf.Graph().as_default():
        if recipe.maybe(rng, "old control flow", 0.5):
            v1.disable_control_flow_v2()
        try:
            pieces, signatures = _pieces(rng, recipe, scratch), {}
            for key in rng.sample(KEYS, rng.randint(1, 3)):
                signatures[key], recipe.samplers[key] = _signature(rng, recipe, pieces)
        finally:
            if was_v2:
                v1.enable_control_flow_v2()
        _write(rng, recipe, folder, scratch, signatures, tags)
    return recipe


def export_module(rng, folder, scratch, recipe):
    """Exports the signatures "read" and "write", for a TensorFlow 2 model to build on."""
    with tf.Graph().as_default():
        # Python cannot export a reference variable again.
        choices = by_name(resource_variable, v1_constant, v1_file_table, v1_table)
        pieces = _pieces(rng, recipe, scratch, choices)
        x, w = v1.placeholder(tf.float32, [None]), v1.placeholder(tf.string, [None])
        outputs = {"read": tf.add_n([piece.read(x, w) for piece in pieces])}
        with tf.control_dependencies([piece.write(x, w) for piece in pieces if piece.write]):
            outputs["write"] = tf.identity(x)
        define = v1.saved_model.predict_signature_def
        signatures = {key: define({"x": x, "w": w}, {"y": y}) for key, y in outputs.items()}
        _write(rng, recipe, folder, scratch, signatures, [["serve"]])
