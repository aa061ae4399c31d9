"""NAME FOLDER: exports a pretrained model from Hugging Face. Each function here makes one.

A transformer keeps only its first two layers, since the others repeat the same ops.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
import transformers

from bench.survey import saving

_LAYERS = 2
_random = np.random.default_rng(0)


class Made(NamedTuple):
    """Holds a model, and its requests."""

    net: Any
    requests: list[dict[str, Any]]
    pick: Callable[[Any], Any] = lambda outputs: outputs[0]
    has_open_length: bool = True


def _load(kind: str, name: str, *depths: str) -> Any:
    depth = dict.fromkeys(depths, _LAYERS)
    return getattr(transformers, kind).from_pretrained(name, use_safetensors=True, **depth)


def _tokens(name: str) -> list[dict[str, Any]]:
    found = map(transformers.AutoTokenizer.from_pretrained(name), saving.SENTENCES)
    keys = "input_ids", "attention_mask"
    return [{key: np.array([each[key]], np.int32) for key in keys} for each in found]


def _floats(*shape: int) -> Any:
    return _random.standard_normal(shape, np.float32)


def _text(kind: str, name: str) -> Made:
    return Made(_load(kind, name, "num_hidden_layers"), _tokens(name))


def _last_logits(outputs: Any) -> Any:
    return outputs.logits[:, -1]


def ner() -> Made:
    return _text("TFAutoModelForTokenClassification", "dslim/bert-base-NER")


def flan_encoder() -> Made:
    name = "google/flan-t5-small"
    return Made(_load("TFT5EncoderModel", name, "num_layers"), _tokens(name))


def roberta() -> Made:
    return _text("TFAutoModel", "FacebookAI/roberta-base")


def mpnet() -> Made:
    return _text("TFAutoModel", "sentence-transformers/all-mpnet-base-v2")


def gpt2() -> Made:
    return _text("TFAutoModelForCausalLM", "distilbert/distilgpt2")._replace(pick=_last_logits)


def t5() -> Made:
    name = "google-t5/t5-small"
    net = _load("TFAutoModelForSeq2SeqLM", name, "num_layers", "num_decoder_layers")
    written = {"decoder_input_ids": np.array([[0, 644, 1972, 3]], np.int32)}
    return Made(net, [each | written for each in _tokens(name)], _last_logits)


def vit() -> Made:
    name = "google/vit-base-patch16-224"
    net = _load("TFAutoModelForImageClassification", name, "num_hidden_layers")
    return Made(net, [{"pixel_values": _floats(1, 3, 224, 224)}], has_open_length=False)


def resnet() -> Made:
    net = _load("TFAutoModelForImageClassification", "microsoft/resnet-50")
    return Made(net, [{"pixel_values": _floats(1, 3, 128, 128)}], has_open_length=False)


def whisper() -> Made:
    name = "openai/whisper-tiny"
    net = _load("TFWhisperForConditionalGeneration", name, "encoder_layers", "decoder_layers")
    written = np.array([[50258, 50259, 50359, 50363]], np.int32)
    inputs = {"input_features": _floats(1, 80, 3000), "decoder_input_ids": written}
    return Made(net, [inputs], _last_logits, has_open_length=False)


def wav2vec2() -> Made:
    net = _load("TFWav2Vec2ForCTC", "facebook/wav2vec2-base-960h", "num_hidden_layers")
    return Made(net, [{"input_values": _floats(1, 8000)}])


def main(name: str, folder: Path) -> None:
    net, requests, pick, has_open_length = globals()[name]()
    specs = {
        key: tf.TensorSpec([None, *([None] if has_open_length else x.shape[1:])], x.dtype, key)
        for key, x in requests[0].items()
    }
    root = tf.Module()
    root.tracked = list(net.variables)
    call = tf.function(lambda given: {"y": pick(net(**given))}, [specs])
    tf.saved_model.save(root, str(folder / "model"), call)
    saving.add_requests(folder, requests)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
