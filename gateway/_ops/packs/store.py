"""Unpacks op packs into the cache, where a pack's folder is named by its content.

A file lock in that folder lets any number of threads and processes unpack at once. A pack that is
there already can be used where the cache cannot be written, as in a container's image.
"""

import contextlib
import hashlib
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from gateway._errors import GatewayError, StatusCode
from gateway._files import archive, cache, scratch
from gateway._files.cache import Cache
from gateway._ops.packs.manifest import File, PackedLibrary
from gateway._ops.packs.pack import Pack
from gateway._tf import linking

_ROOT = "packs-v1"
_LOCK = ".lock"
_CHUNK = 1 << 20
_KEPT_SECONDS = 7 * 24 * 3600
_CHECKED_TIME = 946_684_800
"""A file is given this time once it has matched its checksum, and any write changes it."""


def _writable() -> Cache:
    """Returns the cache or, since a container often has no home to write to, a temporary one."""
    found = cache.find()
    with contextlib.suppress(OSError):
        if found and found.trusts(found.make(found.folder)):
            root = found.make(found.folder / _ROOT)
            if os.access(root, os.W_OK) and cache.runs_code(root):
                return found
    found = cache.own_in(Path(os.path.realpath(scratch.parent())))
    if not cache.runs_code(found.folder.parent):
        raise GatewayError(
            "Op packs have no folder to run from: the cache cannot be written or is mounted "
            f'noexec, and the temporary folder "{found.folder.parent}" is mounted noexec. Set '
            f"{cache.FOLDER_VARIABLE} to a writable folder that allows code to run.",
            StatusCode.FAILED_PRECONDITION,
        )
    return found


def _is_intact(found: Cache, path: Path, expected: File) -> bool:
    if not path.is_file() or not found.trusts(path):
        return False
    now = path.stat()
    if (now.st_size, now.st_mtime) == (expected.size, _CHECKED_TIME):
        return True
    return matches(path, expected)


def matches(path: Path, expected: File) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == expected.sha256


def _copy(source: IO[bytes], target: Path, expected: File) -> bool:
    """Copies no more than the size expected, and returns whether the content is as expected."""
    digest, left = hashlib.sha256(), expected.size
    with source, open(target, "wb", opener=cache.opener) as file:
        while chunk := source.read(min(left, _CHUNK)):
            digest.update(chunk)
            file.write(chunk)
            left -= len(chunk)
        return not left and not source.read(1) and digest.hexdigest() == expected.sha256


def _checked_files(pack: Pack, draft: Path) -> Iterator[tuple[str, File]]:
    """Yields each of the pack's files once it is in `draft`, and raises for a damaged one."""
    with pack.opened() as open_file:
        for name, expected in pack.manifest.files.items():
            if not _copy(open_file(name), draft, expected):
                raise pack.damaged(f"{name} does not match its checksum")
            yield name, expected


def _install(found: Cache, draft: Path, target: Path) -> None:
    """Renames a file into place, since another process may be running the one that is there."""
    with draft.open("rb") as file:
        os.fsync(file.fileno())  # or its time could outlast its content in a power cut
    os.utime(draft, (_CHECKED_TIME, _CHECKED_TIME))
    draft.replace(found.make(target.parent) / target.name)


def _entry_point(library: PackedLibrary, folder: Path) -> tuple[Path, bytes]:
    """Returns the file to load and, unless that is the library itself, what it must hold.

    It finds what the library links to inside the pack. The library's own search path leads to where
    it was built or installed.
    """
    path = folder / library.file
    if not library.needs:
        return path, b""
    content = linking.with_neighbours(path.name, list(map(os.path.basename, library.needs)))
    return path.with_name(f"{path.name}@linked"), content


def _holds(found: Cache, path: Path, content: bytes) -> bool:
    return not content or (path.is_file() and found.trusts(path) and path.read_bytes() == content)


def _unpack(pack: Pack, found: Cache, folder: Path) -> None:
    draft = folder / ".draft"
    for inner in [path for path in folder.rglob("*") if path.is_dir() and not found.trusts(path)]:
        scratch.remove(inner)
    try:
        for name, expected in _checked_files(pack, draft):
            if not _is_intact(found, folder / name, expected):
                _install(found, draft, folder / name)
        for path, content in (_entry_point(each, folder) for each in pack.manifest.libraries):
            if not _holds(found, path, content):
                with open(draft, "wb", opener=cache.opener) as file:
                    file.write(content)
                _install(found, draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _is_ready(pack: Pack, found: Cache, wanted: Sequence[PackedLibrary]) -> bool:
    folder = found.folder / _ROOT / pack.digest
    used = {name for library in wanted for name in (library.file, *library.needs)}
    return all(
        _is_intact(found, folder / name, pack.manifest.files[name]) for name in used
    ) and all(_holds(found, *_entry_point(library, folder)) for library in wanted)


def _seen(pack: Pack, folder: Path) -> Path:
    """Returns the file which marks that a jar in this state has been read through."""
    return folder / f".checked-{hashlib.sha256(ascii(pack.stamp).encode()).hexdigest()[:32]}"


def _read_only(pack: Pack, wanted: Sequence[PackedLibrary]) -> Path | None:
    """Returns the pack's folder if it is ready in a cache that this process cannot write."""
    with contextlib.suppress(OSError):
        if found := cache.find():
            folder = found.folder / _ROOT / pack.digest
            is_usable = not os.access(folder, os.W_OK) and cache.runs_code(folder)
            if is_usable and _is_ready(pack, found, wanted):
                if not _seen(pack, folder).exists():
                    for _ in _checked_files(pack, Path(os.devnull)):
                        pass
                return folder
    return None


def _remove_unused(root: Path) -> None:
    """Removes the packs that no load has asked for lately. Libraries that are loaded live on."""
    for lock in root.glob(f"*/{_LOCK}"):
        with contextlib.suppress(OSError), cache.locked(lock, waits=False):
            if lock.stat().st_mtime < time.time() - _KEPT_SECONDS:
                scratch.remove(lock.parent)


def _written(pack: Pack, wanted: Sequence[PackedLibrary]) -> Path:
    found = _writable()
    root = found.make(found.folder / _ROOT)
    refusal = GatewayError(
        f'Op packs are not unpacked into "{root}", because it or a folder in it is a link, or '
        f"another user owns it or can write to it. Delete it. Or: {cache.CURE}",
        StatusCode.PERMISSION_DENIED,
    )
    if not (found.trusts(root) and found.trusts(folder := found.make(root / pack.digest))):
        raise refusal
    seen = _seen(pack, folder)
    with cache.locked(folder / _LOCK):
        os.utime(folder / _LOCK)
        if not (seen.exists() and _is_ready(pack, found, wanted)):
            _remove_unused(root)
            _unpack(pack, found, folder)
            if not _is_ready(pack, found, wanted):
                raise refusal
            seen.touch(0o644)
    return folder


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


def _folder_with(pack: Pack, wanted: Sequence[PackedLibrary]) -> Path:
    _check_manifest(pack)
    try:
        try:
            return _read_only(pack, wanted) or _written(pack, wanted)
        except FileNotFoundError:  # another process removed it as unused, while this one waited
            return _written(pack, wanted)
    except OSError as error:
        raise GatewayError(
            f"The {pack} cannot be unpacked: {error}. {cache.CURE}", StatusCode.UNAVAILABLE
        ) from error


def unpack(pack: Pack, libraries: Sequence[PackedLibrary] = ()) -> list[str]:
    """Checks the pack, and returns the path to load for each of `libraries`.

    A jar is read through once for each state that it is seen in. The cached files that are about
    to be loaded are looked at every time, and replaced if they have changed.
    """
    folder = _folder_with(pack, libraries)
    return [str(_entry_point(library, folder)[0]) for library in libraries]


def mend(pack: Pack) -> list[str]:
    """Unpacks all of a pack's libraries as `unpack` does, but reads every cached file as well."""
    folder = _folder_with(pack, pack.manifest.libraries)
    for name, expected in pack.manifest.files.items():
        try:
            if name.startswith("lib/") and not matches(folder / name, expected):
                (folder / name).unlink()
        except OSError as error:
            raise GatewayError(
                f"{folder / name} is damaged, and cannot be replaced ({error.strerror}). "
                "Unpack the cache again.",
                StatusCode.DATA_LOSS,
            ) from error
    return unpack(pack, pack.manifest.libraries)
