"""Turns a user's path or URL into a local folder that holds a SavedModel."""

import contextlib
import errno
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from gateway import _native
from gateway._errors import GatewayError, StatusCode
from gateway._files import places, room
from gateway._sources import graph_files, layouts, urls
from gateway._sources.layouts import MODEL_FILES, Kind, Location, Names
from gateway._sources.remote import Remote

Place: TypeAlias = str | os.PathLike[str] | Remote

_MOST_NESTED = 2  # an archive of versions that are archives


@dataclass(frozen=True)
class Source:
    """Says where a model's files are."""

    name: str
    """Messages call the model this."""
    folder: Path
    scratch: Path | None = None
    """The folder was fetched, unpacked or written in this temporary one."""
    version: int | None = None
    older: int | None = None
    """In a store, where a version arrives file by file, this is the version before it."""


def located(given: Place) -> Location:
    """Reads nothing from a store."""
    if isinstance(given, Remote):
        return given
    if (scheme := urls.scheme(text := os.fspath(given))) is None:
        return Path(text).absolute()
    if scheme == "file":
        from urllib.parse import unquote, urlsplit

        return Path(unquote(urlsplit(text).path, errors="surrogateescape")).absolute()
    if places.given.runtime:  # Java reads a store itself, and only a command comes here
        raise GatewayError(
            f'"{urls.shown(text)}" is a URL, but the commands in the jars read only local files. '
            "Copy the model here first.",
            StatusCode.UNIMPLEMENTED,
        )
    from gateway._sources import fsspec_store

    parent, _, name = text.rpartition("/")
    is_listed = scheme not in ("http", "https")
    return fsspec_store.remote(parent if name in MODEL_FILES and is_listed else text)


def unreadable(shown: str, place: Location, error: OSError) -> GatewayError:
    if error.errno in room.FULL:
        return GatewayError(
            f"{shown} cannot be written to the disk: {error.strerror}. Make room, or name other "
            "folders with GATEWAY_CACHE_DIR and with TMPDIR or java.io.tmpdir.",
            StatusCode.RESOURCE_EXHAUSTED,
        )
    is_denied = isinstance(error, PermissionError)
    code = StatusCode.PERMISSION_DENIED if is_denied else StatusCode.UNAVAILABLE
    if not layouts.is_on_network(place):
        return GatewayError(f"{shown} cannot be read: {error}.", code)
    cure = "credentials, and that they may list and read it" if is_denied else "store's address"
    return GatewayError(f"{shown} cannot be read: {error.strerror}. Check the {cure}.", code)


def _missing(path: Location, shown: str) -> GatewayError:
    from gateway._sources import mistakes

    if isinstance(path, Path) and Path(f"{path}.index").exists():
        return GatewayError(f"{shown} {mistakes.CHECKPOINT}")
    if "\ufffd" in str(path):
        cure = "Java could not decode its name: start Java with LANG=C.UTF-8."
    elif ":/" in str(path) and not urls.scheme(str(path)):
        cure = "If it is a URL, give it as a string, with two slashes after the colon."
    else:
        cure = "Give the folder that holds saved_model.pb."
    return GatewayError(f"{shown} does not exist. {cure}", StatusCode.NOT_FOUND)


class _Opening:
    """Goes from a folder or file to a model, through as many temporary folders as that takes.

    Most models are local folders, whose loads must not wait for the imports that the others need.
    """

    def __init__(
        self, name: str, shown: str, wanted: int | None, check: Callable[[], None]
    ) -> None:
        self._shown, self._wanted, self._check = shown, wanted, check
        self._source = Source(name, Path())
        self._archives = 0
        self.cleanup = contextlib.ExitStack()

    def _moved_to(self, folder: Path) -> None:
        """Says that all that the model needs is now in that temporary folder."""
        if self._source.scratch:
            from gateway._files import scratch

            scratch.remove(self._source.scratch)
        self._source = replace(self._source, scratch=folder)

    def _fetched(self, remote: Remote, *, is_folder: bool) -> Path:
        from gateway._sources import received

        folder = self.cleanup.enter_context(received.held())
        # What is wrong with a file is partly judged by its name.
        name = "model" if is_folder or not remote.name.strip(".") else remote.name[-60:]
        received.fetch(
            remote, local := folder / "files" / name, is_folder=is_folder, check=self._check
        )
        self._moved_to(folder)
        return local

    def _graph(self, file: Path, beside: Location | None = None) -> Source:
        from gateway._files import scratch
        from gateway._sources import frozen

        folder = self.cleanup.enter_context(scratch.held())
        frozen.wrap(file, beside or file.parent, folder / "model", self._shown)
        self._moved_to(folder)
        return replace(self._source, folder=folder / "model")

    def _unpacked(self, file: Path) -> Path:
        from gateway._files import archive, scratch
        from gateway._sources import mistakes

        self._archives += 1
        try:
            if problem := mistakes.of_file(file):
                raise GatewayError(f"{self._shown} {problem}")
            if self._archives > _MOST_NESTED:
                raise GatewayError(f"{self._shown} has archives within archives. Unpack it first.")
            folder = self.cleanup.enter_context(scratch.held())
            (files := folder / "files").mkdir()
            archive.unpack(file, files, self._shown)
        except archive.DAMAGE as error:
            raise GatewayError(
                f"{self._shown} is a damaged archive ({error}). Copy or pack it again.",
                StatusCode.DATA_LOSS,
            ) from error
        self._moved_to(folder)
        return files

    def file(self, given: Location) -> Source:
        file = self._fetched(given, is_folder=False) if isinstance(given, Remote) else given
        if graph_files.is_graph(file):
            return self._graph(file, given.parent)
        return self.folder(file.parent if file.name in MODEL_FILES else self._unpacked(file))

    def folder(self, given: Location, listed: Names | None = None) -> Source:
        found = layouts.Search(given, self._shown, self._check, listed).required(self._wanted)
        if self._source.version is None and found.version is not None:
            older = found.older if layouts.is_on_network(given) else None
            self._source = replace(self._source, version=found.version, older=older)
            self._wanted = None
        inner = given.joinpath(*found.steps)
        if found.kind != Kind.FOLDER:
            return self.file(inner)
        folder = self._fetched(inner, is_folder=True) if isinstance(inner, Remote) else inner
        if not (graphs := [folder / name for name in MODEL_FILES if (folder / name).is_file()]):
            raise FileNotFoundError(errno.ENOENT, "Its saved_model.pb has just been removed")
        if graph_files.is_graph(graphs[0]):
            return self._graph(graphs[0])
        return replace(self._source, folder=folder)


def _listing(path: Location) -> Names | None:
    """Lists a path in a store if it is a folder. In an object store, nothing else shows that."""
    if not layouts.is_on_network(path):
        return None
    try:
        return layouts.names_in(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        if isinstance(path, Remote) and path.describe():  # a file is read without a listing
            return None
        raise


def _is_folder(path: Location, shown: str) -> bool:
    if isinstance(path, Remote):
        if entry := path.describe():
            return entry.is_folder
    elif path.is_dir() or path.is_file():
        return path.is_dir()
    raise _missing(path, shown)


@contextlib.contextmanager
def opened(
    given: Place,
    label: str | None = None,
    version: int | None = None,
    check: Callable[[], None] = lambda: None,
) -> Iterator[Source]:
    """Yields the model. Its scratch folder is the caller's, unless the block raises.

    `label` is what the user called it, where `given` is only a temporary copy. `version` is taken
    in place of the newest, if it is there. `check` raises to end a search or a fetch.
    """
    path = located(given)
    if isinstance(path, Path) and path.name in MODEL_FILES and path.is_file():
        path = path.parent
    if not str(given):  # as an unset variable leaves it
        raise GatewayError("The model's path is empty. Give its folder.", StatusCode.NOT_FOUND)
    name = os.path.basename(
        os.path.normpath(label or (path if isinstance(path, Path) else path.name))
    )
    shown = f'"{label or path}"'
    opening = _Opening(name, shown, version, check)
    try:
        with opening.cleanup:
            is_folder = bool(listed := _listing(path)) or _is_folder(path, shown)
            found = opening.folder(path, listed) if is_folder else opening.file(path)
            if found.version is None:
                own = layouts.version_number(path.name, is_folder=is_folder)
                found = replace(found, version=own)
            yield found
    except OSError as error:
        raise unreadable(shown, path, error) from error


@contextlib.contextmanager
def visited(given: Place) -> Iterator[Source]:
    """Yields the model, whose files last until the block has ended and its loads are closed."""
    with opened(given) as found, contextlib.ExitStack() as stack:
        if found.scratch:
            stack.callback(_native.Scratch(str(found.scratch)).release)
        yield found
