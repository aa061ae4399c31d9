"""Finds the lookup tables that a model fills in its calls, instead of once at load."""

import re

from gateway._graph import signatures
from gateway._graph.saved_model import SavedModel

INITIALISER = re.compile(r"(InitializeTable(FromTextFile|FromDataset)?|LookupTableImport)(V2)?")


def initialised_in_calls(model: SavedModel) -> dict[str, list[str]]:
    """Maps each signature that initialises a table to the nodes that do so."""
    found = {}
    for key, signature in signatures.read_all(model).items():
        nodes = model.graph.all_under(signature.roots, signature.feeds)
        if names := sorted({node.name for node in nodes if INITIALISER.fullmatch(node.op)}):
            found[key] = names
    return found
