"""TensorFlow 1 exports that Python loads, and TensorFlow's C API alone does not."""

import shutil

import tensorflow.compat.v1 as tf1
from tensorflow.core.framework.variable_pb2 import VariableDef

from models.legacy import _edit, _save, _session, _signature


def _numbers():
    return tf1.placeholder(tf1.float32, [None])


def _serving(x, **outputs):
    return {"serving_default": _signature({"x": x}, outputs)}


def export_hub_module(path):
    """It triples, by a reference variable and a resource variable in two parts. It has no saver."""
    with _session() as session:
        x, one = _numbers(), tf1.ones_initializer()
        whole = tf1.get_variable("whole", [], initializer=one, use_resource=False)
        halves = tf1.fixed_size_partitioner(2)
        parts = tf1.get_variable("parts", [2], initializer=one, partitioner=halves)
        signatures = _serving(x, y=x * (whole + tf1.reduce_sum(parts)))
        grown = [tf1.assign_add(v, tf1.ones(v.shape)) for v in tf1.global_variables()]
        with tf1.control_dependencies(grown):
            signatures["grow"] = _signature({"x": x}, {"y": x + 0})
        session.run(tf1.global_variables_initializer())
        builder = tf1.saved_model.Builder(str(path))
        builder.add_meta_graph_and_variables(session, ["train"], _serving(x, y=-x))
        builder.add_meta_graph([], signatures)
        builder.save()
    _edit(path, lambda parsed: [meta.ClearField("saver_def") for meta in parsed.meta_graphs])


def export_no_tags_beside_serve(path):
    with _session() as session:
        x, builder = _numbers(), tf1.saved_model.Builder(str(path))
        builder.add_meta_graph_and_variables(session, ["serve"], _serving(x, y=2 * x))
        builder.add_meta_graph([], _serving(x, y=3 * x))
        builder.save()


def export_serve_and_train(path):
    """Only the graph for training has the variable `step`, which is 7."""
    with _session() as session:
        x, weight, step = _numbers(), tf1.Variable(1.0), tf1.Variable(7.0)
        session.run(tf1.global_variables_initializer())
        builder = tf1.saved_model.Builder(str(path))
        builder.add_meta_graph_and_variables(session, ["train"], _serving(x, y=x * weight + step))
        grow = _serving(x, y=x * weight.assign_add(1.0))
        builder.add_meta_graph(["serve"], grow, saver=tf1.train.Saver([weight], sharded=True))
        builder.save()


def export_echo(path):
    with _session() as session:
        x, sparse = tf1.placeholder(tf1.string, [None]), tf1.sparse_placeholder(tf1.float32, [None])
        _save(
            path, session, _serving(x, y=x) | {"sparse": _signature({"x": sparse}, {"y": sparse})}
        )


def export_local_variable(path):
    with _session() as session:
        x = _numbers()
        offset = tf1.Variable(10.0, collections=[tf1.GraphKeys.LOCAL_VARIABLES], name="offset")
        grow = _signature({"x": x}, {"y": x + offset.assign_add(1.0)})
        _save(path, session, _serving(x, y=x + offset) | {"grow": grow})


def export_seeded_table(path):
    with _session() as session:
        x = tf1.placeholder(tf1.string, [None])
        table = tf1.lookup.experimental.MutableHashTable(tf1.string, tf1.int32, -1, name="seeded")
        with tf1.control_dependencies([table.insert(x, tf1.strings.length(x))]):
            signatures = _serving(x, y=table.size())
        _save(path, session, signatures, main_op=table.insert(["a"], [9]))


def export_tables_of_one_name(path):
    """The saver takes only one of them, and which it is varies."""
    with _session() as session:
        x = tf1.placeholder(tf1.string, [None])
        make = tf1.lookup.experimental.MutableHashTable
        tables = [make(tf1.string, tf1.int32, -1, name="twin") for _ in range(2)]
        with tf1.control_dependencies([each.insert(x, tf1.strings.length(x)) for each in tables]):
            signatures = _serving(x, twin=tables[0].size(), twin_1=tables[1].size())
        _save(path, session, signatures)


def export_frozen_with_collections(path):
    """Its collection lists a variable that is now a constant, and a local one that cannot start."""
    with _session() as session:
        x, factor = _numbers(), tf1.constant(3.0)
        lost = tf1.io.read_file("absent.txt")
        tf1.Variable(lost, collections=[tf1.GraphKeys.LOCAL_VARIABLES])
        signatures = _serving(x, y=x * factor)
        signatures["serving_default"].outputs["y"].name = "mul"
        _save(path, session, signatures)

    def freeze(parsed):
        meta = parsed.meta_graphs[0]
        meta.ClearField("saver_def")
        meta.signature_def["serving_default"].outputs["y"].ClearField("dtype")
        meta.signature_def["serving_default"].inputs["x"].name = x.op.name
        listed = VariableDef(variable_name=factor.name).SerializeToString()
        meta.collection_def["variables"].bytes_list.value.append(listed)

    _edit(path, freeze)


def export_damaged_collection(path):
    def damage(parsed):
        parsed.meta_graphs[0].collection_def["local_variables"].bytes_list.value[0] = b"\xff"

    export_local_variable(path)
    _edit(path, damage)


def export_unused_tables(path):
    """The init op leaves out three tables' initialisers, none of which may run or matter."""
    with _session() as session:
        x, later = (tf1.placeholder(tf1.string, [None]) for _ in range(2))
        used = tf1.lookup.StaticHashTable(tf1.lookup.KeyValueTensorInitializer(["b"], [2]), -1)
        tf1.lookup.StaticHashTable(tf1.lookup.KeyValueTensorInitializer(later, later), "")
        absent = tf1.lookup.TextFileInitializer("absent.txt", tf1.string, -2, tf1.int64, -1)
        tf1.lookup.StaticHashTable(absent, -1)
        mutable = tf1.lookup.experimental.MutableHashTable(tf1.string, tf1.int32, -1)
        tf1.add_to_collection(tf1.GraphKeys.TABLE_INITIALIZERS, mutable.insert(["b"], [9]))
        signatures = _serving(x, y=used.lookup(x), z=mutable.lookup(x))
        _save(path, session, signatures, main_op=used.initializer)


def export_unread_asset(path):
    """Adding a second meta graph also lists the asset twice."""
    note = path.with_name("note.txt")
    note.touch()
    with _session() as session:
        x, assets = _numbers(), [tf1.constant(str(note))]
        builder, signatures = tf1.saved_model.Builder(str(path)), _serving(x, y=3 * x)
        builder.add_meta_graph_and_variables(session, ["train"], signatures, assets)
        builder.add_meta_graph(["serve"], signatures, assets)
        builder.save()
    shutil.rmtree(path / "assets")
    note.unlink()


def export_first_checkpoint_format(path):
    with _session() as session:
        x, factor = _numbers(), tf1.Variable(3.0)
        session.run(factor.initializer)
        _save(path, session, _serving(x, y=x * factor), saver=tf1.train.Saver(write_version=1))


def export_op_as_output(path):
    with _session() as session:
        x, total = _numbers(), tf1.Variable(0.0, name="total")
        session.run(total.initializer)
        signatures = _serving(x, y=x + total) | {"add": _signature({"x": x}, {"done": x})}
        added = tf1.group(total.assign_add(tf1.reduce_sum(x)))
        signatures["add"].outputs["done"].name = added.name
        _save(path, session, signatures)


def export_write_in_loop(path):
    """Only the edge that closes its loop leads from the output to the write."""
    tf1.disable_control_flow_v2()
    with _session() as session:
        total = tf1.Variable(0.0, use_resource=False)
        y = tf1.while_loop(lambda i: i < 2, lambda i: i + total.assign_add(1.0), [0.0])
        session.run(total.initializer)
        _save(
            path,
            session,
            _serving(_numbers(), y=y) | {"read": _signature({"x": y}, {"y": y + total})},
        )
    tf1.enable_control_flow_v2()


def export_odd_names(path):
    with _session() as session:
        x, sparse = _numbers(), tf1.sparse_placeholder(tf1.float32, [None])
        ragged = tf1.ragged.placeholder(tf1.float32, 1, [])
        y = x + tf1.reduce_sum(sparse.values) + tf1.reduce_sum(ragged.values)
        inputs = {"x:0": x, "x-0": sparse, "r": ragged}
        _save(path, session, {"serving_default": _signature(inputs, {"y": y})})
