"""Writes our log lines to the logger "gateway", unless the caller is collecting them."""

import contextlib
import contextvars
from collections.abc import Iterator
from typing import Literal, TypeAlias

Level: TypeAlias = Literal["INFO", "WARNING"]

_collected = contextvars.ContextVar[list[tuple[Level, str]] | None]("lines", default=None)


def log(level: Level, message: str) -> None:
    if (lines := _collected.get()) is not None:
        lines.append((level, message))
    else:
        import logging  # it is slow to import, and a good load logs nothing

        logging.getLogger("gateway").log(getattr(logging, level), "%s", message)


@contextlib.contextmanager
def collected() -> Iterator[list[tuple[Level, str]]]:
    """Yields a list that takes the lines which this thread logs during the block."""
    lines: list[tuple[Level, str]] = []
    token = _collected.set(lines)
    try:
        yield lines
    finally:
        _collected.reset(token)
