"""Exports all-MiniLM-L6-v2 by Sentence Transformers (Apache 2.0) into FOLDER, with real weights.

"minilm" takes token ids, "minilm_text" takes sentences, and "minilm_tokens" is its tokenizer alone.
"minilm.onnx" is Xenova's export, since tf2onnx writes an invalid graph for this model.
"""

import shutil
import sys
from pathlib import Path
from typing import Any

import huggingface_hub
import tensorflow as tf
import tensorflow_text
import transformers

NAME = "sentence-transformers/all-MiniLM-L6-v2"
_LONGEST = 256


def main(folder: Path) -> None:
    encoder = transformers.TFAutoModel.from_pretrained(NAME, use_safetensors=True)
    vocabulary = transformers.AutoTokenizer.from_pretrained(NAME).get_vocab()
    tokenizer = tensorflow_text.FastBertTokenizer(
        sorted(vocabulary, key=vocabulary.get),
        token_out_type=tf.int32,
        lower_case_nfd_strip_accents=True,
    )

    def tokens(text: Any) -> dict[str, Any]:
        first, last = (tf.fill([tf.size(text), 1], vocabulary[mark]) for mark in ("[CLS]", "[SEP]"))
        ids = tf.concat([first, tokenizer.tokenize(text)[:, : _LONGEST - 2], last], axis=1)
        return {"ids": ids.to_tensor(), "mask": tf.ones_like(ids).to_tensor()}

    def embed(input_ids: Any, attention_mask: Any, token_type_ids: Any) -> dict[str, Any]:
        vectors = encoder(input_ids, attention_mask, token_type_ids)[0]
        weights = tf.expand_dims(tf.cast(attention_mask, tf.float32), 2)
        count = tf.maximum(tf.reduce_sum(weights, axis=1), 1e-9)
        return {"embedding": tf.reduce_sum(vectors * weights, axis=1) / count}

    def embed_text(text: Any) -> dict[str, Any]:
        found = tokens(text)
        return embed(found["ids"], found["mask"], tf.zeros_like(found["ids"]))

    texts = [tf.TensorSpec([None], tf.string)]
    for name, body, specs, tracked in (
        ("minilm", embed, [tf.TensorSpec([None, None], tf.int32)] * 3, encoder.variables),
        ("minilm_text", embed_text, texts, [*encoder.variables, tokenizer]),
        ("minilm_tokens", tokens, texts, [tokenizer]),
    ):
        root = tf.Module()
        root.tracked = list(tracked)
        tf.saved_model.save(root, str(folder / name), tf.function(body, specs))
    onnx = huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    shutil.copyfile(onnx, folder / "minilm.onnx")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
