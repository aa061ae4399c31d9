"""Lists the models, each with its gate, and divides their rows."""

from typing import NamedTuple

from bench.text.contender import PIXELS

__all__ = ["CASES", "PIXELS"]


class Case(NamedTuple):
    """Describes one model. Its first rows are the samples, and no tuning sees those after them."""

    title: str
    gate: str
    samples: int
    unseen: int
    calls: dict[int, int]
    """For each number of rows in a call, this is the number of calls in a round."""


CASES = {
    "minilm": Case("MiniLM", "embedding:cosine:0.99", 640, 384, {32: 2, 1: 48}),
    "distilbert": Case("DistilBERT", "logits:top1:0.99", 640, 384, {32: 1, 1: 16}),
    "reranker": Case("MiniLM reranker", "logits:rank:0.99", 640, 384, {32: 2, 1: 48}),
    "resnet": Case("ResNet-50", "logits:cosine:0.99", 96, 48, {1: 8}),
    "vit": Case("ViT-B/16", "logits:cosine:0.99", 96, 48, {1: 2}),
}
