"""Implements a watch's storage for a folder that this process cannot open."""

import contextlib
import shutil
import threading
from collections.abc import Collection, Iterable
from pathlib import Path

from gateway import _native
from gateway._errors import GatewayError, StatusCode
from gateway._sources import received, source
from gateway._sources.remote import Remote
from gateway._watch import stamps, unfinished
from gateway._watch.stamps import Contents, File, Stamp


class RemoteFolder:
    """Keeps a copy of each version that it has fetched, until that is gone and another is due."""

    def __init__(self, folder: Remote) -> None:
        self._folder = folder
        self.name, self.label = folder.name, f'"{folder}"'
        with received.held() as held:
            self._local, self._kept = held / "files", _native.Scratch(str(held))
        self._names: dict[int, str] = {}
        self._fetching = threading.Lock()  # it guards the copies
        self._fetched: dict[int, Stamp] = {}

    def _path(self, number: int) -> Remote:
        return self._folder / self._names.get(number, str(number))

    def _remove(self, number: int) -> None:
        self._fetched.pop(number, None)
        shutil.rmtree(self._local / str(number), ignore_errors=True)

    def versions(self) -> Collection[int]:
        self._names = {
            number: name
            for name, entry in sorted(self._folder.children().items())
            if entry.is_folder and (number := source.version_number(name)) is not None
        }
        return self._names.keys()

    def stamp(self, number: int) -> Stamp:
        return stamps.of(self._path(number))

    def contents(self, number: int, files: Iterable[File]) -> Contents:
        found = {}
        for file in files:
            path = self._path(number) / file.path
            with contextlib.suppress(FileNotFoundError):
                found[file.path] = (
                    file.size if file.is_data else int(path.store.checksum(path.parts), 16)
                )
        return found

    def fetch(self, number: int, stamp: Stamp) -> Path:
        stamp.check()
        local = self._local / str(number)
        with self._fetching:
            if self._fetched.get(number) != stamp:
                self._remove(number)
                self._fetched[number] = Stamp()  # so that a part of it is removed too
                try:
                    received.fetch(self._path(number), local)
                except OSError as error:
                    raise GatewayError(
                        f'"{self._path(number)}" cannot be fetched: {error}.',
                        StatusCode.UNAVAILABLE,
                    ) from error
                self._fetched[number] = stamp
                for gone in self._fetched.keys() - self._names.keys():
                    self._remove(gone)
        unfinished.refuse_short(local, stamp, str(self._path(number)))
        return local
