"""Looks at the folder, loads what the policy asks for, and has the core swap it in."""

import contextlib
import os
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gateway import _log, _native
from gateway._errors import CopyNeededError, GatewayError, StatusCode
from gateway._java import describe, wire
from gateway._load import loader
from gateway._load.plan import Version
from gateway._load.read import source
from gateway._load.watch.policy import Stamp, next_version


def _stamp(folder: Path) -> Stamp:
    files = set()
    for parent, _, names in os.walk(folder, followlinks=True):
        for path in (os.path.join(parent, name) for name in names):
            with contextlib.suppress(OSError):  # it has just been removed
                status = os.stat(path)
                files.add((path, status.st_size, status.st_mtime_ns))
    return frozenset(files)


class Watcher:
    """It has no thread: each language calls `poll` and `advance` from one of its own.

    It holds no claim on the model, which goes when its users have let go of it.
    """

    current: Version

    def __init__(
        self, folder: str | os.PathLike[str], options: loader.Options, pinned: int | None
    ) -> None:
        self._given = os.fspath(folder)
        self._folder = Path(folder).absolute()
        self._options = options
        self._pinned = pinned
        self._publisher = _native.Publisher()
        self._loading = threading.Lock()
        self._folders: dict[int, Path] = {}
        self._stamps: dict[int, Stamp] = {}
        self._failed: dict[int, Stamp] = {}
        self._serving: tuple[int, Stamp] = (-1, frozenset())
        self._due: int | None = None
        self._trouble = ""

    def _versions(self) -> dict[int, Path]:
        """Raises if there is none to serve."""
        shown = f'"{self._given}"'
        try:
            found = source.versions(self._folder)
        except OSError as error:
            raise GatewayError(
                f"{shown} cannot be watched: {error.strerror}. Give a local folder that holds "
                "version folders, such as 1/ and 2/.",
                StatusCode.NOT_FOUND,
            ) from None
        if not found:
            raise GatewayError(
                f"{shown} has no version folder. Put each version in one whose name is a number, "
                "such as 1/.",
                StatusCode.NOT_FOUND,
            )
        if self._pinned is not None and self._pinned not in found:
            raise GatewayError(
                f"{shown} has no version {self._pinned}. Pin one of these: "
                f"{', '.join(map(str, sorted(found)))}.",
                StatusCode.NOT_FOUND,
            )
        return found if self._pinned is None else {self._pinned: found[self._pinned]}

    def _serve(self, number: int, folder: Path, stamp: Stamp) -> None:
        handle, plan = loader.load(folder, self._options, f"{self._folder.name} version {number}")
        if _stamp(folder) != stamp:
            _native.retire(handle)
            raise GatewayError(f'"{folder}" changed while it was loaded.', StatusCode.UNAVAILABLE)
        old = self._publisher.swap(handle, wire.encode(describe.of_version(handle, plan)))
        self.current, self._serving = Version(handle, plan), (number, stamp)
        if old:
            _native.retire(old)

    def _reject(self, number: int, stamp: Stamp, error: Exception) -> None:
        self._failed[number] = stamp
        _log.log(
            "WARNING",
            f'Version {number} of "{self._given}" is not served, and will be tried again when it '
            f"changes. {error if isinstance(error, GatewayError) else repr(error)}",
        )

    def start(self) -> int:
        """Serves the newest version that loads. Returns a handle, which needs an owner."""
        _native.refuse_if_forked()
        owner = _native.Owner(self._publisher.open())
        failures: list[tuple[int, Stamp, GatewayError]] = []
        for number, folder in sorted(self._versions().items(), reverse=True):
            stamp = _stamp(folder)
            try:
                self._serve(number, folder, stamp)
            except GatewayError as error:
                failures.append((number, stamp, error))
                continue
            for failure in failures:
                self._reject(*failure)
            with contextlib.closing(owner):
                return owner.share()
        raise failures[0][2]

    def is_wanted(self) -> bool:
        return self._publisher.wanted()

    def poll(self) -> bool:
        """Whether a version is due."""
        served = self._serving[0]
        try:
            self._folders, self._trouble = self._versions(), ""
        except GatewayError as error:
            if self._trouble != str(error):
                _log.log("WARNING", f"Version {served} stays in service. {error}")
            self._folders, self._trouble = {}, str(error)
        oldest = served if served in self._folders else 0
        now = {n: _stamp(folder) for n, folder in self._folders.items() if n >= oldest}
        self._failed = {n: stamp for n, stamp in self._failed.items() if n in self._folders}
        self._due = next_version(now, self._stamps, self._failed, self._serving)
        self._stamps = now
        return self._due is not None

    def advance(self, classpath: Sequence[Any] = ()) -> None:
        """Loads the version that is due, while the present one serves."""
        with self._loading:
            if self._due is None or not self.is_wanted():
                return
            number, old = self._due, self._serving[0]
            self._options = replace(self._options, classpath=classpath)
            try:
                self._serve(number, self._folders[number], self._stamps[number])
            except CopyNeededError:
                raise
            except Exception as error:  # whatever is in that folder, the watch goes on
                self._reject(number, self._stamps[number], error)
            else:
                _log.log("INFO", f'"{self._given}" serves version {number} in place of {old}.')

    def wait(self) -> None:
        """Until no version is being loaded."""
        with self._loading:
            pass
