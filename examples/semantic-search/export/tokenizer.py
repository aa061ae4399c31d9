"""Rebuilds a Hugging Face WordPiece tokenizer from TensorFlow ops.

tensorflow-text's BERT tokenizers have their own rules for accents, control characters, long words
and "[SEP]". So this one asks Hugging Face's tokenizer what it does with each Unicode character.
"""

import itertools
import json
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import tensorflow as tf
import tensorflow_text
from settings import Refused

CHARACTERS = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code <= 0xDFFF]
_UNCHANGED = b"\xff"  # which no UTF-8 text holds
_STAGES = {
    "model": "WordPiece",
    "normalizer": "BertNormalizer",
    "pre_tokenizer": "BertPreTokenizer",
}


def _any_character(characters: Iterable[str]) -> str:
    ranges = []
    codes = enumerate(sorted(map(ord, characters)))
    for _, neighbours in itertools.groupby(codes, lambda pair: pair[1] - pair[0]):
        run = [code for _, code in neighbours]
        ranges.append(rf"\x{{{run[0]:x}}}-\x{{{run[-1]:x}}}")
    return f"[{''.join(ranges)}]"


def _any_of(texts: Iterable[str]) -> str:
    """Returns a pattern that matches the longest of the texts."""
    texts = sorted(texts, key=lambda text: (-len(text), text))
    words = ["".join(rf"\x{{{ord(c):x}}}" for c in text) for text in texts if len(text) > 1]
    return "|".join([*words, _any_character(text for text in texts if len(text) == 1)])


def _table(entries: Mapping[str, Any], dtype: Any, default: Any) -> Any:
    keys, values = zip(*sorted(entries.items()), strict=True)
    initializer = tf.lookup.KeyValueTensorInitializer(keys, values, tf.string, dtype)
    return tf.lookup.StaticHashTable(initializer, default)


def _description(original: Any) -> Any:
    """Returns the contents of the tokenizer's tokenizer.json, if this file can follow them."""
    if not original.is_fast:
        raise Refused(f"{type(original).__name__} is written in Python, and has no tokenizer.json.")
    settings = json.loads(original.backend_tokenizer.to_str())
    for stage, supported in _STAGES.items():
        if (found := (settings[stage] or {}).get("type")) != supported:
            raise Refused(
                f"Its tokenizer's {stage} is {found}, and only {supported} can be reproduced. "
                "Choose a model with BERT's tokenizer, such as MiniLM, MPNet or DistilBERT."
            )
    unsupported = {
        "keeps control characters": not settings["normalizer"]["clean_text"],
        "truncates on the left": original.truncation_side != "right",
        "has a single_word token": any(token["single_word"] for token in settings["added_tokens"]),
    }
    for trait, is_present in unsupported.items():
        if is_present:
            raise Refused(f"Its tokenizer {trait}, which cannot be reproduced.")
    return settings


class Tokenizer:
    """Gives the ids of `original(*texts, truncation=True)`, as ragged tensors."""

    def __init__(self, original: Any, lower_case: bool = False) -> None:
        """With `lower_case`, it first makes a cased `original` write lower case."""
        settings, self._original = _description(original), original
        model, backend = settings["model"], original.backend_tokenizer
        if lower_case and not backend.normalizer.lowercase:
            # If it is not set, strip_accents follows lowercase.
            backend.normalizer.strip_accents = bool(backend.normalizer.strip_accents)
            backend.normalizer.lowercase = True
        vocabulary, normalize = dict(model["vocab"]), backend.normalizer.normalize_str

        # An added token such as "[SEP]" is one word, wherever it stands. Most are found before the
        # text is normalized. Those get a name with control characters, which other text has lost.
        replacements, added = {c: normalize(c) for c in CHARACTERS}, {}
        for token in settings["added_tokens"]:
            if token["normalized"]:
                added[normalize(token["content"])] = token["id"]
            else:
                replacements[token["content"]] = name = f"\x01{token['id']}\x01"
                added[name] = token["id"]
        changes = {old: new for old, new in replacements.items() if old != new}
        self._changing, self._changes = _any_of(changes), _table(changes, tf.string, _UNCHANGED)

        # Between letters, a space disappears and a punctuation mark becomes a word.
        split = backend.pre_tokenizer.pre_tokenize_str
        counts = {c: len(split(f"a{c}a")) for c in CHARACTERS}
        self._spaces = _any_character(c for c in counts if counts[c] == 2)
        self._own_words = _any_of([*added, *(c for c in counts if counts[c] == 3)])

        self._unknown, self._longest_word = model["unk_token"], model["max_input_chars_per_word"]
        self._word_pieces = tensorflow_text.WordpieceTokenizer(
            _table(vocabulary | added, tf.int64, -1),
            suffix_indicator=model["continuing_subword_prefix"],
            max_bytes_per_word=4 * self._longest_word,
            token_out_type=tf.int32,
            unknown_token=self._unknown,
        )

    def _normalize(self, texts: Any) -> Any:
        # regex_split stops at a NUL, so put another control character there. Both are dropped.
        texts = tf.strings.regex_replace(texts, r"\x00", "\x02")
        parts = tensorflow_text.regex_split(texts, self._changing, self._changing)
        found = self._changes.lookup(parts.values)
        parts = parts.with_values(tf.where(found == _UNCHANGED, parts.values, found))
        return tf.strings.reduce_join(parts, axis=1)

    def _ids(self, texts: Any) -> Any:
        delimiters = f"{self._own_words}|{self._spaces}"
        words = tensorflow_text.regex_split(self._normalize(texts), delimiters, self._own_words)
        is_too_long = tf.strings.length(words.values, unit="UTF8_CHAR") > self._longest_word
        words = words.with_values(tf.where(is_too_long, self._unknown, words.values))
        return self._word_pieces.tokenize(words).merge_dims(1, 2)

    def _truncated(self, parts: list[Any]) -> list[Any]:
        is_pair = len(parts) == 2
        room = self._original.model_max_length - self._original.num_special_tokens_to_add(is_pair)
        if not is_pair:
            return [parts[0][:, :room]]
        # Each text may use half of the room, and what the other leaves. The longer gets an odd id.
        first, second = (part.row_lengths() for part in parts)
        half = (room + tf.cast(first > second, tf.int64)) // 2
        first = tf.minimum(first, tf.maximum(half, room - second))
        second = tf.minimum(second, room - first)
        # Cutting rows of a fixed width lets the gateway prove that the rows are independent.
        return [
            tf.RaggedTensor.from_tensor(part.to_tensor(shape=[None, room]), lengths)
            for part, lengths in zip(parts, (first, second), strict=True)
        ]

    def __call__(self, *texts: Any) -> dict[str, Any]:
        """Takes one vector of texts, or two for pairs."""
        parts = self._truncated([self._ids(each) for each in texts])
        # Texts of one token each show where the special tokens go.
        layout = self._original(*["."] * len(texts), return_token_type_ids=True)
        ids, types = [], []
        for index, part in enumerate(layout.sequence_ids()):
            special = tf.fill([tf.size(texts[0]), 1], layout["input_ids"][index])
            ids.append(special if part is None else parts[part])
            types.append(tf.zeros_like(ids[-1]) + layout["token_type_ids"][index])
        return {"input_ids": tf.concat(ids, 1), "token_type_ids": tf.concat(types, 1)}
