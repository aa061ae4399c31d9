"""Copies the files that a version still needs after its load, since its folder may be removed."""

import contextlib
import os
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from google.protobuf.message import DecodeError

from gateway import _native
from gateway._errors import GatewayError, StatusCode
from gateway._graph import files, saved_model
from gateway._sources.layouts import MODEL_FILES
from gateway._sources.source import Source

_OLDEST = 3600  # seconds
ASSETS = ("assets",)
WHOLE = (*MODEL_FILES, "assets", "assets.extra", "variables")


@dataclass(frozen=True)
class Copy:
    """Keeps a temporary folder, until it is released and no model that came from it is left."""

    source: Source
    kept: _native.Scratch
    files: Sequence[Path]
    """These are copies, and are relative to the model's folder."""
    links: Sequence[str]

    @property
    def _lock(self) -> Path:
        assert self.source.scratch
        return self.source.scratch / "lock"

    def is_whole(self) -> bool:
        """Looks at its files, and keeps them young, since a cleaner removes old temporary files."""
        folder = self.source.folder
        try:
            for file in (self._lock, *map(folder.joinpath, [*self.files, *map(Path, self.links)])):
                if file.lstat().st_mtime < time.time() - _OLDEST:
                    os.utime(file, follow_symlinks=False)
        except FileNotFoundError:
            return False
        return True

    def fill(self, original: Path) -> None:
        """Adds what is missing. A running model never sees a file half written."""
        import shutil  # it brings compression libraries, which a plain load must not wait for

        folder, top = self.source.folder, self._lock.parent
        try:
            top.mkdir(0o700, exist_ok=True)
            if top.lstat().st_uid != os.geteuid():
                raise PermissionError(f"{top} now belongs to another user")
            self._lock.touch()
            folder.mkdir(parents=True, exist_ok=True)
            for name in self.links:
                if not (folder / name).is_symlink():
                    (folder / name).symlink_to(original / name)
            for path in self.files:
                if not (folder / path).exists():
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(original / path, top / "part").rename(folder / path)
        except OSError as error:
            raise _failure(self.source.name, error) from None

    def with_checkpoint_of(self, saved: Path) -> "Copy":
        """Replaces the checkpoint, if it has one, by that of a save of the same model."""
        old = [path for path in self.files if path.parts[0] == "variables"]
        for path in old:
            (self.source.folder / path).unlink(missing_ok=True)
        new = files.under(saved, "variables") if old else ()
        renewed = replace(self, files=[*(path for path in self.files if path not in old), *new])
        renewed.fill(saved)
        return renewed


def _failure(name: str, error: OSError) -> GatewayError:
    return GatewayError(
        f'Model "{name}" cannot be copied to a temporary folder: {error}. Make its files readable, '
        "and make room there or name another, with TMPDIR or java.io.tmpdir.",
        StatusCode.UNAVAILABLE,
    )


def reads_assets_in_calls(found: Source, tags: Sequence[str]) -> bool:
    if next(files.under(found.folder, "assets"), None) is None:
        return False
    with contextlib.suppress(DecodeError, LookupError):  # the load will word it
        return files.reads_assets_in_calls(saved_model.read(found, tags))
    return False


def make(found: Source, copied: Collection[str]) -> Copy:
    """Makes a folder that has copies of these entries, and links to the others.

    A model that was fetched or unpacked is such a folder already.
    """
    from gateway._files import scratch  # it brings shutil

    try:
        entries = os.listdir(found.folder)
        paths = [p for name in entries if name in copied for p in files.under(found.folder, name)]
        if found.scratch:
            return Copy(found, _native.Scratch(str(found.scratch)), paths, [])
        with scratch.held() as held:
            copy = Copy(
                replace(found, folder=held / "files" / found.folder.name, scratch=held),
                _native.Scratch(str(held)),
                paths,
                [name for name in entries if name not in copied],
            )
            copy.fill(found.folder)
            return copy
    except OSError as error:
        raise _failure(found.name, error) from None
