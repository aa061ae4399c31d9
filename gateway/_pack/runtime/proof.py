"""Tries a new runtime jar as a host with no Python would: from `java`, with an empty cache."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from gateway._errors import GatewayError, StatusCode
from gateway._files import cache, scratch
from gateway._java import environment

_ROOM = 2 * 10**9


def check_possible() -> None:
    """Raises if a trial could not be made, which is better found before a minute of packing."""
    environment.java()
    found = os.statvfs(folder := scratch.parent())
    is_noexec = not cache.runs_code(folder)
    if is_noexec or found.f_bavail * found.f_frsize < _ROOM:
        why = "is mounted noexec" if is_noexec else "has less than 2 GB free"
        raise GatewayError(
            f'The new jar is tried in the temporary folder "{folder}", which {why}. Name another '
            "with TMPDIR.",
            StatusCode.FAILED_PRECONDITION,
        )


def load_from(jar: Path, models: Sequence[str], tags: Sequence[str], folder: Path) -> list[str]:
    """Loads the models, and returns what was warned of. It raises if anything fails."""
    flags = [f"-Djava.io.tmpdir={folder}", f"-Dgateway.cache={folder / 'cache'}"]
    arguments = [*(word for tag in tags for word in ("--tag", tag)), *map(os.path.abspath, models)]
    done = subprocess.run(
        [environment.java(), *flags, "-jar", jar.absolute(), "doctor", *arguments],
        env={"LANG": "C.UTF-8"},
        cwd=folder,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode:
        said = (done.stdout + done.stderr).rstrip()
        raise GatewayError(
            f"The new runtime failed its trial, and no jar was written.\n{said}",
            StatusCode.FAILED_PRECONDITION,
        )
    return [line for line in done.stderr.splitlines() if line.startswith("WARNING: Model")]
