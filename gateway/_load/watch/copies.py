"""Copies the files that a version still needs after its load, since its folder may be removed."""

import contextlib
import os
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from google.protobuf.message import DecodeError

from gateway import _native
from gateway._errors import GatewayError, StatusCode
from gateway._load.read import files, saved_model
from gateway._load.read.source import MODEL_FILES, Source

_OLDEST = 3600  # seconds
ASSETS = ("assets",)
WHOLE = (*MODEL_FILES, "assets", "assets.extra", "variables")


@dataclass(frozen=True)
class Copy:
    """Keeps a temporary folder, until it is released and no model that came from it is left."""

    source: Source
    kept: _native.Scratch
    files: Sequence[Path]

    def is_whole(self) -> bool:
        """Looks at its files, and keeps them young, since a cleaner removes old temporary files."""
        try:
            for file in self.files:
                if file.stat().st_mtime < time.time() - _OLDEST:
                    os.utime(file)
        except FileNotFoundError:
            return False
        return True


def reads_assets_in_calls(found: Source, tags: Sequence[str]) -> bool:
    if next(files.under(found.folder, "assets"), None) is None:
        return False
    with contextlib.suppress(DecodeError, LookupError):  # the load will word it
        return files.reads_assets_in_calls(saved_model.read(found, tags))
    return False


def make(found: Source, copied: Collection[str]) -> Copy:
    """Makes a folder that has copies of these entries, and links to the others."""
    import shutil  # these bring compression libraries, which a plain load must not wait for

    from gateway._files import scratch

    try:
        with scratch.held() as held:
            (folder := held / "files" / found.folder.name).mkdir(parents=True)
            written = [held / "lock"]
            for name in os.listdir(found.folder):
                if name not in copied:
                    (folder / name).symlink_to(found.folder / name)
                    continue
                for path in files.under(found.folder, name):
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    written.append(shutil.copyfile(found.folder / path, folder / path))
            return Copy(Source(found.name, folder, held), _native.Scratch(str(held)), written)
    except OSError as error:
        raise GatewayError(
            f'Model "{found.name}" cannot be copied to a temporary folder: {error}. Make its files '
            "readable, and make room there or name another, with TMPDIR or java.io.tmpdir.",
            StatusCode.UNAVAILABLE,
        ) from None
