"""Lists and reads a store through fsspec, with the credentials that its client finds."""

import contextlib
import errno
import functools
import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any

from gateway._errors import GatewayError, StatusCode
from gateway._files import room
from gateway._sources import urls
from gateway._sources.remote import FOLDER, UNKNOWN_SIZE, Entry, Parts, Remote

_WEB = ("http", "https")
_IN_EXTRA = {"s3": "s3fs", "s3a": "s3fs", "gs": "gcsfs", "gcs": "gcsfs"}
_IN_EXTRA |= dict.fromkeys(_WEB, "aiohttp")
_S3_DOWNLOAD = {"chunksize": 8 << 20}  # with its default of 50 MB, s3fs takes up to 1.4 GB
_STALL = 30  # seconds without a byte from a web server

# Each client has its own names for these.
_TAGS = ("ETag", "etag", "generation", "blob_id")
_TIMES = ("LastModified", "Last-Modified", "mtime", "modificationTime", "last_modified", "created")
_STATUSES = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT, 410: errno.ENOENT}
_BUSY = (408, 429, 500, 502, 503, 504)


def _seconds(time: object) -> float:
    if isinstance(time, str):
        with contextlib.suppress(ValueError):
            time = parsedate_to_datetime(time)
    if isinstance(time, datetime):
        return time.timestamp()
    return time if isinstance(time, int | float) else 0


def _entry(info: Mapping[str, Any]) -> Entry:
    if info["type"] == "directory":
        return FOLDER
    tag = next(filter(None, map(info.get, _TAGS)), "")
    seconds = next(filter(None, map(_seconds, map(info.get, _TIMES))), 0)
    is_sized = info["size"] is not None and not info.get("contentEncoding")
    return Entry(
        is_folder=False,
        size=int(info["size"]) if is_sized else UNKNOWN_SIZE,
        modified=int(seconds * 10**6) * 1000,
        inode=int.from_bytes(hashlib.sha256(str(tag).encode()).digest()[:7]) if tag else 0,
        is_atomic=bool(tag),
    )


def _without_client(url: str, error: Exception) -> GatewayError:
    scheme = urls.scheme(url) or ""
    if package := _IN_EXTRA.get(scheme):
        cure = f'Install fsspec and {package}: pip install "savedmodel-gateway[remote]".'
    elif isinstance(error, ModuleNotFoundError) and error.name == "fsspec":
        cure = "Install fsspec and its package for that store, which for HDFS is pyarrow."
    else:
        cure = f"Install fsspec's package for that store. fsspec says: {error}"
    return GatewayError(
        f'"{urls.shown(url)}" needs a client for {scheme}://. {cure}',
        StatusCode.UNIMPLEMENTED,
    )


class _FsspecStore:
    def __init__(self, url: str) -> None:
        self.address = url
        self._scheme = urls.scheme(url)

    @functools.cached_property
    def _opened(self) -> tuple[Any, str]:
        """A client may look for credentials on the network, so this waits for the first request."""
        try:
            import fsspec

            kind = fsspec.get_filesystem_class(self._scheme)
        except (ImportError, ValueError) as error:
            raise _without_client(self.address, error) from None
        if self._scheme not in _WEB:
            options = {"use_listings_cache": False} if kind.async_impl else {}
            system, root = fsspec.url_to_fs(self.address, **options)
            return system, root
        import aiohttp

        # By default, a download may last only five minutes, and a signed URL is quoted again.
        timeout = aiohttp.ClientTimeout(sock_connect=_STALL, sock_read=_STALL)
        session = {"timeout": timeout, "trust_env": True}
        is_quoted = self.address.isascii() and " " not in self.address
        return kind(client_kwargs=session, encoded=is_quoted), self.address

    def _number(self, error: BaseException, *, is_download: bool) -> int:
        if (status := getattr(error, "status", None) or getattr(error, "code", 0)) in _STATUSES:
            return _STATUSES[status]
        if isinstance(error, FileNotFoundError):
            return errno.ENOENT
        if isinstance(error, PermissionError) or str(error).startswith("Forbidden"):  # by gcsfs
            return errno.EACCES
        if isinstance(error, OSError) and error.errno in room.FULL:
            return errno.ENOSPC
        # A store's client repeats a request, but not a download that is cut. aiohttp does neither.
        is_passing = (is_download or self._scheme in _WEB) and (not status or status in _BUSY)
        return errno.EAGAIN if is_passing else errno.EIO

    @contextlib.contextmanager
    def _asking(self, parts: Parts, *, is_download: bool = False) -> Iterator[tuple[Any, str]]:
        """Yields the client and its path, and turns whatever the client raises into an OSError."""
        try:
            system, root = self._opened
            path = "/".join((root.rstrip("/"), *parts)) if parts else root
            system.invalidate_cache(path)
            yield system, path
        except (GatewayError, MemoryError):
            raise
        except Exception as error:
            # For a web server, fsspec reports every failure as a missing file.
            is_wrapped = self._scheme in _WEB and isinstance(error, FileNotFoundError)
            cause = error.__cause__ if is_wrapped and error.__cause__ else error
            number = self._number(cause, is_download=is_download)
            said = urls.scrubbed(str(cause) or type(cause).__name__, self.address)
            said = (
                os.strerror(number)
                if number == errno.ENOENT
                else " ".join(said.split()).rstrip(".")
            )
            raise OSError(number, said) from None  # a traceback would show the credentials

    def describe(self, parts: Parts) -> Entry:
        if not parts:
            with self._asking(parts) as (system, path):
                return _entry(system.info(path))
        # A client may make three requests to find that one file is missing.
        if entry := self.children(parts[:-1]).get(parts[-1]):
            return entry
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))

    def children(self, parts: Parts) -> Mapping[str, Entry]:
        if self._scheme in _WEB:
            raise NotADirectoryError(errno.ENOTDIR, "A web server's folders cannot be listed")
        with self._asking(parts) as (system, path):
            listed, start = system.ls(path, detail=True), f"{path.strip('/')}/".lstrip("/")
            # A folder comes last, and so replaces an empty object that only marks it.
            listed = sorted(listed, key=lambda info: info["type"] == "directory")
            return {
                name.removeprefix(start).removesuffix("/"): _entry(info)
                for info in listed
                if (name := info["name"].lstrip("/")).startswith(start)
            }

    def names(self, parts: Parts) -> Mapping[str, bool]:
        return {name: entry.is_folder for name, entry in self.children(parts).items()}

    def checksum(self, parts: Parts) -> str:
        return ""

    def copy(self, parts: Parts, into: Path, advance: Callable[[int], None]) -> None:
        from fsspec.callbacks import Callback

        callback = Callback()
        callback.relative_update = advance
        with self._asking(parts, is_download=True) as (system, path):
            options = _S3_DOWNLOAD if "s3" in system.protocol else {}
            system.get_file(path, str(into), callback=callback, **options)


def remote(url: str) -> Remote:
    return Remote(_FsspecStore(url), urls.shown(url), urls.last_name(url))
