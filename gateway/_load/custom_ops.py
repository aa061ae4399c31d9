"""Registers the ops that a parsed model uses, from the places that a load's options allow."""

from dataclasses import replace

from gateway._graph.saved_model import SavedModel
from gateway._load.options import Options
from gateway._ops import resolve


def needs_of(model: SavedModel) -> resolve.Needs:
    """Describes the model to the resolver, which may then use installed packages alone."""
    version = model.meta.meta_info_def.tensorflow_version
    return resolve.Needs(model.title, model.source.folder, version)


def provide(model: SavedModel, options: Options) -> None:
    """Loads the libraries that the user named, and then one for each op that is still missing."""
    packs = [*resolve.packs(list(options.op_packs)), *options.find_packs()]
    for library in options.libraries:
        resolve.load_library(library)
    allowed = options.allow_model_libraries
    resolve.provide(
        model.graph.ops, replace(needs_of(model), allow_model_libraries=allowed, packs=packs)
    )
