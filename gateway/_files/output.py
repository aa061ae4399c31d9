"""Writes the files that commands make."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from gateway._errors import GatewayError, StatusCode
from gateway._files import scratch


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Yields a file to write, which appears at `path` whole or not at all."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # If this process is killed, the next to write here removes the folder.
        with scratch.temporary(path.parent) as folder:
            with (folder / "draft").open("wb") as file:
                yield file
            (folder / "draft").replace(path)
    except OSError as error:
        raise GatewayError(
            f'"{path}" cannot be written: {error}. Choose another place.', StatusCode.UNAVAILABLE
        ) from error
