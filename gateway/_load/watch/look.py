"""Reads the watched folder."""

import contextlib
import os
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gateway._errors import GatewayError, StatusCode
from gateway._load.read import source
from gateway._load.watch import stamps
from gateway._load.watch.stamps import EXTRAS, Contents, Stamp


@dataclass(frozen=True)
class Served:
    """Describes the files that the served version came from."""

    number: int = -1
    stamp: Stamp = field(default_factory=Stamp)
    contents: Contents = field(default_factory=dict)


@dataclass(frozen=True)
class Look:
    """Holds what was in the folder."""

    shown: str
    """Messages call the folder this."""
    at: float
    """It ended then, by the monotonic clock, so slow looks leave a whole interval between them."""
    folders: Mapping[int, Path] = field(default_factory=dict)
    stamps: Mapping[int, Stamp] = field(default_factory=dict)
    failure: str = ""
    """This says why it could not be read."""

    def problem(self, pinned: int | None) -> GatewayError | None:
        """Says why there is no version to serve, if there is none."""
        if self.failure:
            text = (
                f"cannot be watched: {self.failure}. Give a local folder that holds version "
                "folders, such as 1/ and 2/."
            )
        elif not self.folders:
            text = (
                "has no version folder. Put each version in one whose name is a number, such as 1/."
            )
        elif pinned is not None and pinned not in self.folders:
            numbers = ", ".join(map(str, sorted(self.folders)))
            text = f"has no version {pinned}. Pin one of these: {numbers}."
        else:
            return None
        return GatewayError(f"{self.shown} {text}", StatusCode.NOT_FOUND)


class Lookout:
    """Takes the looks of one watch, on one thread. No lock is held, since a read may hang."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.shown, self.folder = f'"{os.fspath(folder)}"', Path(folder).absolute()
        self._compared: tuple[Served, Stamp] | None = None

    def take(self, served: int, others: Collection[int | None]) -> Look:
        """Stamps the versions that the policy may choose, and those others."""
        try:
            found = source.versions(self.folder)
        except OSError as error:
            return Look(self.shown, time.monotonic(), failure=str(error.strerror))
        oldest = served if served in found else 0
        wanted = (number for number in found if number >= oldest or number in others)
        stamped = {number: stamps.of(found[number]) for number in wanted}
        return Look(self.shown, time.monotonic(), found, stamped)

    def restamp(self, served: Served, seen: Look, *, is_written: bool) -> Stamp:
        """Returns the version's new stamp if it is still the served model, and else its old one.

        A file that no load reads does not count, and nor does a new asset, which the graph cannot
        name. The extras do not count once calls have written state, which a load would lose.
        """
        stamp = seen.stamps.get(served.number, served.stamp)
        if stamp == served.stamp or stamp.problem or (served, stamp) == self._compared:
            return served.stamp
        files = [file for file in stamp.read if not file.is_asset or file.path in served.contents]
        same = {file.path for file in files if file in served.stamp.files}
        with contextlib.suppress(OSError):
            changed = (file for file in files if file.path not in same)
            now = {path: crc for path, crc in served.contents.items() if path in same}
            now.update(stamps.contents(seen.folders[served.number], changed))
            differing = {path for path, _ in now.items() ^ served.contents.items()}
            if not differing or (is_written and differing <= EXTRAS):
                return stamp
            self._compared = served, stamp
        return served.stamp
