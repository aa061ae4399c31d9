"""Writes our log lines to the logger "gateway", unless this thread has redirected them."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from typing import Literal, TypeAlias

Level: TypeAlias = Literal["INFO", "WARNING"]
Sink: TypeAlias = Callable[[Level, str], None]


def to_logger(level: Level, message: str) -> None:
    import logging  # it is slow to import, and a good load logs nothing

    logging.getLogger("gateway").log(getattr(logging, level), "%s", message)


_sink = contextvars.ContextVar[Sink]("sink", default=to_logger)


def log(level: Level, message: str) -> None:
    _sink.get()(level, message)


@contextlib.contextmanager
def redirected(sink: Sink) -> Iterator[None]:
    token = _sink.set(sink)
    try:
        yield
    finally:
        _sink.reset(token)


@contextlib.contextmanager
def collected() -> Iterator[list[tuple[Level, str]]]:
    """Yields a list that takes the lines which this thread logs during the block."""
    lines: list[tuple[Level, str]] = []
    with redirected(lambda level, message: lines.append((level, message))):
        yield lines
