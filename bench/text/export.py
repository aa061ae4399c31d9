"""Exports the text models into FOLDER, each with its rows and the answers of TensorFlow's Python.

The models are Hugging Face's DistilBERT for SST-2, and the MiniLM embedder and reranker of Sentence
Transformers, all under Apache 2.0.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf
import tensorflow_text  # noqa: F401
import transformers

from bench import minilm
from bench.sentences import sample

ROWS = 1024
_CLASSIFIERS = {
    "distilbert": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "reranker": "cross-encoder/ms-marco-MiniLM-L6-v2",
}
_CANDIDATES = 32  # for each of the reranker's queries


def _save_classifier(name: str, path: Path, inputs: Sequence[str], gelu: Any) -> None:
    transformers.activations_tf.ACT2FN["gelu"] = gelu
    model = transformers.TFAutoModelForSequenceClassification.from_pretrained(
        name, use_safetensors=True
    )
    root = tf.Module()
    root.tracked = list(model.variables)
    specs = {each: tf.TensorSpec([None, None], tf.int32, each) for each in inputs}
    call = tf.function(lambda given: {"logits": model(given).logits}).get_concrete_function(specs)
    tf.saved_model.save(root, str(path), call)


def gelu_by_erf(x: Any) -> Any:
    return 0.5 * x * (1 + tf.math.erf(x / 2**0.5))


def _write_rows(folder: Path, model: Path, columns: dict[str, Sequence[Any]]) -> None:
    """Each input has a file with a line for each row. A row's answer is the one it gets alone."""
    loaded = tf.saved_model.load(str(model))
    answers = []
    for row in zip(*columns.values(), strict=True):
        given = {name: tf.constant([value]) for name, value in zip(columns, row, strict=True)}
        (answer,) = loaded.signatures["serving_default"](**given).values()
        answers.append(answer.numpy()[0].tolist())
    folder.mkdir(exist_ok=True)
    for name, rows in (columns | {"expected": answers}).items():
        lines = (row if isinstance(row, str) else " ".join(map(str, row)) for row in rows)
        (folder / name).write_text("".join(f"{line}\n" for line in lines))


def main(folder: Path) -> None:
    minilm.main(folder)
    sentences, gelu = sample(ROWS), transformers.activations_tf.ACT2FN["gelu"]
    short = sorted(sentences, key=len)[ROWS // 16 :]
    queries = [short[row // _CANDIDATES] for row in range(ROWS)]
    _write_rows(folder / "minilm_text.rows", folder / "minilm_text", {"text": sentences})
    for model, name in (_CLASSIFIERS | {"minilm": minilm.NAME}).items():
        texts = (queries, sentences) if model == "reranker" else (sentences,)
        columns = dict(transformers.AutoTokenizer.from_pretrained(name)(*texts))
        if model in _CLASSIFIERS:
            _save_classifier(name, folder / model, list(columns), gelu)
            # tf2onnx writes an invalid graph for the Erfc in TensorFlow's own GELU.
            _save_classifier(name, folder / f"{model}.erf", list(columns), gelu_by_erf)
        _write_rows(folder / f"{model}.rows", folder / model, columns)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
