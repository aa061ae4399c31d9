"""Refuses a version whose files are still being written, as far as that can be seen."""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from gateway._errors import GatewayError, StatusCode
from gateway._graph import sizes
from gateway._watch.stamps import Stamp


def _open_for_writing() -> Iterator[Path]:
    """Yields the entries of /proc/*/fd. Those of other users and containers cannot be seen."""
    for process in filter(str.isdecimal, os.listdir("/proc")):
        with contextlib.suppress(OSError), os.scandir(f"/proc/{process}/fd") as entries:
            for entry in entries:
                with contextlib.suppress(OSError):
                    if entry.stat(follow_symlinks=False).st_mode & stat.S_IWUSR:
                        yield Path(entry)


def refuse_short(folder: Path, label: str) -> None:
    for path, size in sizes.recorded(folder).items():
        if (found := (folder / path).stat().st_size if (folder / path).exists() else 0) < size:
            raise GatewayError(
                f'"{label}/{path}" has {found:,} of the {size:,} bytes that it was exported with. '
                f"Finish the copy or, if you have edited it, delete {sizes.FILE}.",
                StatusCode.UNAVAILABLE,
            )


def refuse_open(folder: Path, stamp: Stamp) -> None:
    # Names are compared first, since looking at another process's file may hang.
    paths = [folder / file.path for file in stamp.read if file.is_asset]
    names = {os.path.basename(os.path.realpath(path)) for path in paths}
    for descriptor in _open_for_writing() if paths else ():  # other files fail to load if cut
        with contextlib.suppress(OSError):
            if descriptor.readlink().name in names and (
                held := next(filter(descriptor.samefile, paths), None)
            ):
                raise GatewayError(
                    f'"{held}" is still open for writing, in process {descriptor.parts[2]}. Finish '
                    "the copy, or copy under a name that is not a number and then rename.",
                    StatusCode.UNAVAILABLE,
                )
