"""Defines the signatures of an embedder and a reranker, and what Hugging Face answers for them."""

import hashlib
import inspect
import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import tensorflow as tf
import transformers
from settings import Refused, Settings
from tokenizer import Tokenizer

_TEXTS = tf.TensorSpec([None], tf.string)


def _count(mask: Any) -> Any:
    return tf.maximum(tf.reduce_sum(mask, 1), 1)


# Each has the graph's form, for padded rows, and the plain form for one row, which checks it.
_POOLINGS: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "cls": (lambda x, mask: x[:, 0], lambda x: x[0]),
    "max": (lambda x, mask: tf.reduce_max(x + (mask - 1) * 1e9, 1), lambda x: x.max(0)),
    "mean": (lambda x, mask: tf.reduce_sum(x * mask, 1) / _count(mask), lambda x: x.mean(0)),
    "mean_sqrt_len_tokens": (
        lambda x, mask: tf.reduce_sum(x * mask, 1) / tf.sqrt(_count(mask)),
        lambda x: x.sum(0) / len(x) ** 0.5,
    ),
}


class _Model:
    """Holds Hugging Face's tokenizer and network, and the tokenizer's copy in TensorFlow."""

    def __init__(self, name: str) -> None:
        self._name, self._settings = name, Settings(name)
        self._config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)

    def _load(self, kind: Any, unused: tuple[str, ...] = ()) -> None:
        self.original = transformers.AutoTokenizer.from_pretrained(
            self._name, trust_remote_code=False
        )
        self._tokenizer = Tokenizer(
            self.original, self._settings.values.get("do_lower_case", False)
        )
        self.original.model_max_length = min(
            self._settings.values.get("max_seq_length") or self.original.model_max_length,
            self._config.max_position_embeddings,
        )
        self._network, report = kind.from_pretrained(
            self._name, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
        if missing := [key for key in report["missing_keys"] if not key.startswith(unused)]:
            raise Refused(f"It has no weights for {missing[0]}, so its answers would be random.")

    def _forward(self, inputs: Mapping[str, Any]) -> Any:
        taken = inspect.signature(self._network.call).parameters
        names = [name for name in self.original.model_input_names if name in taken]
        return self._network({name: inputs[name] for name in names})[0]

    def _run(self, tokens: Mapping[str, Any]) -> tuple[Any, Any]:
        """Pads the ids, and returns the network's first output and the mask."""
        inputs = {
            "input_ids": tokens["input_ids"].to_tensor(self.original.pad_token_id),
            "token_type_ids": tokens["token_type_ids"].to_tensor(),
            "attention_mask": tf.ones_like(tokens["input_ids"]).to_tensor(),
        }
        return self._forward(inputs), tf.cast(inputs["attention_mask"], tf.float32)

    def _run_original(self, *texts: str) -> Any:
        columns = [[text] for text in texts]
        return self._forward(self.original(*columns, truncation=True, return_tensors="tf"))[0]

    def __str__(self) -> str:
        return f"{self._name}: at most {self.original.model_max_length} tokens"


class Embedder(_Model):
    """Turns a text into a vector."""

    inputs, output = ("text",), "embedding"

    def __init__(self, name: str, query_prefix: str | None, document_prefix: str | None) -> None:
        super().__init__(name)
        if query_prefix is None:
            query_prefix = self._settings.prompt("query")
        if document_prefix is None:
            document_prefix = self._settings.prompt("document", "passage", "corpus")
        self._prefixes = {"serving_default": document_prefix, "query": query_prefix}
        modules = self._settings.modules("Transformer", "Pooling", "Normalize")
        self._normalizes = "Normalize" in modules
        self._modes = self._settings.pooling(has_prompt=any(self._prefixes.values()))
        if not self._modes or set(self._modes) - set(_POOLINGS):
            raise Refused(f"Its pooling is {self._modes}. Only {list(_POOLINGS)} can be exported.")
        self._load(transformers.TFAutoModel, unused=("pooler",))
        self._fingerprint = self._checksum()

    def _checksum(self) -> str:
        """Covers everything that decides the vectors."""
        config = self._config.to_dict() | {"_name_or_path": ""}
        tokenizer = self.original.backend_tokenizer.to_str(), self.original.model_max_length
        steps = self._prefixes, self._modes, self._normalizes
        digest = hashlib.sha256(json.dumps([config, tokenizer, steps], sort_keys=True).encode())
        for weight in self._network.weights:
            if "/pooler/" not in weight.name:  # which is unused, and may be random
                digest.update(weight.numpy().tobytes())
        return digest.hexdigest()[:16]

    def _tokenize(self, signature: str, text: Any) -> dict[str, Any]:
        return self._tokenizer(self._prefixes[signature] + text)

    def _embed(self, signature: str, text: Any) -> dict[str, Any]:
        states, mask = self._run(self._tokenize(signature, text))
        pooled = [_POOLINGS[mode][0](states, mask[:, :, None]) for mode in self._modes]
        vectors = tf.concat(pooled, 1)
        return {
            "embedding": tf.math.l2_normalize(vectors, 1) if self._normalizes else vectors,
            "fingerprint": tf.fill(tf.shape(text), self._fingerprint),
        }

    def signatures(self) -> dict[str, Any]:
        functions = {
            "serving_default": lambda text: self._embed("serving_default", text),
            "query": lambda text: self._embed("query", text),
            "tokenize": lambda text: self._tokenize("serving_default", text),
        }
        return {key: tf.function(f, [_TEXTS], autograph=False) for key, f in functions.items()}

    def prepared(self, signature: str, text: str) -> list[str]:
        """Returns what Sentence Transformers gives to the tokenizer."""
        return [self._prefixes[signature] + text]

    def expected(self, signature: str, text: str) -> Any:
        states = self._run_original(*self.prepared(signature, text)).numpy()
        vector = np.concatenate([_POOLINGS[mode][1](states) for mode in self._modes])
        return vector / np.linalg.norm(vector) if self._normalizes else vector

    def __str__(self) -> str:
        scale = "normalized" if self._normalizes else "not normalized"
        pooling = f"{' and '.join(self._modes)} pooling, {scale}"
        return f"{super().__str__()}, {pooling}, fingerprint {self._fingerprint}"


class Reranker(_Model):
    """Scores how well a text answers a query."""

    inputs, output = ("query", "text"), "score"

    def __init__(self, name: str) -> None:
        super().__init__(name)
        if self._config.num_labels != 1:
            raise Refused(
                "It does not give one score for a pair of texts. "
                "Choose a cross-encoder that was trained for ranking."
            )
        self._settings.modules("Transformer")
        if self._settings.prompt():
            raise Refused("It has a default prompt, which only an embedder may have.")
        activation = (
            self._settings.values.get("activation_fn")
            or getattr(self._config, "sentence_transformers", {}).get("activation_fn")
            or getattr(self._config, "sbert_ce_default_activation_function", None)
            or "Sigmoid"
        ).rpartition(".")[2]
        if activation not in ("Identity", "Sigmoid"):
            raise Refused(f"Its activation is {activation}, and not Identity or Sigmoid.")
        self._activate = tf.sigmoid if activation == "Sigmoid" else tf.identity
        self._load(transformers.TFAutoModelForSequenceClassification)

    def _tokenize(self, query: Any, text: Any) -> dict[str, Any]:
        cure = "Give one query for each text. Repeat the query if it is the same."
        with tf.control_dependencies([tf.Assert(tf.size(query) == tf.size(text), [cure])]):
            return self._tokenizer(tf.identity(query), tf.identity(text))

    def _score(self, query: Any, text: Any) -> dict[str, Any]:
        logits, _ = self._run(self._tokenize(query, text))
        return {"score": self._activate(logits[:, 0])}

    def signatures(self) -> dict[str, Any]:
        functions = {"serving_default": self._score, "tokenize": self._tokenize}
        return {key: tf.function(f, [_TEXTS] * 2, autograph=False) for key, f in functions.items()}

    def prepared(self, signature: str, query: str, text: str) -> list[str]:
        return [query, text]

    def expected(self, signature: str, query: str, text: str) -> Any:
        return self._activate(self._run_original(query, text)[0]).numpy()

    def __str__(self) -> str:
        return f"{super().__str__()}, {self._activate.__name__} activation"
