"""Takes in what a JVM tells the interpreter that it has started. Host.java is the other end."""

import contextlib
import fcntl
import functools
import os
import struct
from pathlib import Path

from gateway._files import places
from gateway._java import wire
from gateway._java.wire import Record


@functools.cache
def _keep_in_cache(uses_file: str, byte: int) -> None:
    """Shares a layer's lock, as Uses.java does, but until the process ends.

    Java's own lock ends when its class loader is collected. This kind belongs to the open file.
    """
    with contextlib.suppress(OSError):
        file = os.open(uses_file, os.O_RDONLY)
        lock = struct.pack("hhqqi", fcntl.F_RDLCK, os.SEEK_SET, byte, 1, 0)
        fcntl.fcntl(file, fcntl.F_OFD_SETLK, lock)


def settle(request: Record) -> Record:
    """Each class loader sends this before its first request."""
    given, temporary = places.given, request["temporary"]
    # Java ignores TMPDIR, so its default says nothing about the user's wishes.
    if temporary != "/tmp" and os.access(temporary, os.W_OK):
        given.temporary = Path(temporary).absolute()
    if runtime := request.get("runtime"):
        given.runtime = runtime["name"]
        given.cache = Path(runtime["cache"])
        given.cache_is_named = wire.as_flag(runtime["cache_is_named"])
        for byte in runtime["uses_bytes"]:
            _keep_in_cache(runtime["uses_file"], int(byte))
    elif request["cache"]:
        given.cache, given.cache_is_named = Path(request["cache"]).absolute(), True
    return {}
