"""Names the models, and turns raw samples into ratios."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

TITLES = {
    "half_plus_two": "x / 2 + 2",
    "table": "lookup table",
    "tokenizer": "tokenizer",
    "dense": "dense network",
    "ranker": "ranker",
    "encoder": "encoder",
    "mobilenet": "MobileNetV2",
    "minilm": "MiniLM from ids",
    "minilm_text": "MiniLM from text",
}
LARGE = ("encoder", "mobilenet", "minilm", "minilm_text")
BATCHES = {model: (1, 16) if model in LARGE else (1, 64) for model in TITLES}

Rounds: TypeAlias = dict[str, list[dict[str, float]]]
"""This has each contender's row in each round. Rows at one index were measured back to back."""


@dataclass(frozen=True)
class Ratio:
    """Holds the quartiles of paired samples."""

    low: float
    median: float
    high: float

    @classmethod
    def among(cls, samples: Sequence[float]) -> Self:
        return cls(*statistics.quantiles(samples, method="inclusive"))

    @classmethod
    def of(cls, above: Sequence[float], below: Sequence[float]) -> Self:
        return cls.among([a / b for a, b in zip(above, below, strict=True)])

    def __format__(self, spec: str) -> str:
        return f"{self.median:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


def samples(rounds: Rounds, contenders: str, key: str = "median") -> list[float]:
    """Returns the samples of the best of some contenders, or none if none took part.

    A contender is named "FAMILY" or "FAMILY SETTINGS", and `contenders` lists either, with "|".
    """
    wanted = set(contenders.split("|"))
    named = (rows for name, rows in rounds.items() if {name, name.split()[0]} & wanted)
    return min(([row[key] for row in rows] for rows in named), key=statistics.median, default=[])


def ratio(rounds: Rounds, above: str, below: str, key: str = "median") -> Ratio:
    return Ratio.of(samples(rounds, above, key), samples(rounds, below, key))


def case(calls: Any, model: str, batch: int = 1, threads: int = 1) -> Rounds:
    """Finds the rounds of one case in the results of the section `calls`."""
    return dict(calls[model]["cases"].get(f"batch {batch}, {threads} at once", {}))
