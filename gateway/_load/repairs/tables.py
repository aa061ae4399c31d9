"""Initialises the TensorFlow 1 tables that a model's init op leaves empty."""

from gateway._load.plan import Repair
from gateway._load.read.graph import node_name
from gateway._load.read.saved_model import INIT_SIGNATURE, SavedModel


def _init_ops(model: SavedModel) -> list[str]:
    """Returns what TensorFlow's loader runs after restoring."""
    signatures = model.meta.signature_def
    if INIT_SIGNATURE in signatures:
        return [info.name for info in signatures[INIT_SIGNATURE].outputs.values()]
    return model.collection("saved_model_main_op") or model.collection("legacy_init_op")


def repair(model: SavedModel) -> Repair | None:
    """Returns a step that runs the initialisers which were left out, if there are any."""
    done = {node.name for node in model.graph.ancestors(_init_ops(model))}
    initialisers = dict.fromkeys(map(node_name, model.collection("table_initializer")))
    left = tuple(name for name in initialisers if name not in done and name in model.graph.nodes)
    assets = tuple((tensor, str(path)) for tensor, path in model.assets)
    return Repair(left, string_feeds=assets) if left else None
