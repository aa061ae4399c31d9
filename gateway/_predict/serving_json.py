"""Parses and prints the text of TensorFlow Serving's JSON."""

import json
import re
from collections import Counter
from typing import Any

from gateway._errors import GatewayError

MAX_BYTES = 1 << 30
"""This limits one request, or one line."""

# Serving's parser takes these spellings, and Python's does not.
_SPELLINGS = {"Inf": "Infinity", "-Inf": "-Infinity", "-NaN": "NaN"}
_STRING_OR_SPELLING = re.compile(r'"(?:[^"\\]++|\\.)*+"?|-?Inf\b|-NaN', re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")


def is_text(text: str) -> bool:
    """Says whether UTF-8 can hold it. An escape in JSON can give half of a surrogate pair."""
    return text.isascii() or not _SURROGATE.search(text)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuses a key that repeats, since one of its values would be dropped without a word."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        twice = next(key for key, count in Counter(key for key, _ in pairs).items() if count > 1)
        raise ValueError(f'the key "{twice}" appears twice in one object')
    if not is_text("".join(fields)):
        raise ValueError("a key has an unpaired surrogate")
    return fields


def _load(text: str | bytes) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        if not error.doc.startswith(tuple(_SPELLINGS), error.pos):
            raise
        spelt = _STRING_OR_SPELLING.sub(lambda word: _SPELLINGS.get(word[0], word[0]), error.doc)
    return json.loads(spelt, object_pairs_hook=_object)


def parse(text: str | bytes, what: str, first_line: int = 1) -> Any:
    """Parses JSON, in which bare NaN and Infinity are numbers."""
    if len(text) > MAX_BYTES:
        raise GatewayError(f"{what} is over the limit of 1 GiB. Give its instances as JSON Lines.")
    try:
        return _load(text)
    except json.JSONDecodeError as error:
        where = f"line {first_line + error.lineno - 1}, column {error.colno}"
        is_lines = error.msg == "Extra data" and error.lineno > 1
        if not error.doc.strip():
            raise GatewayError(
                f"{what} is empty. Give it in a file, or on standard input."
            ) from None
        cure = "For one instance a line, add --jsonl." if is_lines else "Correct it there."
        start = max(error.pos - 10, 0)
        near = " ".join(error.doc[start : error.pos + 20].split())
        raise GatewayError(
            f"{what} is not JSON: {error.msg} ({where}), near {near!r}. {cure}"
        ) from None
    except UnicodeDecodeError as error:
        raise GatewayError(f"{what} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from None
    except RecursionError:
        raise GatewayError(
            f"{what} is nested too deeply. A tensor has 32 dimensions at most."
        ) from None
    except ValueError as error:
        raise GatewayError(f"{what} is invalid: {error}.") from None


def dump(reply: Any) -> bytes:
    return json.dumps(reply, ensure_ascii=False).encode() + b"\n"
