"""Finds the packs in a jar or folder, and reads them."""

import contextlib
import functools
import hashlib
import os
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from gateway._errors import GatewayError, StatusCode
from gateway._files import archive, places
from gateway._ops.packs import manifest
from gateway._ops.packs.manifest import Manifest
from gateway._tf import machine, wheel

Opener = Callable[[str], IO[bytes]]

_MANIFEST = re.compile(re.escape(manifest.ROOT) + "[^/]+/" + re.escape(manifest.FILE_NAME))
_FETCH_AGAIN = "Download or build it again."
# RuntimeError is zipfile's for a password, or a method that Python lacks.
_UNREADABLE: tuple[type[Exception], ...] = (*archive.DAMAGE, RuntimeError, UnicodeDecodeError)


@dataclass(frozen=True)
class Pack:
    """Stands for one op pack that has been found, and not yet checked or unpacked."""

    label: str
    """Messages use this name for the jar or folder that it is in."""
    folder: str
    """This is its folder in there, with a final slash."""
    content: bytes
    """These are the bytes of its manifest."""
    container: Path
    """This is the jar or folder to read its files from."""
    stamp: str
    """This changes when its files in the container do."""

    @property
    def digest(self) -> str:
        """Identifies the content, since the manifest holds the checksum of every file."""
        return hashlib.sha256(self.content).hexdigest()

    @functools.cached_property
    def manifest(self) -> Manifest:
        try:
            return manifest.decode(self.content)
        except manifest.NewerFormatError as error:
            raise GatewayError(
                f'The op pack in "{self.label}" has format {error}, and this release reads format '
                f"{manifest.FORMAT}. Upgrade savedmodel-gateway, or build the pack again.",
                StatusCode.FAILED_PRECONDITION,
            ) from None
        except ValueError as error:
            raise self.damaged(f"its manifest cannot be read: {error}") from None

    def __str__(self) -> str:
        return f'op pack {self.manifest.name} in "{self.label}"'

    def damaged(self, why: str) -> GatewayError:
        return GatewayError(
            f'The op pack in "{self.label}" is damaged: {why}. {_FETCH_AGAIN}', StatusCode.DATA_LOSS
        )

    def check_fit(self) -> None:
        """Raises unless it was built for this platform and this release of TensorFlow."""
        found, running = self.manifest, wheel.find()
        release = wheel.release_of(found.tensorflow)
        if found.platform != machine.PLATFORM:
            problem = f"{found.platform}, and this is {machine.PLATFORM}. Use"
        elif release != running.release:
            other = "Use a runtime jar with" if places.given.runtime else "Install"
            problem = (
                f"TensorFlow {found.tensorflow}, and TensorFlow {running.version} is running. "
                f"{other} TensorFlow {release}, or use"
            )
        else:
            return
        raise GatewayError(
            f"The {self} was built for {problem} a pack that was built here with "
            "`gateway ops pack`.",
            StatusCode.FAILED_PRECONDITION,
        )

    @contextlib.contextmanager
    def opened(self) -> Iterator[Opener]:
        """Yields a function that opens a file by its name in the manifest."""
        with _contents(self.container, self.label) as (names, open_entry):
            for name in self.manifest.files:
                if self.folder + name not in names:
                    raise self.damaged(f"it lacks {name}")
            yield lambda name: open_entry(self.folder + name)


def _file_stamp(path: Path) -> tuple[int, int]:
    found = path.stat()
    return found.st_size, int(found.st_mtime)


@contextlib.contextmanager
def _contents(container: Path, label: str) -> Iterator[tuple[dict[str, tuple[int, int]], Opener]]:
    """Yields a stamp for each file by its name, which a copy in a container's image has too."""
    try:
        if container.is_dir():
            files = (path for path in (container / manifest.ROOT).rglob("*") if path.is_file())
            stamps = {str(path.relative_to(container)): _file_stamp(path) for path in files}
            yield stamps, lambda name: (container / name).open("rb")
        else:
            with zipfile.ZipFile(container) as jar:
                entries = (x for x in jar.infolist() if x.filename.startswith(manifest.ROOT))
                yield {x.filename: (x.compress_size, x.CRC) for x in entries}, jar.open
    except _UNREADABLE as error:
        raise GatewayError(
            f'"{label}" is damaged, or is not a jar ({error}). {_FETCH_AGAIN}', StatusCode.DATA_LOSS
        ) from error


def packs_in(path: str | os.PathLike[str]) -> list[Pack]:
    """Returns the packs in a jar or folder, in the order of their folders' names."""
    container = Path(path).absolute()
    label, found = str(container), []
    try:
        with _contents(container, label) as (names, open_entry):
            for name in sorted(filter(_MANIFEST.fullmatch, names)):
                with open_entry(name) as file:
                    content = file.read(manifest.MAX_BYTES + 1)
                folder = name.removesuffix(manifest.FILE_NAME)
                stamp = ascii(sorted(x for x in names.items() if x[0].startswith(folder)))
                found.append(Pack(label, folder, content, container, stamp))
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        raise GatewayError(
            f'The op pack "{label}" cannot be read: {error.strerror}. Give the path of a jar that '
            "`gateway ops pack` wrote.",
            StatusCode.NOT_FOUND if missing else StatusCode.UNAVAILABLE,
        ) from error
    return found
