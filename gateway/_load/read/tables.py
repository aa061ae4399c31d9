"""Finds the lookup tables that a model fills in its calls, instead of once at load."""

import re

from gateway._load.read import signatures
from gateway._load.read.saved_model import SavedModel

_INITIALISER = re.compile(r"(InitializeTable(FromTextFile|FromDataset)?|LookupTableImport)(V2)?")


def initialised_in_calls(model: SavedModel) -> dict[str, list[str]]:
    """Maps each signature that initialises a table to the nodes that do so."""
    found = {}
    for key, signature in model.signatures.items():
        inputs, outputs = (
            [tensor for port in ports for tensor in port.spec.tensors]
            for ports in signatures.read(model, signature)
        )
        nodes = (step.node for step in model.graph.steps(outputs, inputs))
        if names := sorted({node.name for node in nodes if _INITIALISER.fullmatch(node.op)}):
            found[key] = names
    return found
