"""Writes a copy of a model with new signatures, for `gateway sign`.

It refuses what it can before it pays for importing TensorFlow.
"""

import contextlib
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from gateway._errors import GatewayError, StatusCode
from gateway._export import signed_graph
from gateway._graph import files, functions, new_signature, saved_model, signatures
from gateway._graph.saved_model import SavedModel
from gateway._load import custom_ops, loader
from gateway._load.options import Options
from gateway._ops import distributions
from gateway._save import publishing


def _check_functions(model: SavedModel) -> None:
    if not functions.paths(model):
        raise GatewayError(
            f"{model.title} has no saved function to make a signature of. TensorFlow saves only a "
            "tf.function that has an input_signature or has been called. Export the model with "
            "gateway.export.save.",
            StatusCode.FAILED_PRECONDITION,
        )
    files.check(model, signatures.read_all(model))


@contextlib.contextmanager
def _copy(model: SavedModel, out: str) -> Iterator[Path]:
    """Yields where to write the model. What is written there must load."""
    original = model.source.folder
    with publishing.staged(out) as folder:
        yield folder
        publishing.copy_extra_assets(original, folder)
        for library in distributions.libraries_under(original):
            copy = folder / os.path.relpath(library, original)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(library, copy)
        loader.load(folder, Options(), out)[0].close()


def _sign_functions(model: SavedModel, out: str, options: Options) -> list[str]:
    _check_functions(model)
    custom_ops.provide(model, options)
    from gateway._export import signing

    with _copy(model, out) as folder:
        calls = signing.write(model, folder)
    return [f"Wrote {out}, with these new signatures:", *(f"  {k}: {c}" for k, c in calls.items())]


def _sign_graph(
    model: SavedModel, out: str, options: Options, inputs: Sequence[str], outputs: Sequence[str]
) -> list[str]:
    if model.has_objects:
        raise GatewayError(
            f"{model.title} is a TensorFlow 2 export, whose signatures are made from its "
            "functions. Leave out --input and --output, which are for frozen graphs."
        )
    custom_ops.provide(model, options)
    with saved_model.reporting_damage(model):
        signature = signed_graph.add_signature(model, inputs, outputs)
    with _copy(model, out) as folder:
        signed_graph.write(model, signature, folder)
    return [f"Wrote {out}, with the signature {new_signature.KEY}:", *signature.lines()]


def sign(
    path: str, out: str, options: Options, inputs: Sequence[str] = (), outputs: Sequence[str] = ()
) -> list[str]:
    """Writes the copy, and returns the lines to print. `inputs` and `outputs` are [KEY=]TENSOR."""
    if os.path.exists(out) and not (os.path.isdir(out) and not os.listdir(out)):
        raise GatewayError(
            f'"{out}" already exists. Give a new folder for the copy.', StatusCode.ALREADY_EXISTS
        )
    with saved_model.at(path, options.tags) as model:
        if inputs or outputs or not (model.has_objects or model.signatures):
            return _sign_graph(model, out, options, inputs, outputs)
        return _sign_functions(model, out, options)
