"""Names the platform of this process, and refuses one that the gateway does not run on."""

import os
import sys

from gateway._errors import GatewayError, StatusCode

PLATFORM = f"linux-{os.uname().machine}" if sys.platform == "linux" else sys.platform
"""Op packs and runtime jars carry this name, and Machine.java spells it in the same way."""

_SUPPORTED = ("linux-x86_64", "linux-aarch64")
_SYSTEMS = {"darwin": "macOS", "win32": "Windows"}


def _has_glibc() -> bool:
    try:
        return bool(os.confstr("CS_GNU_LIBC_VERSION"))
    except (OSError, ValueError):  # musl declares the name but rejects it, and others lack it
        return False


def check() -> None:
    """Raises GatewayError on a platform that is not supported. It needs no native library."""
    if PLATFORM not in _SUPPORTED:
        raise GatewayError(
            "savedmodel-gateway runs on Linux only, on x86_64 or aarch64, and this is "
            f"{_SYSTEMS.get(PLATFORM, PLATFORM)}. Use a linux/amd64 or linux/arm64 container, or "
            "WSL 2 on Windows.",
            StatusCode.FAILED_PRECONDITION,
        )
    if not _has_glibc():
        raise GatewayError(
            "savedmodel-gateway needs glibc, as TensorFlow does, and this Python uses another C "
            "library, such as Alpine's musl. Use an image that is based on Debian, Ubuntu or "
            "Red Hat.",
            StatusCode.FAILED_PRECONDITION,
        )
