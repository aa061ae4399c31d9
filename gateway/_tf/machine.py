"""Names the platform of this process, and refuses one that the gateway does not run on."""

import os
import sys

from gateway._errors import GatewayError, StatusCode

PLATFORM = f"linux-{os.uname().machine}" if sys.platform == "linux" else sys.platform
"""Op packs and runtime jars carry this name, and Machine.java spells it in the same way."""


def check() -> None:
    if PLATFORM != "linux-x86_64":
        raise GatewayError(
            "savedmodel-gateway runs on Linux x86_64 only. Use a linux/amd64 container.",
            StatusCode.FAILED_PRECONDITION,
        )
