"""Finds the SavedModel folder that a user's path stands for."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from gateway._errors import GatewayError, StatusCode
from gateway._sources import graph_files
from gateway._sources.remote import Remote

Place: TypeAlias = str | os.PathLike[str] | Remote

MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")

_KERAS_CURE = (
    "Export it in Python first:\n  keras.models.load_model(PATH).export(FOLDER)\n"
    "and load that folder."
)
_CHECKPOINT = (
    "is a checkpoint, which holds weights but no graph. Build the model in Python, restore the "
    "checkpoint into it, and write it with tf.saved_model.save(model, FOLDER, signatures=...)."
)


@dataclass(frozen=True)
class Source:
    """Says where a model's files are."""

    name: str
    """Messages call the model this."""
    folder: Path
    scratch: Path | None = None
    """An archive was unpacked, or a frozen graph was wrapped, in this temporary folder."""

    @property
    def version(self) -> int | None:
        return version_number(self.folder.name)


def version_number(name: str) -> int | None:
    return int(name) if name.isascii() and name.isdigit() and int(name) < 2**63 else None


def is_model(folder: Path) -> bool:
    return any((folder / name).is_file() for name in MODEL_FILES)


def _may_be_folder(path: Path) -> bool:
    try:
        return path.is_dir()
    except OSError:  # one link that cannot be followed must not hide the other versions
        return True


def versions(parent: Path) -> dict[int, Path]:
    """Returns the sub-folders whose names are numbers, as TensorFlow Serving reads them."""
    return {
        number: child
        for child in sorted(parent.iterdir())
        if (number := version_number(child.name)) is not None and _may_be_folder(child)
    }


def _model_in(folder: Path, version: int | None = None) -> Path | None:
    """Takes that version if it is there, and else the newest."""
    if is_model(folder):
        return folder
    complete = {number: path for number, path in versions(folder).items() if is_model(path)}
    return complete[version if version in complete else max(complete)] if complete else None


def _what_file_is(path: Path) -> str | None:
    """Says what a file is, unless it is an archive that may hold a model."""
    import tarfile
    import zipfile

    with path.open("rb") as file:
        head = file.read(8)
    if head == b"\x89HDF\r\n\x1a\n":
        return f"is a Keras HDF5 file, not a SavedModel. {_KERAS_CURE}"
    if head[4:] == b"TFL3":
        return (
            "is a TensorFlow Lite file, which only LiteRT runs. Load the SavedModel that it was "
            "converted from, or export the original model with tf.saved_model.save."
        )
    if path.suffix == ".index" or ".data-0" in path.name or path.name == "checkpoint":
        return _CHECKPOINT
    if tarfile.is_tarfile(path):
        return None
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as opened:
            is_keras = {"config.json", "metadata.json"} <= set(opened.namelist())
        return f"is a .keras file, not a SavedModel. {_KERAS_CURE}" if is_keras else None
    return graph_files.mistaken_for_graph(path) or (
        "is neither a SavedModel folder nor a frozen GraphDef nor a whole zip or tar archive. Give "
        "the folder that holds saved_model.pb, an archive of it, or the file of a frozen graph."
    )


def _what_folder_is(folder: Path) -> str:
    if (folder / "checkpoint").exists() or any(folder.glob("*.index")):
        return _CHECKPOINT
    if (folder / "config.json").exists() and (folder / "model.weights.h5").exists():
        return f"is an unzipped .keras file, not a SavedModel. {_KERAS_CURE}"
    inner = sorted(child.name for child in folder.iterdir() if is_model(child))
    if inner:
        return f"holds no saved_model.pb itself. Give one of its folders: {', '.join(inner)}."
    for path in filter(graph_files.is_graph, sorted(folder.glob("*.pb*"))):
        return f"holds no saved_model.pb, and {path.name} is a frozen GraphDef. Give that file."
    return (
        "holds no saved_model.pb, and no numbered version folder with one. Give the folder that "
        "tf.saved_model.save or Keras's export() wrote."
    )


def _unwrap(folder: Path) -> Path:
    """Steps through the single folders that an archive wraps its content in."""
    while _model_in(folder) is None:
        # macOS adds __MACOSX and ._ files to its archives.
        inner = [path for path in folder.iterdir() if path.is_dir() and path.name != "__MACOSX"]
        if len(inner) != 1:
            break
        folder = inner[0]
    return folder


def _choose(folder: Path, shown: str, version: int | None) -> Path:
    found = _model_in(folder, version)
    if found is None:
        raise GatewayError(f"{shown} {_what_folder_is(folder)}", StatusCode.NOT_FOUND)
    return found


@contextlib.contextmanager
def _from_graph(graph: Path, name: str, shown: str, version: int | None = None) -> Iterator[Source]:
    """Wraps a frozen graph in a scratch folder of its own. `version` is the number to report."""
    from gateway._files import scratch
    from gateway._sources import frozen

    with scratch.held() as folder:
        model = folder / ("model" if version is None else str(version))
        frozen.wrap(graph, model, shown)
        yield Source(name, model, folder)


@contextlib.contextmanager
def _as_saved_model(found: Source, shown: str) -> Iterator[Source]:
    """Yields the same model, unless its saved_model.pb is really a frozen graph."""
    file = next(found.folder / name for name in MODEL_FILES if (found.folder / name).is_file())
    if not graph_files.is_graph(file):
        yield found
        return
    with _from_graph(file, found.name, shown, found.version) as wrapped:
        if found.scratch:
            from gateway._files import scratch

            scratch.remove(found.scratch)
        yield wrapped


def _missing(path: Path | Remote, shown: str) -> GatewayError:
    if isinstance(path, Path) and Path(f"{path}.index").exists():
        return GatewayError(f"{shown} {_CHECKPOINT}")
    if "\ufffd" in str(path):
        cure = "Java could not decode its name: start Java with LANG=C.UTF-8."
    elif ":/" in str(path):
        cure = "Only local files can be loaded: copy the model here first."
    else:
        cure = "Give the folder that holds saved_model.pb."
    return GatewayError(f"{shown} does not exist. {cure}", StatusCode.NOT_FOUND)


@contextlib.contextmanager
def _from_file(path: Path, name: str, shown: str, version: int | None) -> Iterator[Source]:
    # Most models are folders, whose loads need not wait for these and their compression libraries.
    from gateway._files import archive, scratch

    if graph_files.is_graph(path):
        with _from_graph(path, name, shown) as found:
            yield found
        return
    try:
        if problem := _what_file_is(path):
            raise GatewayError(f"{shown} {problem}")
        with scratch.held() as folder:
            (files := folder / "files").mkdir()
            archive.unpack(path, files, shown)
            yield Source(name, _choose(_unwrap(files), shown, version), folder)
    except archive.DAMAGE as error:
        raise GatewayError(
            f"{shown} is a damaged archive ({error}). Copy or pack it again.", StatusCode.DATA_LOSS
        ) from error


@contextlib.contextmanager
def _from_remote(given: Remote, name: str, shown: str, version: int | None) -> Iterator[Source]:
    """Chooses by the names alone, and then fetches only what was chosen."""
    from gateway._files import scratch
    from gateway._sources import received

    if not (entry := given.find()) or not (entry.is_folder or entry.is_file):
        raise _missing(given, shown)
    with received.held() as folder:
        local = folder / "files" / given.name
        if entry.is_file:
            received.fetch(given, local)
            with _from_file(local, name, shown, version) as found:
                scratch.remove(folder)
                yield found
            return
        given.outline(local, depth=2)
        chosen = _model_in(local, version)
        for path in [chosen] if chosen else local.glob("*.pb*"):  # an error may describe those
            received.fetch(given if path == local else given / path.name, path)
        yield Source(name, _choose(local, shown, version), folder)


@contextlib.contextmanager
def opened(given: Place, label: str | None = None, version: int | None = None) -> Iterator[Source]:
    """Yields the model. Its scratch folder is the caller's, unless the block raises.

    `label` is what the user called it, where `given` is only a temporary copy. `version` is taken
    in place of the newest, if it is there.
    """
    path = given if isinstance(given, Remote) else Path(given).absolute()
    if isinstance(path, Path) and path.name in MODEL_FILES and path.is_file():
        path = path.parent
    name = os.path.basename(
        os.path.normpath(label or (path if isinstance(path, Path) else path.name))
    )
    shown = f'"{label or path}"'
    try:
        located: contextlib.AbstractContextManager[Source]
        if isinstance(path, Remote):
            located = _from_remote(path, name, shown, version)
        elif path.is_dir():
            located = contextlib.nullcontext(Source(name, _choose(path, shown, version)))
        elif path.is_file():
            located = _from_file(path, name, shown, version)
        else:
            raise _missing(path, shown)
        with located as found, _as_saved_model(found, shown) as model:
            yield model
    except OSError as error:
        denied = isinstance(error, PermissionError)
        raise GatewayError(
            f"{shown} cannot be read: {error}.",
            StatusCode.PERMISSION_DENIED if denied else StatusCode.UNAVAILABLE,
        ) from error


@contextlib.contextmanager
def visited(given: str | os.PathLike[str]) -> Iterator[Source]:
    """Yields the model for the length of the block, and then removes what was unpacked."""
    with opened(given) as found:
        yield found
        if found.scratch:
            from gateway._files import scratch

            scratch.remove(found.scratch)
