"""Exports the benchmark's models into FOLDER, with inputs and the answers of TensorFlow's Python.

Each FOLDER/MODEL-BATCH is a workload, in a form that Java and C++ read without a library. It holds
the first input, and each further one is in a folder "next" inside the one before.
"""

import json
import runpy
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.saved_model import loader_impl

from bench.figures import BATCHES
from gateway._load import warmup
from gateway._load.warmup import messages
from gateway._tf import records

random = np.random.default_rng(0)
_SENTENCE = (
    "the night train to the coast leaves at nine and stops in every small town along the river "
    "before it reaches the harbour soon after dawn on most days of the"
)


def _save(path: Path, body: Callable[[Any], Any], spec: Any, **tracked: Any) -> None:
    root = tf.Module()
    root.tracked = list(tracked.values())
    tf.saved_model.save(root, str(path), signatures=tf.function(lambda x: {"y": body(x)}, [spec]))


def _floats(*shape: int) -> Callable[[int], Any]:
    return lambda batch: random.standard_normal((batch, *shape), np.float32)


def half_plus_two(path: Path) -> Callable[[int], Any]:
    _save(path, lambda x: x / 2 + 2, tf.TensorSpec([None]))
    return _floats()


def dense(path: Path) -> Callable[[int], Any]:
    hidden = [keras.layers.Dense(size, "relu") for size in (256, 256, 64)]
    start = keras.Input((128,), name="x")  # The Spark section feeds it by this name.
    keras.Sequential([start, *hidden, keras.layers.Dense(1)]).export(str(path))
    return _floats(128)


def table(path: Path) -> Callable[[int], Any]:
    words = [f"word{number}" for number in range(10_000)]
    entries = tf.lookup.KeyValueTensorInitializer(words, tf.range(len(words), dtype=tf.int64))
    lookup = tf.lookup.StaticHashTable(entries, -1)
    _save(path, lookup.lookup, tf.TensorSpec([None], tf.string), table=lookup)
    return lambda batch: random.choice(words, batch)


def tokenizer(path: Path) -> Callable[[int], Any]:
    example = Path(__file__).parents[1] / "examples/tokenizer/export.py"
    module = runpy.run_path(str(example))["Tokenizer"]()
    tf.saved_model.save(module, str(path), signatures=module.__call__)
    return lambda batch: np.array(["a b c d e"] * batch)


def encoder(path: Path) -> Callable[[int], Any]:
    x = start = keras.Input((64, 128))
    for _ in range(4):
        x = keras.layers.LayerNormalization()(x + keras.layers.MultiHeadAttention(4, 32)(x, x))
        wide = keras.layers.Dense(512, "relu")(x)
        x = keras.layers.LayerNormalization()(x + keras.layers.Dense(128)(wide))
    keras.Model(start, keras.layers.GlobalAveragePooling1D()(x)).export(str(path))
    return _floats(64, 128)


def mobilenet(path: Path) -> Callable[[int], Any]:
    model = keras.applications.MobileNetV2(weights=None, classifier_activation=None)
    # With untrained statistics the signal dies out, and any output would pass the check.
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    model(_floats(224, 224, 3)(4), training=True)
    model.export(str(path))
    return _floats(224, 224, 3)


def ranker(path: Path) -> Callable[[int], Any]:
    """Looks up four strings, and scores their embeddings and 16 numbers with a dense tower."""
    names, words = ("user", "item", "query", "place"), [f"id{number}" for number in range(20_000)]
    inputs = {name: keras.Input((), dtype="string", name=name) for name in names}
    embedded = [
        keras.layers.Embedding(len(words) + 1, 32)(keras.layers.StringLookup(vocabulary=words)(x))
        for x in inputs.values()
    ]
    inputs["numbers"] = keras.Input((16,), name="numbers")
    x = keras.layers.Concatenate()([*embedded, inputs["numbers"]])
    for size in 512, 256, 128:
        x = keras.layers.Dense(size, "relu")(x)
    keras.Model(inputs, keras.layers.Dense(1)(x)).export(str(path))
    return lambda batch: (
        {name: random.choice(words, batch) for name in names} | {"numbers": _floats(16)(batch)}
    )


def minilm(_: Path) -> Callable[[int], Any]:
    """Makes inputs alone, since bench/minilm.py has exported the model."""

    def make(batch: int) -> Any:
        ids = random.integers(1000, 30_000, (batch, 32), np.int32)
        return {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}

    return make


def minilm_text(_: Path) -> Callable[[int], Any]:
    import tensorflow_text  # noqa: F401

    words = _SENTENCE.split()
    return lambda batch: np.array([" ".join(random.permutation(words)) for _ in range(batch)])


def _tensors(info: Any) -> list[str]:
    return [part.name for part in info.composite_tensor.components] or [info.name]


def _write_warm_copy(model: Path, copy: Path, name: str, values: Any) -> None:
    record = messages.predict_record("", {name: tf.make_tensor_proto(values)})
    records.write(shutil.copytree(model, copy, dirs_exist_ok=True) / warmup.FILE, [record])


def _write_input(folder: Path, name: str, feed: str, values: Any) -> None:
    folder.mkdir(exist_ok=True)
    fields = {"input": name, "feed": feed, "shape": " ".join(map(str, values.shape))}
    for key, value in fields.items():
        (folder / key).write_text(value)
    if values.dtype.kind == "U":
        (folder / "texts").write_text("\n".join(values))
    else:
        values.tofile(folder / ("floats" if values.dtype.kind == "f" else "ints"))


def _write_workload(folder: Path, model: Path, given: Any) -> None:
    """`given` is the only input, or a dict of them."""
    meta = loader_impl.parse_saved_model(str(model)).meta_graphs[0]
    signature = meta.signature_def["serving_default"]
    inputs = given if isinstance(given, dict) else dict.fromkeys(signature.inputs, given)
    for depth, (name, values) in enumerate(inputs.items()):
        _write_input(folder.joinpath(*["next"] * depth), name, signature.inputs[name].name, values)
    loaded = tf.saved_model.load(str(model))
    tensors = {name: tf.constant(values) for name, values in inputs.items()}
    (answer,) = loaded.signatures["serving_default"](**tensors).values()
    flat = getattr(answer, "flat_values", answer).numpy().ravel().tolist()
    (fetched,) = signature.outputs.values()
    lines = (item.decode() if isinstance(item, bytes) else repr(item) for item in flat)
    fields = {
        "model": str(model),
        "fetches": " ".join(_tensors(fetched)),
        "expected": "\n".join(lines),
        "request.json": json.dumps({"inputs": {k: v.tolist() for k, v in inputs.items()}}),
    }
    for key, value in fields.items():
        (folder / key).write_text(value)
    if folder.name in ("dense-1", "tokenizer-1", "encoder-1"):
        _write_warm_copy(model, folder / "warm", next(iter(inputs)), given)


def _large_models(folder: Path) -> None:
    for name, megabytes, make in [
        ("variables-100MB", 100, tf.Variable),
        ("variables-1GB", 1000, tf.Variable),
        ("constants-100MB", 100, tf.constant),
    ]:
        parts = [make(random.random(2_500_000, np.float32)) for _ in range(megabytes // 10)]
        spec = tf.TensorSpec([None], tf.int32)
        _save(folder / name, lambda x, p=parts: sum(tf.gather(v, x) for v in p), spec, parts=parts)  # type: ignore[misc]
    echo = {
        dtype: tf.function(lambda x: {"y": x}, [tf.TensorSpec([None], dtype)])
        for dtype in ("float32", "string")
    }
    tf.saved_model.save(tf.Module(), str(folder / "echo"), signatures=echo)


def main(folder: Path) -> None:
    keras.utils.set_random_seed(0)
    for name, batches in BATCHES.items():
        make_input = globals()[name](model := folder / name)
        for batch in batches:
            _write_workload(folder / f"{model.name}-{batch}", model, make_input(batch))
    _large_models(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
