"""Looks at the folder, loads what the policy asks for, and has the core swap it in."""

import contextlib
import os
import threading
from collections.abc import Callable
from pathlib import Path

from gateway import _log, _native
from gateway._errors import GatewayError, StatusCode
from gateway._load import loader
from gateway._load.options import Options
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
    """Follows a folder of versions, and swaps each new one in once it has loaded.

    It has no thread of its own: its user calls `poll` and `advance` from one thread. Any thread may
    read `current` and call the other methods. It has no hold on the model, which is freed when its
    users have closed theirs.
    """

    current: Version

    def __init__(
        self, folder: str | os.PathLike[str], options: Options, pinned: int | None
    ) -> None:
        self._given = os.fspath(folder)
        self._folder = Path(folder).absolute()
        self._options = options
        self._pinned = pinned
        self._in_core = _native.Versions()
        self._describe: Callable[[Version], bytes] = lambda _: b""
        self._swapping = threading.Lock()
        self._loading = threading.Lock()
        self._folders: dict[int, Path] = {}
        self._stamps: dict[int, Stamp] = {}
        self._failed: dict[int, Stamp] = {}
        self._serving: tuple[int, Stamp] = (-1, frozenset())
        self._due: int | None = None
        self._trouble = ""

    def _versions(self) -> dict[int, Path]:
        """Lists the version folders that may be served, and raises if there is none."""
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
        hold, plan = loader.load(folder, self._options, f"{self._folder.name} version {number}")
        if _stamp(folder) != stamp:
            hold.close()
            raise GatewayError(f'"{folder}" changed while it was loaded.', StatusCode.UNAVAILABLE)
        version = Version(hold.id, plan)
        with self._swapping:
            description = self._describe(version)
            old = self._in_core.swap(hold.hand_over(), description)
            self.current, self._serving = version, (number, stamp)
        if old:
            _native.retire(old)

    def _reject(self, number: int, stamp: Stamp, error: Exception) -> None:
        self._failed[number] = stamp
        _log.log(
            "WARNING",
            f'Version {number} of "{self._given}" is not served, and will be tried again when it '
            f"changes. {error if isinstance(error, GatewayError) else repr(error)}",
        )

    def start(self) -> _native.Hold:
        """Serves the newest version that loads, and returns the first hold on the watched model."""
        _native.refuse_if_forked()
        hold = self._in_core.open()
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
            return hold
        raise failures[0][2]

    def describe_with(self, describe: Callable[[Version], bytes]) -> None:
        """Keeps a description of this and each later version in the core, for another binding."""
        with self._swapping:
            self._describe = describe
            self._in_core.describe(describe(self.current))

    def is_held(self) -> bool:
        """Says whether anybody still has a hold on the model. If not, the watch is over."""
        return self._in_core.is_held()

    def poll(self) -> bool:
        """Looks at the folder, and returns whether a version is due."""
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

    def advance(self) -> None:
        """Loads the version that is due, while the present one serves."""
        with self._loading:
            if self._due is None or not self.is_held():
                return
            number, old = self._due, self._serving[0]
            try:
                self._serve(number, self._folders[number], self._stamps[number])
            except Exception as error:  # whatever is in that folder, the watch goes on
                self._reject(number, self._stamps[number], error)
            else:
                _log.log("INFO", f'"{self._given}" serves version {number} in place of {old}.')

    def wait(self) -> None:
        """Waits until no version is being loaded."""
        with self._loading:
            pass
