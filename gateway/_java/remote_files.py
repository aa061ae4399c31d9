"""Reaches the files that only Java can: in a store, or on another machine.

ServedFiles.java and WebFile.java are the other end.
"""

import contextlib
import errno
import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from gateway import _native
from gateway._errors import GatewayError, StatusCode
from gateway._files import scratch
from gateway._java import replies, wire
from gateway._java.callback import Callback
from gateway._java.wire import Record
from gateway._sources import layouts, received, source, urls
from gateway._sources.remote import Entry, Parts, Remote


def _entry(fields: Record) -> Entry:
    is_folder = wire.as_flag(fields["is_folder"])
    size, modified, inode, changed = (
        int(fields[name]) for name in ("size", "modified", "inode", "changed")
    )
    return Entry(is_folder, size, modified, inode, changed, wire.as_flag(fields["is_atomic"]))


class _JavaStore:
    def __init__(self, callback: Record, address: str = "") -> None:
        self._java, self.address = Callback(callback), address

    def _ask(self, request: str, **fields: Any) -> Record:
        reply = self._java.ask(request, **fields)
        if "failure" in reply:
            said = urls.scrubbed(reply["text"], self.address).rstrip(".")
            raise OSError(getattr(errno, reply["failure"]), said)
        return reply

    def describe(self, parts: Parts) -> Entry:
        return _entry(self._ask("describe", parts=parts))

    def names(self, parts: Parts) -> Mapping[str, bool]:
        listed = self._ask("names", parts=parts)["children"]
        return {child["name"]: wire.as_flag(child["is_folder"]) for child in listed}

    def children(self, parts: Parts) -> Mapping[str, Entry]:
        listed = self._ask("list", parts=parts)["children"]
        return {child["name"]: _entry(child["entry"]) for child in listed}

    def checksum(self, parts: Parts) -> str:
        return str(self._ask("checksum", parts=parts)["checksum"])

    def copy(self, parts: Parts, into: Path, advance: Callable[[int], None]) -> None:
        try:
            while size := int(self._ask("copy", parts=parts, into=into.as_uri())["size"]):
                advance(size)
        except BaseException:
            with contextlib.suppress(GatewayError, OSError):
                self._ask("end_copy", into=into.as_uri())
            raise

    def stage(self, folder: Path) -> "_JavaStore":
        found = (path for path in folder.rglob("*") if path.is_file())
        files = [{"name": path.relative_to(folder), "from": path.as_uri()} for path in found]
        return _JavaStore(self._ask("stage", files=files)["callback"])

    def publish(self) -> None:
        self._ask("publish")


def remote(fields: Record) -> Remote:
    """Reads what Place.java gives in place of a path."""
    store, label = _JavaStore(fields["callback"], fields["address"]), urls.shown(fields["label"])
    name = urls.last_name(store.address) if store.address else fields["name"]
    return Remote(store, label, name or "model")


def choose(folder: Remote) -> Parts:
    """Returns the path of the model that a load would take from a folder."""
    try:
        return layouts.Search(folder, f'"{folder}"').required().steps
    except OSError as error:
        raise source.unreadable(f'"{folder}"', folder, error) from error


@functools.cache
def _libraries() -> tuple[Path, _native.Scratch]:
    """A library stays loaded, so its folder stays until the process ends."""
    with received.held() as folder:
        return folder, _native.Scratch(str(folder))


def receive_library(file: Remote) -> Path:
    try:
        path = _libraries()[0] / file.store.checksum(file.parts) / file.name
        if not path.exists():
            with received.held() as folder:
                received.fetch(file, folder / "files" / file.name, is_folder=False)
                path.parent.mkdir(exist_ok=True)
                (folder / "files" / file.name).replace(path)
                scratch.remove(folder)
    except OSError as error:
        raise GatewayError(
            f'The op library "{file}" cannot be fetched: {error}.', StatusCode.UNAVAILABLE
        ) from error
    replies.originals[str(path)] = file.label
    return path
