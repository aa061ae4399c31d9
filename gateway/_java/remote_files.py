"""Reaches the files of a JVM on another machine. ServedFiles.java is the other end."""

import errno
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gateway import _native
from gateway._errors import GatewayError, StatusCode
from gateway._files import scratch
from gateway._java import replies, wire
from gateway._java.callback import Callback
from gateway._java.wire import Record
from gateway._sources import received
from gateway._sources.remote import Entry, Parts, Remote


def _entry(fields: Record) -> Entry:
    numbers = {name: int(fields[name]) for name in ("size", "modified", "inode", "changed")}
    return Entry(wire.as_flag(fields["is_folder"]), wire.as_flag(fields["is_file"]), **numbers)


class _JavaStore:
    def __init__(self, address: Record) -> None:
        self._java = Callback(address)

    def _ask(self, request: str, **fields: Any) -> Record:
        reply = self._java.ask(request, **fields)
        if "failure" in reply:
            raise OSError(getattr(errno, reply["failure"]), reply["text"])
        return reply

    def describe(self, parts: Parts) -> Entry:
        return _entry(self._ask("describe", parts=parts))

    def children(self, parts: Parts) -> Mapping[str, Entry]:
        listed = self._ask("list", parts=parts)["children"]
        return {child["name"]: _entry(child["entry"]) for child in listed}

    def checksum(self, parts: Parts) -> str:
        return str(self._ask("checksum", parts=parts)["checksum"])

    def copy(self, parts: Parts, into: Path) -> None:
        self._ask("copy", parts=parts, into=into.as_uri())

    def stage(self, folder: Path) -> "_JavaStore":
        found = (path for path in folder.rglob("*") if path.is_file())
        files = [{"name": path.relative_to(folder), "from": path.as_uri()} for path in found]
        return _JavaStore(self._ask("stage", files=files)["callback"])

    def publish(self) -> None:
        self._ask("publish")


def remote(fields: Record) -> Remote:
    """Reads what Place.java gives a host that does not share its files."""
    is_plain = fields["given"] and "://" not in fields["given"]  # or an error is to quote it
    label = fields["label"] if is_plain else fields["given"]
    return Remote(_JavaStore(fields["callback"]), label, fields["name"] or "model")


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
                received.fetch(file, folder / "files" / file.name)
                path.parent.mkdir(exist_ok=True)
                (folder / "files" / file.name).replace(path)
                scratch.remove(folder)
    except OSError as error:
        raise GatewayError(
            f'The op library "{file}" cannot be fetched: {error}.', StatusCode.UNAVAILABLE
        ) from error
    replies.originals[str(path)] = file.label
    return path
