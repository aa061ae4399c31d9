"""`gateway sign`. It refuses what it can before it pays for importing TensorFlow."""

import os
import shutil

from gateway._api.model import Model
from gateway._cli import models
from gateway._errors import GatewayError, StatusCode
from gateway._export import publishing
from gateway._load import loader
from gateway._load.loader import Options
from gateway._load.read import functions, saved_model
from gateway._load.read.saved_model import SavedModel
from gateway._ops import distributions, resolve


def _write(model: SavedModel, out: str, options: Options) -> list[str]:
    if not functions.paths(model):
        raise GatewayError(
            f"{model.title} has no saved function to make a signature of. TensorFlow saves only a "
            "tf.function that has an input_signature or has been called. Export the model with "
            "gateway.export.save.",
            StatusCode.FAILED_PRECONDITION,
        )
    saved_model.check_files(model)
    for library in options.libraries:
        resolve.load_library(library)
    packs = resolve.packs(options.op_packs)
    resolve.provide(model, allow_model_libraries=options.allow_model_libraries, packs=packs)
    from gateway._export import signing

    original = model.source.folder
    with publishing.staged(out) as folder:
        calls = signing.write(model, folder)
        publishing.copy_extra_assets(original, folder)
        for library in distributions.libraries_under(original):
            copy = folder / os.path.relpath(library, original)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(library, copy)
        Model(*loader.load(folder, Options(), out)).close()
    return [f"Wrote {out}, with these new signatures:", *(f"  {k}: {c}" for k, c in calls.items())]


def sign(path: str, out: str, options: Options) -> list[str]:
    """Returns the lines to print."""
    if os.path.exists(out) and not (os.path.isdir(out) and not os.listdir(out)):
        raise GatewayError(
            f'"{out}" already exists. Give a new folder for the copy.', StatusCode.ALREADY_EXISTS
        )
    with models.read(path, options.tags) as model:
        return _write(model, out, options)
