"""Makes op packs of what Java found on its classpath. OpPacks.java is the other end."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gateway._files import scratch
from gateway._java import wire
from gateway._java.callback import Callback
from gateway._java.wire import Record
from gateway._ops.packs.pack import Opener, Pack, packs_in


@dataclass(frozen=True)
class _NestedPack(Pack):
    """Stands for a pack in a jar inside a jar, whose files only Java can read."""

    java: Callback

    @contextlib.contextmanager
    def opened(self) -> Iterator[Opener]:
        files = self.manifest.files
        sizes = [{"name": self.folder + name, "size": file.size} for name, file in files.items()]
        with scratch.temporary() as folder:
            copy = folder / "pack.zip"
            self.java.ask("copy_pack", label=self.label, files=sizes, into=copy.as_uri())
            with Pack(
                self.label, self.folder, self.content, copy, self.stamp
            ).opened() as open_file:
                yield open_file


def on_classpath(entries: Sequence[Record], java: Callback) -> list[Pack]:
    """Each entry is the path of a jar or folder, or else describes one pack in a nested jar."""

    def packs(entry: Record) -> Sequence[Pack]:
        if "path" in entry:
            return packs_in(entry["path"])
        manifest = wire.as_bytes(entry["manifest"])
        return [
            _NestedPack(entry["label"], entry["folder"], manifest, Path(), entry["stamp"], java)
        ]

    return [pack for entry in entries for pack in packs(entry)]
