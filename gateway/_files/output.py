"""Writes the files that commands make."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from gateway._errors import GatewayError, StatusCode


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Yields a file to write, which appears at `path` whole or not at all."""
    draft = path.parent / f".gateway-{os.getpid()}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                yield file
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise GatewayError(
            f'"{path}" cannot be written: {error}. Choose another place.', StatusCode.UNAVAILABLE
        ) from error
