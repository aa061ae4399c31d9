"""Finds the user's cache folder, and keeps JSON files there that several processes use."""

import contextlib
import fcntl
import json
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

FOLDER_VARIABLE = "GATEWAY_CACHE_DIR"


def folder() -> Path | None:
    """Returns the cache folder, or None where there is no home folder to speak of."""
    if given := os.environ.get(FOLDER_VARIABLE):
        return Path(given).absolute()
    import platformdirs

    try:
        found = platformdirs.user_cache_path("savedmodel-gateway")
    except RuntimeError:
        return None
    return found if found.is_absolute() else None


class SharedFile:
    """Keeps one JSON value in the cache folder, for any number of threads and processes.

    It is only a cache, so a file that is missing, damaged or cannot be written is no error.
    """

    def __init__(self, name: str) -> None:
        parent = folder()
        self.path = parent / name if parent else None

    def read(self) -> Any:
        """Returns the value, or None unless the file is exactly what `write` wrote."""
        try:
            checksum, _, body = (self.path.read_bytes() if self.path else b"").partition(b"\n")
        except OSError:
            return None
        return json.loads(body) if checksum == b"%08x" % zlib.crc32(body) else None

    def write(self, content: Any) -> None:
        """Replaces the file whole, so that a reader needs no lock. Call it inside `locked`."""
        if self.path is None:
            return
        body = json.dumps(content).encode()
        draft = self.path.with_suffix(f".{os.getpid()}")
        try:
            draft.write_bytes(b"%08x\n%s" % (zlib.crc32(body), body))
            draft.replace(self.path)
        except OSError:
            with contextlib.suppress(OSError):
                draft.unlink()

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if self.path is not None:
                with contextlib.suppress(OSError):
                    self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                    lock = stack.enter_context(self.path.with_suffix(".lock").open("w"))
                    fcntl.flock(lock, fcntl.LOCK_EX)
                    stack.callback(fcntl.flock, lock, fcntl.LOCK_UN)  # a fork may share the file
            yield
