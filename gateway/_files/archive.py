"""Unpacks a zip or tar archive, within limits and never outside its folder."""

import contextlib
import gzip
import shutil
import stat
import tarfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

from gateway._errors import GatewayError, StatusCode
from gateway._files import room

LIMIT_VARIABLE = "GATEWAY_MAX_UNPACKED_BYTES"
MAX_BYTES = 32 << 30
MAX_ENTRIES = 100_000
MAX_DEPTH = 64

DAMAGE: tuple[type[Exception], ...] = (
    EOFError,
    gzip.BadGzipFile,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)
with contextlib.suppress(ImportError):  # a Python can be built without it
    import lzma

    DAMAGE += (lzma.LZMAError,)


def byte_limit() -> int:
    return room.limit(LIMIT_VARIABLE, MAX_BYTES)


class _Gate:
    """Checks each entry of one archive against the limits, before it is written."""

    def __init__(self, folder: Path, shown: str) -> None:
        self._folder = folder
        self._shown = shown
        self._limit = byte_limit()
        self._bytes = 0
        self._entries = 0

    def refuse(self, why: str, code: StatusCode = StatusCode.INVALID_ARGUMENT) -> GatewayError:
        return GatewayError(f"{self._shown} {why}", code)

    def admit(self, name: str, size: int, *, plain: bool) -> Path:
        """Returns where to write the entry. zipfile and tarfile read no more than its `size`."""
        self._bytes += size
        self._entries += 1
        if self._bytes > self._limit:
            raise self.refuse(
                f"unpacks to more than the limit of {self._limit} bytes. Unpack it yourself and "
                f"load the folder, or raise {LIMIT_VARIABLE}.",
                StatusCode.RESOURCE_EXHAUSTED,
            )
        path = PurePosixPath(name.replace("\\", "/"))  # older Windows tools write backslashes
        if self._entries > MAX_ENTRIES or len(path.parts) > MAX_DEPTH:
            raise self.refuse(
                f"has more than {MAX_ENTRIES} entries, or folders more than {MAX_DEPTH} deep. "
                "Pack only the model's folder.",
                StatusCode.RESOURCE_EXHAUSTED,
            )
        if path.is_absolute() or ".." in path.parts:
            raise self.refuse(
                f'has the entry "{name}", which lies outside its folder. '
                "Pack it with relative paths."
            )
        if not plain:
            raise self.refuse(
                f'has the entry "{name}", which is a link or a device. Pack the files themselves, '
                "as `tar --dereference --hard-dereference` does."
            )
        return self._folder / path


def _write(target: Path, content: IO[bytes] | None) -> None:
    """Writes a file or, given no content, makes a folder."""
    (target.parent if content else target).mkdir(parents=True, exist_ok=True)
    if content:
        with content, target.open("wb") as file:
            shutil.copyfileobj(content, file)


def _unpack_zip(path: Path, gate: _Gate) -> None:
    with zipfile.ZipFile(path) as archive:
        entries = archive.infolist()
        targets = [
            gate.admit(e.filename, e.file_size, plain=not stat.S_ISLNK(e.external_attr >> 16))
            for e in entries
        ]
        for entry, target in zip(entries, targets, strict=True):
            is_folder = entry.filename.endswith(("/", "\\"))
            try:
                _write(target, None if is_folder else archive.open(entry))
            except RuntimeError as error:  # a password, or a method that Python lacks
                raise gate.refuse(f"cannot be unpacked: {error}. Unpack it yourself.") from error


def _unpack_tar(path: Path, gate: _Gate) -> None:
    with tarfile.open(path) as archive:
        for entry in archive:
            target = gate.admit(entry.name, entry.size, plain=entry.isfile() or entry.isdir())
            _write(target, archive.extractfile(entry))


def unpack(path: Path, folder: Path, shown: str) -> None:
    """Unpacks the archive into the folder. It raises one of DAMAGE for a broken archive."""
    (_unpack_tar if tarfile.is_tarfile(path) else _unpack_zip)(path, _Gate(folder, shown))
