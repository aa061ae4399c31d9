"""Reads a limit on disk space, and recognises a disk that is full."""

import errno
import os

from gateway._errors import GatewayError

FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def limit(variable: str, default: int) -> int:
    """Returns the bytes that an environment variable allows."""
    text = os.environ.get(variable, str(default))
    if not text.isdecimal():
        raise GatewayError(f'{variable} is "{text}". Set it to a number of bytes.')
    return int(text)
