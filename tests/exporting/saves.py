"""gateway.export.save. A check of a known failure shows plain TensorFlow's behaviour first."""

import gc
import itertools
import os
import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_text
import tf_keras

import gateway
from exporting.harness import answers, inspected, plain, refused, run_example
from gateway.export import save
from support import pages

WORDS = [tf.TensorSpec([None], tf.string)]
NUMBERS = [tf.TensorSpec([None])]
ASKED = {"words": ["b", "z", "a"]}
FOUND = {"output_0": [1, -1, 0]}
AGAIN = "initialises a table again on every call"


def letters(**options):
    entries = tf.lookup.KeyValueTensorInitializer(["a", "b"], tf.range(2, dtype=tf.int64))
    return tf.lookup.StaticHashTable(entries, -1, **options)


def vocabulary(folder):
    file = folder / "vocabulary.txt"
    file.write_text("a\nb\n")
    return file


def from_file(file):
    line, number = tf.lookup.TextFileIndex.WHOLE_LINE, tf.lookup.TextFileIndex.LINE_NUMBER
    return tf.lookup.TextFileInitializer(file, tf.string, line, tf.int64, number)


def save_plainly(function, path, root=None):
    root = root or tf.Module()
    root.serve = tf.function(function, input_signature=WORDS)
    tf.saved_model.save(root, str(path))


def files(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def check_a_captured_table_and_variable(folder):
    table, offset = letters(), tf.Variable(10, dtype=tf.int64)

    def find(words):
        return table.lookup(words) + offset

    with pytest.raises(AssertionError, match="'untracked' resource"):
        save_plainly(find, folder / "plain")
    save(find, folder / "ours", WORDS, examples=ASKED)
    answers(folder / "ours", ASKED, {"output_0": [11, 9, 10]}, "serving_default")
    loaded = tf.saved_model.load(str(folder / "ours"))
    in_python = loaded.signatures["serving_default"](words=tf.constant(ASKED["words"]))
    assert plain(in_python["output_0"]) == [11, 9, 10]


def check_the_documented_export(folder):
    code, printed = run_example(folder, "gateway.export.save")
    assert printed == pages.promised(code)
    answers(folder / "colours", {"words": ["red", "?"]}, {"ids": [1, -1]})


def check_captured_assets(folder):
    file = vocabulary(folder)
    asset = tf.saved_model.Asset(file)

    def read(words):
        inner = tf.saved_model.Asset(str(file))
        return words + tf.io.read_file(asset) + tf.io.read_file(inner.asset_path)

    save_plainly(read, folder / "plain")
    save(read, folder / "ours", WORDS)
    file.unlink()
    with gateway.load(folder / "plain") as model, refused("vocabulary.txt"):
        model(words=[">"])
    answers(folder / "ours", {"words": [">"]}, {"output_0": [">a\nb\na\nb\n"]})


def check_a_table_made_inside_from_constants(folder):
    @tf.function
    def inner(words):
        return letters().lookup(words)

    def find(words):
        return inner(words)

    assert plain(inner(tf.constant(ASKED["words"]))) == FOUND["output_0"]
    inner.get_concrete_function(*WORDS)  # a cached trace must not be reused
    with pytest.raises(AssertionError, match="'untracked' resource"):
        save_plainly(find, folder / "plain")
    save(find, folder / "ours", WORDS, examples=ASKED)
    answers(folder / "ours", ASKED, FOUND)
    assert AGAIN not in inspected(folder / "ours")


def check_a_table_made_inside_from_a_file(folder):
    file, root = vocabulary(folder), tf.Module()

    def find(words):
        root.table = tf.lookup.StaticHashTable(from_file(str(file)), -1)
        return root.table.lookup(words)

    save_plainly(find, folder / "plain", root)
    warning = inspected(folder / "plain").partition("\nWarning: ")[2]
    assert warning.startswith(f'signature "serving_default" {AGAIN} (text_file_init/')
    assert "gateway.export.save" in warning

    save(find, folder / "ours", WORDS, examples=ASKED)
    file.unlink()
    assert AGAIN not in inspected(folder / "ours")
    answers(folder / "ours", ASKED, FOUND)
    shutil.copytree(folder / "ours", folder / "ours-copy")
    with gateway.load(folder / "ours-copy") as model:
        shutil.rmtree(folder / "ours-copy/assets")  # so the load has read it, and no call does
        assert plain(model(**ASKED)["output_0"]) == FOUND["output_0"]


def check_a_table_made_on_first_use(folder):
    class Lazy(tf.Module):
        table = None

        @tf.function(input_signature=WORDS)
        def __call__(self, words):
            if self.table is None:
                self.table = letters()
            return self.table.lookup(words)

    module = Lazy()
    module(["a"])  # this trace fills the table, and must not be the one that is saved
    save(module, folder / "ours", examples=ASKED)
    answers(folder / "ours", ASKED, FOUND)


def check_tables_made_in_branches_loops_and_layers(folder):
    file = str(vocabulary(folder))
    many = tf.strings.as_string(tf.range(1000))

    def find(words):
        keys = tf.strings.split("a b")
        if tf.size(words) > 0:
            entries = tf.lookup.KeyValueTensorInitializer(keys, tf.range(tf.size(keys)))
            branch = tf.lookup.StaticHashTable(entries, tf.constant(-1)).lookup(words)
        else:
            branch = tf.zeros([0], tf.int32)
        large = tf.lookup.KeyValueTensorInitializer(many + "!", many)
        return {
            "branch": branch,
            "loop": tf.map_fn(lambda w: letters().lookup(w), words, fn_output_signature=tf.int64),
            "buckets": tf.lookup.StaticVocabularyTable(from_file(tf.constant(file)), 1)[words],
            "large": tf.lookup.StaticHashTable(large, "").lookup(tf.constant(["7!"])),
            "layer": keras.layers.StringLookup(vocabulary=["a", "b"])(words),
        }

    save(find, folder / "ours", WORDS, examples=ASKED)
    os.remove(file)
    want = {"buckets": [1, 2, 0], "large": ["7"], "layer": [2, 0, 1]}
    answers(folder / "ours", ASKED, want | {"branch": [1, -1, 0], "loop": [1, -1, 0]})


def check_an_anonymous_table(folder):
    root = tf.Module()
    root.table = letters(experimental_is_anonymous=True)

    def find(words):
        return root.table.lookup(words)

    save(find, folder / "ours", WORDS, examples=ASKED)
    assert b"AnonymousHashTable" not in (folder / "ours/saved_model.pb").read_bytes()
    answers(folder / "ours", ASKED, FOUND)


def check_state_is_exported_as_it_was(folder):
    table = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
    table.insert(["a", "b"], tf.range(2, dtype=tf.int64))
    calls = tf.Variable([5])

    def find(words):
        found = table.lookup(words)
        table.insert(words, tf.zeros_like(found))
        return {"found": found, "calls": calls.assign_add([1])}

    save(find, folder, WORDS, examples=[ASKED, ASKED])
    answers(folder, ASKED, {"found": [1, -1, 0], "calls": [6]})
    assert (plain(calls), plain(table.size())) == ([5], 2), "the examples changed the original"


def check_a_tokenizer_with_custom_ops(folder):
    def tokenize(words):
        table = tf.lookup.StaticVocabularyTable(from_file(str(folder / "vocabulary.txt")), 1)
        return tensorflow_text.BertTokenizer(table).tokenize(words)

    vocabulary(folder)
    save(tokenize, folder / "ours", WORDS, examples={"words": ["b a", ""]})
    answers(folder / "ours", {"words": ["b a", ""]}, {"output_0": [[[1], [0]], []]})


def check_a_module_with_several_functions(folder):
    class Codec(tf.Module):
        def __init__(self):
            self.table = letters()

        @tf.function(input_signature=WORDS)
        def encode(self, x):
            return self.table.lookup(x)

        @tf.function(input_signature=NUMBERS)
        def halve(self, x):
            return x / 2

    module = Codec()
    tf.saved_model.save(module, str(folder / "plain"))
    assert not tf.saved_model.load(str(folder / "plain")).signatures
    save(module, folder / "ours", examples=[{"x": ["a"]}, {"x": [1.0]}])
    answers(folder / "ours", {"x": ["b"]}, {"output_0": [1]}, "encode")
    answers(folder / "ours", {"x": [3.0]}, {"output_0": [1.5]}, "halve")
    with refused("Give one of its functions: encode, halve."):
        save(module, folder / "other", WORDS)

    save({"text": module.encode, "negate": tf.negative}, folder / "dict", {"negate": NUMBERS})
    answers(folder / "dict", {"x": ["b"]}, {"output_0": [1]}, "text")
    answers(folder / "dict", {"x": [3.0]}, {"output_0": [-3.0]}, "negate")


def check_a_keras_model(folder):
    keras.utils.set_random_seed(1)
    word, size = keras.Input((1,), dtype="string", name="word"), keras.Input((2,), name="size")
    hot = keras.layers.StringLookup(vocabulary=["a", "b"], output_mode="one_hot")(word)
    joined = keras.layers.Concatenate()([keras.ops.cast(hot, "float32"), size])
    score = keras.layers.Dense(1)(keras.layers.Dropout(0.5)(joined))
    inputs = {"word": [["b"], ["z"]], "size": [[1.0, 2.0], [3.0, 4.0]]}
    tensors = [tf.constant(value) for value in inputs.values()]
    want = keras.Model([word, size], score)(tensors)

    save(keras.Model([word, size], score), folder / "list", examples=inputs)
    answers(folder / "list", inputs, {"output_0": want})
    save(keras.Model({"word": word, "size": size}, {"score": score}), folder / "dict")
    answers(folder / "dict", inputs, {"score": want})
    specs = [tf.TensorSpec([None, 1], tf.string, "w"), tf.TensorSpec([None, 2], name="s")]
    save(keras.Model([word, size], score), folder / "given", specs)
    answers(folder / "given", {"w": inputs["word"], "s": inputs["size"]}, {"output_0": want})


def check_sequential_and_subclassed_models_of_both_keras_versions(folder):
    x = [[1.0, 2.0]]
    for library in (keras, tf_keras):
        path = folder / library.__name__

        class Custom(library.Model):
            def __init__(self, library=library):
                super().__init__()
                self.dense = library.layers.Dense(2)

            def call(self, inputs):
                return self.dense(inputs)

        layers = [library.layers.Dense(3), library.layers.BatchNormalization()]
        model = library.Sequential([library.Input((2,), name="x"), *layers])
        save(model, path / "sequential", examples={"x": x})
        answers(path / "sequential", {"x": x}, {"output_0": model(tf.constant(x))})

        custom = Custom()
        with refused("does not state its inputs"):
            save(custom, path / "custom")
        save(custom, path / "custom", tf.TensorSpec([None, 2]), examples={"inputs": x})
        answers(path / "custom", {"inputs": x}, {"output_0": custom(tf.constant(x))})


def check_a_loaded_model_and_a_concrete_function(folder):
    file = vocabulary(folder)
    table, offset = tf.lookup.StaticHashTable(from_file(file), -1), tf.Variable(0, dtype=tf.int64)
    save(lambda words: table.lookup(words) + offset, folder / "first", WORDS)
    loaded = tf.saved_model.load(str(folder / "first"))
    save(loaded, folder / "second", examples=ASKED)
    shutil.rmtree(folder / "first")
    file.unlink()
    answers(folder / "second", ASKED, FOUND)

    @tf.function
    def find(words):
        with tf.init_scope():
            forgotten = letters()
        return forgotten.lookup(words)

    concrete = find.get_concrete_function(*WORDS)
    gc.collect()
    save(concrete, folder / "concrete", examples=ASKED)
    answers(folder / "concrete", ASKED, FOUND)


def check_nested_ragged_and_sparse_inputs_keep_their_names(folder):
    specs = {
        "Age (years)": tf.TensorSpec([None]),
        "x": tf.RaggedTensorSpec([None, None], tf.int64),
        "x_1": tf.SparseTensorSpec([None, 3], tf.string),
    }

    def body(features, pair):
        nested = {"sum": pair[0] + pair[1], "unused": None}
        return {"age": features["Age (years)"], "x": features["x"] * 2, "more": nested} | {
            "bag": features["x_1"]
        }

    root = tf.Module()
    root.f = tf.function(lambda x: x, [tf.TensorSpec([None], name="Age (years)")])
    with pytest.raises(ValueError, match="Age"):
        tf.saved_model.save(root, str(folder / "plain"), root.f)
    inputs = {
        "Age (years)": [30.0],
        "x": [[1, 2], []],
        "x_1": gateway.Sparse([[0, 1]], ["a"], [1, 3]),
        "pair_0": [1.0],
        "pair_1": [2.0],
    }
    save(body, folder / "ours", [specs, NUMBERS * 2], examples=inputs)
    want = {"age": [30.0], "x": [[2, 4], []], "more_sum": [3.0], "bag": [["", "a", ""]]}
    answers(folder / "ours", inputs, want)

    ragged = tf.RaggedTensorSpec([None, None], tf.float32)
    both = {"b": gateway.Ragged([1.0], [[0, 0, 1]]), "a": tf.ragged.constant([[], [4.0]])}
    save(lambda b, a: (a - b, a), folder / "plain-names", [ragged, ragged], examples=both)
    inputs = {"b": [[], [1.0]], "a": [[], [4.0]]}
    answers(folder / "plain-names", inputs, {"output_0": [[], [3.0]], "output_1": inputs["a"]})


def check_examples_of_every_number_type(folder):
    def body(x):
        types = (tf.float16, tf.bfloat16, tf.float64, tf.complex64, tf.bool, tf.uint8)
        return [*(tf.cast(x, each) for each in types), x / 0, x[0], tf.strings.as_string(x[0])]

    save(body, folder, NUMBERS, examples=({"x": np.array([0, 1.5])} for _ in range(2)))
    with gateway.load(folder) as model:
        assert plain(model(x=[2])["output_8"]) == plain(tf.strings.as_string(2.0))


def check_a_failed_export_leaves_the_previous_model(folder):
    path = folder / "model"
    save(lambda x: x + 1, path, NUMBERS)
    before = files(folder)
    counter = itertools.count()
    anonymous = tf.lookup.experimental.MutableHashTable(
        tf.string, tf.int64, 0, experimental_is_anonymous=True
    )

    def from_arguments(x):
        return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(x, x), "")[x]

    def from_no_file(x):
        return tf.lookup.StaticHashTable(from_file(str(folder / "absent.txt")), -1)[x]

    def in_python(x):
        return tf.py_function(abs, [x], tf.float32)

    def changing(x):
        return x + float(next(counter))

    def by_mode(eager, traced):
        return lambda x: eager(x) if tf.executing_eagerly() else traced(x)

    traced = tf.function(lambda x: letters()[x]).get_concrete_function(*WORDS)
    ran = tf.function(lambda x: letters()[x]).get_concrete_function(*WORDS)
    ran(tf.constant(["a"]))
    one = {"x": [1.0]}
    for arguments, examples, message in [
        ((changing, NUMBERS), one, 'output "output_0" has 1.0 at [0], where the original gives 2'),
        ((by_mode(abs, lambda x: x * 1.001), NUMBERS), one, "where the original gives 1.0"),
        ((by_mode(abs, lambda x: x[0]), NUMBERS), one, "is float32[], where the original gives"),
        ((by_mode(abs, lambda x: {"y": x}), NUMBERS), one, "the outputs are ['y'], where"),
        ((by_mode(abs, lambda x: x[5]), NUMBERS), one, "the export fails on it"),
        ((lambda x: x[5], NUMBERS), one, "the original fails on it"),
        ((changing, NUMBERS), {"y": [1.0]}, "takes the inputs ['x'], not ['y']"),
        ((changing, NUMBERS), {"x": ["a"]}, 'cannot take this "x"'),
        ((changing, NUMBERS), {"x": 1.0}, "its shape is (), and must be (None,)"),
        ((changing, NUMBERS), [[1.0]], "An example is a dict of inputs by name"),
        ((from_arguments, WORDS), (), "A table is built from the function's arguments"),
        ((from_no_file, WORDS), (), "absent.txt"),
        ((in_python, NUMBERS), (), 'Model "model" cannot run its signature'),
        (
            (
                {"serving_default": tf.abs, "b": in_python},
                dict.fromkeys(["serving_default", "b"], NUMBERS),
            ),
            (),
            "tf.py_function",
        ),
        ((lambda x: anonymous.lookup(x), WORDS), (), "without experimental_is_anonymous"),
        ((traced,), (), "not a concrete function"),
        ((ran,), (), "would initialise a table again on every call"),
        ((changing, WORDS), (), "cannot be traced with the inputs (x: "),
        ((changing, NUMBERS * 2), (), "cannot be traced"),
        ((changing,), (), "does not state its inputs"),
        ((changing, [[1.0]]), (), "input_signature holds a value of type float"),
        ((tf.Module(),), (), "A Module cannot be called"),
        (("model.keras",), (), "A str cannot be called"),
        (({},), (), "at least one function"),
        (({"a b": changing},), (), "cannot name a signature 'a b'"),
    ]:
        with refused(message):
            save(arguments[0], path, *arguments[1:], examples=examples)
        assert files(folder) == before, message
    with tf.Graph().as_default(), refused("needs eager execution"):
        save(changing, path, NUMBERS)
    answers(path, one, {"output_0": [2.0]})
    assert gateway.stats().models == 0


def check_examples_become_warm_up_requests(folder):
    from tensorflow_serving.apis import prediction_log_pb2

    seen = tf.Variable(0, dtype=tf.int64)

    def count(rows, words, marks):
        more = tf.reduce_sum(rows) + tf.size(words, tf.int64) + tf.sparse.reduce_sum(marks)
        return seen.assign_add(more)

    path = folder / "model"
    specs = [tf.RaggedTensorSpec([None, None], tf.int64), *WORDS, tf.SparseTensorSpec([9], "int64")]
    example = {"rows": [[1, 2], [3]], "words": ["a\0"], "marks": gateway.Sparse([[4]], [10], [9])}
    save(count, path, specs, examples=[example, example], warm_up=True)
    for warm_up, calls in [("all", 3), (False, 1)]:
        with gateway.load(path, warm_up=warm_up) as model:
            assert model(**example)["output_0"] == calls * (6 + 1 + 10)

    first, _ = tf.data.TFRecordDataset(str(path / "assets.extra/tf_serving_warmup_requests"))
    request = prediction_log_pb2.PredictionLog.FromString(first.numpy()).predict_log.request
    inputs = {name: tf.constant(tf.make_ndarray(each)) for name, each in request.inputs.items()}
    assert inputs["words"] == [b"a\0"]
    loaded = tf.saved_model.load(str(path))
    assert loaded.signatures[request.model_spec.signature_name](**inputs)["output_0"] == 17

    before = files(path)
    with refused("failed its warm-up", "delete it"):
        save(lambda x: -x, path, NUMBERS)
    with refused("warm_up=True", "there are 0"):
        save(lambda x: -x, path, NUMBERS, warm_up=True)
    assert files(path) == before
    save(lambda x: -x, path, NUMBERS, examples={"x": [1.0]}, warm_up=True)
    answers(path, {"x": [1.0]}, {"output_0": [-1.0]})


def check_warm_up_is_tried_on_the_state_that_was_saved(folder):
    left = tf.Variable(3)

    def spend(n):
        with tf.control_dependencies([tf.debugging.assert_less_equal(n, left)]):
            return tf.reshape(left.assign_sub(n), [1])

    save(spend, folder / "model", [tf.TensorSpec([], tf.int32)], examples={"n": 2}, warm_up=True)
    answers(folder / "model", {"n": 1}, {"output_0": [3 - 1]})


def check_an_export_replaces_only_a_model(folder):
    path = folder / "versions" / "1"
    table = tf.lookup.StaticHashTable(from_file(vocabulary(folder)), -1)
    save(lambda words: table[words], path, WORDS)
    (path / "assets.extra").mkdir()
    (path / "assets.extra/notes").write_text("kept")
    for stale in "gateway_settings.json", "gateway_checks", "gateway_graphs":
        (path / "assets.extra" / stale).write_text("a tuning of the old model")
    (folder / "current").symlink_to(path)

    save(lambda x: -x, folder / "current", NUMBERS)
    answers(path, {"x": [1.0]}, {"output_0": [-1.0]})
    assert (folder / "current").is_symlink()
    assert os.listdir(path.parent) == ["1"]
    assert not (path / "assets/vocabulary.txt").exists()
    assert os.listdir(path / "assets.extra") == ["notes"]
    assert (path / "assets.extra/notes").read_text() == "kept"
    assert path.stat().st_mode == path.parent.stat().st_mode

    (path / "train.py").write_text("precious")
    before = files(folder)
    for target, message in [
        (path, "would be replaced: train.py"),
        (path.parent, "would be replaced: 1"),
        (path / "train.py", "is a file"),
        (path / "train.py" / "below", "cannot be written"),
        ("ram://model", "not a local folder"),
        ("", "not a local folder"),
    ]:
        with refused(message):
            save(tf.abs, target, NUMBERS)
    assert files(folder) == before
