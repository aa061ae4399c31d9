"""Says what a file or folder is that holds no model, as the rest of a sentence about it."""

import tarfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

from gateway._sources import graph_files
from gateway._sources.layouts import Names
from gateway._sources.remote import Parts

_KERAS_CURE = (
    "Export it in Python first:\n  keras.models.load_model(PATH).export(FOLDER)\n"
    "and load that folder."
)
_HDF5 = f"is a Keras HDF5 file, not a SavedModel. {_KERAS_CURE}"
_KERAS = f"is a .keras file, not a SavedModel. {_KERAS_CURE}"
_LITE = (
    "is a TensorFlow Lite file, which only LiteRT runs. Load the SavedModel that it was converted "
    "from, or export the original model with tf.saved_model.save."
)
_TRANSFORMERS = (
    "has only the weights of a Hugging Face model. Export it in Python first:\n"
    "  TFAutoModel.from_pretrained(PATH).save_pretrained(FOLDER, saved_model=True)\n"
    "and load that folder."
)
CHECKPOINT = (
    "is a checkpoint, which holds weights but no graph. Build the model in Python, restore the "
    "checkpoint into it, and write it with tf.saved_model.save(model, FOLDER, signatures=...)."
)
_BY_SUFFIX = {
    ".keras": _KERAS,
    "tf_model.h5": _TRANSFORMERS,
    "model.safetensors": _TRANSFORMERS,
    ".weights.h5": CHECKPOINT,
    ".h5": _HDF5,
    ".tflite": _LITE,
}


def of_file(path: Path) -> str | None:
    """Returns None for an archive, which may hold a model."""
    with path.open("rb") as file:
        head = file.read(8)
    if head == b"\x89HDF\r\n\x1a\n":
        return _HDF5
    if head[4:] == b"TFL3":
        return _LITE
    if path.suffix == ".index" or ".data-0" in path.name or path.name == "checkpoint":
        return CHECKPOINT
    if tarfile.is_tarfile(path):
        return None
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as opened:
            return _KERAS if {"config.json", "metadata.json"} <= set(opened.namelist()) else None
    return graph_files.mistaken_for_graph(path) or (
        "is neither a SavedModel folder nor a frozen GraphDef nor a whole zip or tar archive. Give "
        "the folder that holds saved_model.pb, an archive of it, or the file of a frozen graph."
    )


def of_folder(seen: Mapping[Parts, Names]) -> str:
    """`seen` has the names in the folder, and in those below it."""
    paths = sorted(((*steps, name) for steps, names in seen.items() for name in names), key=len)
    if {"config.json", "model.weights.h5"} <= seen.get((), {}).keys():
        return f"is an unzipped .keras file, not a SavedModel. {_KERAS_CURE}"
    for suffix, what in _BY_SUFFIX.items():
        for path in (path for path in paths if path[-1].endswith(suffix)):
            return f"holds no saved_model.pb, and {'/'.join(path)} {what}"
    for *steps, name in paths:
        if (name == "checkpoint" or name.endswith(".index")) and "variables" not in steps:
            inner = f"holds no saved_model.pb, and {'/'.join(steps)} " if steps else ""
            return inner + CHECKPOINT
    return (
        "holds no saved_model.pb, and no folder below it does. Give the folder that "
        "tf.saved_model.save or Keras's export() wrote."
    )
