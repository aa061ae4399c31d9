"""Takes in what a JVM tells the interpreter that it has started. Host.java is the other end."""

import os
from pathlib import Path

from gateway._files import locks, places
from gateway._java import wire
from gateway._java.wire import Record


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
        for byte in runtime["uses_bytes"]:  # Java's own locks end with its class loader
            locks.share_until_exit(Path(runtime["uses_file"]), int(byte))
    elif request["cache"]:
        given.cache, given.cache_is_named = Path(request["cache"]).absolute(), True
    return {}
