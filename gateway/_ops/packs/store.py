"""Unpacks op packs into a private cache, where a pack's folder is named by its content.

A file lock in that folder lets any number of threads and processes unpack at once.
"""

import contextlib
import fcntl
import hashlib
import os
import stat
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from gateway._errors import GatewayError, StatusCode
from gateway._files import archive, cache
from gateway._ops.packs.manifest import File, PackedLibrary
from gateway._ops.packs.pack import Pack
from gateway._tf import linking

_CHUNK = 1 << 20
_OTHER_FOLDER = f"Set {cache.FOLDER_VARIABLE} to a writable folder of your own."


def _make_root() -> Path:
    if parent := cache.folder():
        with contextlib.suppress(OSError):
            parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            (parent / "packs-v1").mkdir(mode=0o700, exist_ok=True)
            if os.access(parent / "packs-v1", os.W_OK):
                return parent / "packs-v1"
    # A container often has no home folder that can be written to.
    root = Path(tempfile.gettempdir(), f"savedmodel-gateway-packs-v1-{os.geteuid()}")
    root.mkdir(mode=0o700, exist_ok=True)
    return root


def _root() -> Path:
    """Returns the cache, if it is private: whoever can write there can run code in this process."""
    root = _make_root()
    found = root.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o022:
        raise GatewayError(
            f'Op packs are not unpacked into "{root}", because it is a link, or another user owns '
            f"it or can write to it. {_OTHER_FOLDER}",
            StatusCode.PERMISSION_DENIED,
        )
    return root


def _is_intact(path: Path, expected: File) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == expected.sha256


def _copy(source: IO[bytes], target: Path, expected: File) -> bool:
    """Copies no more than the size expected, and returns whether the content is as expected."""
    digest, left = hashlib.sha256(), expected.size
    with source, target.open("wb") as file:
        while chunk := source.read(min(left, _CHUNK)):
            digest.update(chunk)
            file.write(chunk)
            left -= len(chunk)
        return not left and not source.read(1) and digest.hexdigest() == expected.sha256


def _install(draft: Path, target: Path) -> None:
    """Renames a file into place, since another process may be running the one that is there."""
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft.replace(target)


def _unpack(pack: Pack, folder: Path, draft: Path) -> None:
    files = pack.manifest.files
    with pack.opened() as open_file:
        for name, expected in files.items():
            if not _copy(open_file(name), draft, expected):
                raise pack.damaged(f"{name} does not match its checksum")
            if not _is_intact(folder / name, expected):
                _install(draft, folder / name)


def _entry_point(library: PackedLibrary, folder: Path, draft: Path) -> Path:
    """Returns the file to load, which finds what the library links to inside the pack.

    The library's own search path leads to where it was built or installed.
    """
    path = folder / library.file
    if not library.needs:
        return path
    entry = path.with_name(f"{path.name}@linked")
    content = linking.with_neighbours(path.name, list(map(os.path.basename, library.needs)))
    if not entry.is_file() or entry.read_bytes() != content:
        draft.write_bytes(content)
        _install(draft, entry)
    return entry


def _check_manifest(pack: Pack) -> None:
    pack.check_fit()
    if not pack.folder.endswith(f"-{pack.digest[:16]}/"):
        raise pack.damaged("its manifest does not match the checksum in its folder's name")
    limit = archive.byte_limit()
    if sum(file.size for file in pack.manifest.files.values()) > limit:
        raise GatewayError(
            f"The {pack} unpacks to more than the limit of {limit} bytes. If you trust it, raise "
            f"{archive.LIMIT_VARIABLE}.",
            StatusCode.RESOURCE_EXHAUSTED,
        )


def unpack(pack: Pack, libraries: Iterable[PackedLibrary] = ()) -> list[str]:
    """Checks the pack, and returns the path to load for each of `libraries`.

    A jar is read through once for each state that it is seen in. The cached files that are about
    to be loaded are checked every time, and replaced if they have changed.
    """
    _check_manifest(pack)
    wanted = list(libraries)
    used = {name for library in wanted for name in (library.file, *library.needs)}
    try:
        folder = _root() / pack.digest
        folder.mkdir(mode=0o700, exist_ok=True)
        seen = folder / f".checked-{hashlib.sha256(ascii(pack.stamp).encode()).hexdigest()[:32]}"
        draft = folder / ".draft"
        with (folder / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                intact = (_is_intact(folder / name, pack.manifest.files[name]) for name in used)
                if not (seen.exists() and all(intact)):
                    _unpack(pack, folder, draft)
                    seen.touch()
                return [str(_entry_point(library, folder, draft)) for library in wanted]
            finally:
                draft.unlink(missing_ok=True)
                fcntl.flock(lock, fcntl.LOCK_UN)  # a fork may share the file
    except OSError as error:
        raise GatewayError(
            f"The {pack} cannot be unpacked: {error}. {_OTHER_FOLDER}", StatusCode.UNAVAILABLE
        ) from error
