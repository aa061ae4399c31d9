"""Compares an exported model with Hugging Face's tokenizer and network."""
# ruff: noqa: RUF001

import itertools
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from settings import Refused
from tokenizer import CHARACTERS

import gateway
from models import Embedder, Reranker

TEXTS = [
    "How many people live in Berlin?",
    "",
    " \t\r\n",
    "Crème brûlée, Ångström, İstanbul, Straße, tiếng Việt, cafe\u0301",
    "ΟΔΥΣΣΕΥΣ Σ ΑΣ'Β ΑΣ. Привет, ЁЖИК! שָׁלוֹם مَرْحَبًا नमस्ते สวัสดี",
    "東京タワーは333メートル。ｶﾞｷﾞ 𠀀 안녕하세요 한국어",
    "ﬁne ＦＵＬＬ x² ½ … “quoted” — $5+3=8 don't ##ing",
    "👍🏽 👨\u200d👩\u200d👧 ❤\ufe0f 🇩🇪 ok🙂ok",
    "a\x00b\x01102\x01c\x7fd\x85e\xa0f\xadg\u200bh\u2028i\ufeffj\ufffdk\ue000l",
    " ".join(letter * length for letter in "aяé" for length in (100, 101)),
    "Too long. " * 400,
]
_TOLERANCE = 1e-4  # of the answer's largest value, or of 1 if that is smaller


def _texts_for_ids(original: Any) -> list[str]:
    """Returns the texts above, the added tokens, and a sample of words and of all characters."""
    texts = list(TEXTS)
    for token in original.get_added_vocab():
        texts.append(f"{token} a{token}b{token}{token} {token.swapcase()} {' '.join(token)}")
    chance, words = random.Random(0), sorted(original.get_vocab())
    known = sorted(set("".join([*words, *TEXTS])))
    for pool, gap in (words, " "), (words, ""), (known, ""), (known, " a"), (CHARACTERS, " a"):
        texts += [gap.join(chance.choices(pool, k=chance.randint(1, 20))) for _ in range(1000)]
    return texts


def _rows(model: Embedder | Reranker, texts: Sequence[str]) -> list[tuple[str, ...]]:
    if isinstance(model, Embedder):
        return [(text,) for text in texts]
    return list(zip(texts, [*texts[1:], texts[0]], strict=True))


def _rows_near_the_limit(model: Embedder | Reranker) -> list[tuple[str, ...]]:
    limit = model.original.model_max_length
    lengths = [0, 5, *range(limit // 2 - 3, limit // 2 + 1), *range(limit - 4, limit + 2)]
    texts = ["a " * length for length in lengths]
    return list(itertools.product(texts, repeat=len(model.inputs)))


def _columns(rows: Sequence[Sequence[str]]) -> list[list[str]]:
    return [list(column) for column in zip(*rows, strict=True)]


def _call(signature: Any, model: Embedder | Reranker, rows: Sequence[Sequence[str]]) -> Any:
    return signature(**dict(zip(model.inputs, _columns(rows), strict=True)))


def _check_ids(model: Embedder | Reranker, exported: Any) -> int:
    rows = _rows(model, _texts_for_ids(model.original)) + _rows_near_the_limit(model)
    columns = _columns([model.prepared("serving_default", *row) for row in rows])
    expected = model.original(*columns, truncation=True, return_token_type_ids=True)
    for name, found in _call(exported.signatures["tokenize"], model, rows).items():
        for row, ours, theirs in zip(rows, found.tolist(), expected[name], strict=True):
            if ours != theirs:
                raise Refused(
                    f"Its tokenizer cannot be reproduced. For {row!a:.300}, Hugging Face gives the "
                    f"{name} {theirs!s:.300}, and the export gives {ours!s:.300}."
                )
    return len(rows)


def _check_answers(model: Embedder | Reranker, exported: Any) -> float:
    rows, worst = _rows(model, TEXTS), 0.0
    for key in exported.signatures.keys() - {"tokenize"}:
        answers = _call(exported.signatures[key], model, rows)[model.output]
        for row, ours in zip(rows, answers, strict=True):
            theirs = model.expected(key, *row)
            error = np.abs(ours - theirs).max() / max(np.abs(theirs).max(), 1)
            if not error <= _TOLERANCE:
                raise Refused(
                    f"For {row!a:.300}, the exported {model.output} differs from Hugging Face's "
                    f"by {error:.1e}, and the limit is {_TOLERANCE:.0e}."
                )
            worst = max(worst, error)
    return worst


def check(model: Embedder | Reranker, folder: Path) -> str:
    """Returns a summary, or raises `Refused`."""
    with gateway.load(folder) as exported:
        count, error = _check_ids(model, exported), _check_answers(model, exported)
    return f"Its ids equal Hugging Face's on {count:,} inputs. Its answers differ by {error:.0e}."
