"""Makes op packs of what Java found on its classpath. OpPacks.java is the other end."""

from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from gateway._java import wire
from gateway._java.replies import CopyNeeded
from gateway._java.wire import Record
from gateway._ops.packs.pack import Pack, packs_in


class _UncopiedPack(Pack):
    """Stands for a pack in a jar inside a jar, whose files only Java can read."""

    def opened(self) -> NoReturn:
        files = self.manifest.files
        sizes = [{"name": self.folder + name, "size": file.size} for name, file in files.items()]
        raise CopyNeeded({"label": self.label, "folder": self.folder, "files": sizes})


def _nested(entry: Record) -> Pack:
    kind = Pack if "copy" in entry else _UncopiedPack
    manifest, copy = wire.as_bytes(entry["manifest"]), Path(entry.get("copy", ""))
    return kind(entry["label"], entry["folder"], manifest, copy, entry["stamp"])


def on_classpath(entries: Sequence[Record]) -> list[Pack]:
    """Each entry is the path of a jar or folder, or else describes one pack in a nested jar."""
    return [
        pack
        for entry in entries
        for pack in (packs_in(entry["path"]) if "path" in entry else [_nested(entry)])
    ]
