"""Saves a model again, with a signature for each of its functions."""

import functools
import re
from pathlib import Path
from typing import Any

import tensorflow as tf

from gateway._errors import GatewayError
from gateway._export import endpoints, writing
from gateway._export.endpoints import Endpoint
from gateway._graph import functions
from gateway._graph.saved_model import SavedModel


def _key(path: tuple[str, ...]) -> str:
    names = [re.sub(r"[^A-Za-z0-9_]", "_", name).strip("_") for name in path if name != "__call__"]
    return ".".join(name or "function" for name in names) or endpoints.DEFAULT


def _child(parent: Any, name: str) -> Any:
    if isinstance(parent, list | tuple):
        return parent[int(name)]
    return parent[name] if isinstance(parent, dict) else getattr(parent, name)


def _traces(function: Any) -> list[Endpoint]:
    """Lists a function's traces. The first keeps its name, so those for training come last."""
    traces = getattr(function, "concrete_functions", [function])
    found = [endpoints.of_trace(function, trace) for trace in traces]
    return sorted(found, key=lambda endpoint: endpoint.constants.get("training") is True)


def write(model: SavedModel, folder: Path) -> dict[str, str]:
    """Saves the model, and returns each new signature's key with the call that it stands for."""
    try:
        root = tf.saved_model.load(str(model.source.folder), model.tags)
    except (tf.errors.OpError, OSError, RuntimeError, ValueError) as error:
        raise GatewayError(f"{model.title} cannot be loaded by TensorFlow: {error}") from error
    found = [
        (path, endpoint)
        for path in functions.paths(model)
        for endpoint in _traces(functools.reduce(_child, path, root))
    ]
    keys = endpoints.distinct((_key(path) for path, _ in found), taken=root.signatures)
    added = {key: endpoint for key, (_, endpoint) in zip(keys, found, strict=True)}
    traces = {key: writing.trace(key, endpoint) for key, endpoint in added.items()}
    # Only a tracked function is saved with the structure of its ragged and sparse inputs.
    root._gateway_signed = [*getattr(root, "_gateway_signed", ()), *traces.values()]
    tags = [tag for tag in model.tags if tag != "serve"]
    options = {"extra_tags": tags} if tags else {}
    writing.write(root, folder, {**root.signatures, **traces}, added, **options)
    calls = {}
    for key, (path, endpoint) in zip(keys, found, strict=True):
        fixed = [f"{name}={value!r}" for name, value in endpoint.constants.items()]
        calls[key] = f"{'.'.join(path)}({', '.join([*endpoint.inputs, *fixed])})"
    return calls
