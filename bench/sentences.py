"""Gives the English sentences of Python's language reference, which each Python has."""

import random
import re
from pydoc_data import topics

_NOT_PROSE = (" ", "*", "+")  # code, lists and tables


def sample(count: int) -> list[str]:
    blocks = (block for topic in topics.topics.values() for block in topic.split("\n\n"))
    prose = (" ".join(block.split()) for block in blocks if not block.startswith(_NOT_PROSE))
    pieces = {piece for text in prose for piece in re.split(r"(?<=[.?!]) (?=[A-Z])", text)}
    found = sorted(piece for piece in pieces if re.fullmatch(r"[A-Z].* .* .*[.?!]", piece))
    return random.Random(0).sample(found, count)
