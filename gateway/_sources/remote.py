"""Names a file or folder that this process cannot open, and that a store lists and copies."""

import contextlib
import errno
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Protocol, TypeAlias

from gateway._errors import GatewayError

MOST_ENTRIES = 100_000

Parts: TypeAlias = tuple[str, ...]
"""This is a path below a store's root."""


class Entry(NamedTuple):
    """Describes a file or folder, with what a link leads to. Times are in nanoseconds."""

    is_folder: bool
    is_file: bool
    size: int
    modified: int
    inode: int
    changed: int
    """This is when its name or its content last changed, or zero if that is not known."""


class Store(Protocol):
    """Reaches the files below one root. A path must have been listed before it is used.

    Each method raises OSError, and may hang.
    """

    def describe(self, parts: Parts) -> Entry: ...

    def children(self, parts: Parts) -> Mapping[str, Entry]: ...

    def checksum(self, parts: Parts) -> str:
        """Returns a file's SHA-256, in hex."""

    def copy(self, parts: Parts, into: Path) -> None: ...

    def stage(self, folder: Path) -> "Store":
        """Copies a local folder to beside the root, and returns a store whose root is the copy."""

    def publish(self) -> None:
        """Puts that copy in the root's place."""


@dataclass(frozen=True)
class Remote:
    """Is a path in a store."""

    store: Store
    label: str
    """Messages call it this."""
    name: str
    parts: Parts = ()

    def __str__(self) -> str:
        return self.label

    def __truediv__(self, path: str) -> "Remote":
        parts = tuple(path.split("/"))
        label = f"{self.label.rstrip('/')}/{path}"
        return replace(self, label=label, name=parts[-1], parts=self.parts + parts)

    def find(self) -> Entry | None:
        try:
            return self.store.describe(self.parts)
        except FileNotFoundError:
            return None

    def children(self) -> Mapping[str, Entry]:
        found = self.store.children(self.parts)
        if any(name in ("", ".", "..") or "/" in name or "\0" in name for name in found):
            raise OSError(errno.EINVAL, "It holds a name that no file here can have")
        return found

    def walk(self, depth: int = MOST_ENTRIES) -> Iterator[tuple[str, Entry]]:
        """Yields what lies below it, parents first. A sub-folder that cannot be read is empty."""
        pending, count = [("", self.children(), 1)], 0
        while pending:
            parent, children, level = pending.pop()
            if (count := count + len(children)) > MOST_ENTRIES:
                raise GatewayError(
                    f'"{self}" holds over {MOST_ENTRIES:,} files and folders, which is the most '
                    "that is fetched. Give the model's own folder, with only what it needs."
                )
            for name, entry in sorted(children.items()):
                yield parent + name, entry
                if entry.is_folder and level < depth:
                    with contextlib.suppress(FileNotFoundError, PermissionError):
                        inner = (self / (parent + name)).children()
                        pending.append((f"{parent}{name}/", inner, level + 1))

    def outline(self, local: Path, depth: int = MOST_ENTRIES) -> None:
        """Makes a local folder with the same names, and empty files, for rules that read names."""
        local.mkdir(parents=True)
        for path, entry in self.walk(depth):
            (local / path).mkdir() if entry.is_folder else (local / path).touch()
