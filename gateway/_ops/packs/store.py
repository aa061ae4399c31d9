"""Checks op packs, and unpacks them into the cache."""

import functools
import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from gateway._errors import GatewayError, StatusCode
from gateway._files import archive, cache, scratch, store
from gateway._files.cache import Cache
from gateway._ops.packs.manifest import File, PackedLibrary
from gateway._ops.packs.pack import Pack
from gateway._tf import linking

_CHUNK = 1 << 20
_MOST_REMEMBERED = 1000
_CHECKED_TIME = 946_684_800
"""A file is given this time once it has matched its checksum, and any write changes it."""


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


def _is_ready(pack: Pack, wanted: Sequence[PackedLibrary], found: Cache, folder: Path) -> bool:
    used = {name for library in wanted for name in (library.file, *library.needs)}
    return (
        folder.is_dir()
        and all(_is_intact(found, folder / name, pack.manifest.files[name]) for name in used)
        and all(_holds(found, *_entry_point(library, folder)) for library in wanted)
    )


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
    # The cache remembers each state of a jar that has been read through.
    checked = cache.SharedFile("checked-packs")
    state = hashlib.sha256(ascii((pack.digest, pack.stamp)).encode()).hexdigest()[:32]
    is_read = was_known = state in (checked.read() or ())

    def write(found: Cache, folder: Path) -> None:
        nonlocal is_read
        _unpack(pack, found, folder)
        is_read = True

    try:
        is_ready = functools.partial(_is_ready, pack, wanted)
        folder = store.provide(f"ops-{pack.digest[:16]}", is_ready, write)
        for _ in () if is_read else _checked_files(pack, Path(os.devnull)):
            pass
    except OSError as error:
        raise GatewayError(
            f"The {pack} cannot be unpacked: {error}. {cache.CURE}", StatusCode.UNAVAILABLE
        ) from error
    if not was_known:
        with checked.locked():
            checked.write([state, *(checked.read() or ())][:_MOST_REMEMBERED])
    return folder


def unpack(pack: Pack, libraries: Sequence[PackedLibrary] = ()) -> list[str]:
    """Checks the pack, and returns the path to load for each of `libraries`.

    A jar is read through once for each state that it is seen in. The cached files that are about
    to be loaded are looked at every time, and replaced if they have changed.
    """
    folder = _folder_with(pack, libraries)
    return [str(_entry_point(library, folder)[0]) for library in libraries]


def repair(pack: Pack) -> list[str]:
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
