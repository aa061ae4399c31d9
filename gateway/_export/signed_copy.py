"""Writes a copy of a model with a signature for each function, for `gateway sign`.

It refuses what it can before it pays for importing TensorFlow.
"""

import os
import shutil

from gateway._errors import GatewayError, StatusCode
from gateway._graph import files, functions, saved_model, signatures
from gateway._graph.saved_model import SavedModel
from gateway._load import custom_ops, loader
from gateway._load.options import Options
from gateway._ops import distributions
from gateway._save import publishing


def _write(model: SavedModel, out: str, options: Options) -> list[str]:
    if not functions.paths(model):
        raise GatewayError(
            f"{model.title} has no saved function to make a signature of. TensorFlow saves only a "
            "tf.function that has an input_signature or has been called. Export the model with "
            "gateway.export.save.",
            StatusCode.FAILED_PRECONDITION,
        )
    files.check(model, signatures.read_all(model))
    custom_ops.provide(model, options)
    from gateway._export import signing

    original = model.source.folder
    with publishing.staged(out) as folder:
        calls = signing.write(model, folder)
        publishing.copy_extra_assets(original, folder)
        for library in distributions.libraries_under(original):
            copy = folder / os.path.relpath(library, original)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(library, copy)
        loader.load(folder, Options(), out)[0].close()
    return [f"Wrote {out}, with these new signatures:", *(f"  {k}: {c}" for k, c in calls.items())]


def sign(path: str, out: str, options: Options) -> list[str]:
    """Writes the copy, and returns the lines to print."""
    if os.path.exists(out) and not (os.path.isdir(out) and not os.listdir(out)):
        raise GatewayError(
            f'"{out}" already exists. Give a new folder for the copy.', StatusCode.ALREADY_EXISTS
        )
    with saved_model.at(path, options.tags) as model:
        return _write(model, out, options)
