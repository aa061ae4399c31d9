"""Names a file or folder that this process cannot open, and that a store lists and copies."""

import contextlib
import errno
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Protocol, TypeAlias, TypeVar, runtime_checkable

from gateway._errors import GatewayError

MOST_ENTRIES = 100_000
UNKNOWN_SIZE = -1
_PAUSES = (0.2, 0.5, 1, 2)  # seconds

_T = TypeVar("_T")
Parts: TypeAlias = tuple[str, ...]
"""This is a path below a store's root."""


class Entry(NamedTuple):
    """Describes a file or folder, with what a link leads to. Times are in nanoseconds."""

    is_folder: bool
    size: int = 0
    modified: int = 0
    inode: int = 0
    """In an object store, this is a hash of the ETag. It is zero if there is no inode or ETag."""
    changed: int = 0
    """This is when its name or its content last changed, or zero if that is not known."""
    is_atomic: bool = False
    """This says that the file cannot be seen until it is whole."""


FOLDER = Entry(is_folder=True)


class Store(Protocol):
    """Reaches the files below one root. A path must have been listed before it is used.

    Each method raises OSError, and may hang. EAGAIN says that the client has not tried again,
    although that might succeed.
    """

    @property
    def address(self) -> str:
        """This is the root's URL, with any credentials. It is empty for the caller's own files."""

    def describe(self, parts: Parts) -> Entry: ...

    def names(self, parts: Parts) -> Mapping[str, bool]:
        """Lists a folder with the fewest requests. A value is true for a sub-folder."""

    def children(self, parts: Parts) -> Mapping[str, Entry]: ...

    def checksum(self, parts: Parts) -> str:
        """Returns a file's SHA-256 in hex, or "" if reading it costs as much as copying it."""

    def copy(self, parts: Parts, into: Path, advance: Callable[[int], None]) -> None:
        """Calls `advance` with the size of each piece, and stops if that raises."""


@runtime_checkable
class Destination(Store, Protocol):
    """Is a store whose root a save can replace."""

    def stage(self, folder: Path) -> Store:
        """Copies a local folder to beside the root, and returns a store whose root is the copy."""

    def publish(self) -> None:
        """Puts that copy in the root's place."""


def retried(request: Callable[[], _T]) -> _T:
    for pause in _PAUSES:
        with contextlib.suppress(BlockingIOError):  # which is EAGAIN
            return request()
        time.sleep(pause)
    return request()


def _usable(listed: Mapping[str, _T]) -> dict[str, _T]:
    """An object's name is any text, but a model cannot refer to a name that no file can have."""
    return {
        name: value
        for name, value in listed.items()
        if name not in ("", ".", "..") and "/" not in name and "\0" not in name
    }


@dataclass(frozen=True)
class Remote:
    """Is a path in a store."""

    store: Store
    label: str
    """Messages call it this. It has no credentials."""
    name: str
    parts: Parts = ()

    def __str__(self) -> str:
        return self.label

    def joinpath(self, *names: str) -> "Remote":
        if not (parts := tuple(part for name in names for part in name.split("/") if part)):
            return self
        label = "/".join((self.label.rstrip("/"), *parts))
        return replace(self, label=label, name=parts[-1], parts=self.parts + parts)

    @property
    def parent(self) -> "Remote | None":
        """This is None for the root, since a store reaches nothing outside that."""
        if not (parts := self.parts):
            return None
        label = self.label.rpartition("/")[0]
        return Remote(self.store, label, label.rpartition("/")[2], parts[:-1])

    def describe(self) -> Entry | None:
        try:
            return retried(lambda: self.store.describe(self.parts))
        except FileNotFoundError:
            return None

    def find(self, *steps: str) -> "Remote | None":
        """Returns the file at that path below this folder, which need not have been listed."""
        for depth, step in enumerate(steps):
            is_folder = depth < len(steps) - 1
            if self.joinpath(*steps[:depth]).names().get(step) is not is_folder:
                return None
        return self.joinpath(*steps) if steps else None

    def names(self) -> Mapping[str, bool]:
        found = _usable(self.store.names(self.parts))
        if self.store.address and not found:  # clients differ on a prefix that no object has
            raise FileNotFoundError(errno.ENOENT, "No such file or directory")
        return found

    def walk(self) -> Iterator[tuple[str, Entry]]:
        """Yields what lies below it, parents first. A sub-folder that cannot be read is empty."""
        pending, count = [("", self.store.children(self.parts))], 0
        while pending:
            parent, children = pending.pop()
            if (count := count + len(children)) > MOST_ENTRIES:
                raise GatewayError(
                    f'"{self}" holds over {MOST_ENTRIES:,} files and folders, which is the most '
                    "that is fetched. Give the model's own folder, with only what it needs."
                )
            for name, entry in sorted(_usable(children).items()):
                yield parent + name, entry
                if entry.is_folder:
                    with contextlib.suppress(FileNotFoundError, PermissionError):
                        inner = self.store.children(self.joinpath(parent, name).parts)
                        pending.append((f"{parent}{name}/", inner))

    def outline(self, local: Path) -> None:
        """Makes a local folder with the same names, and empty files, for rules that read names."""
        local.mkdir(parents=True)
        for path, entry in self.walk():
            (local / path).mkdir() if entry.is_folder else (local / path).touch()
