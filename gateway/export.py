"""Writes a function, a tf.Module or a Keras model as a SavedModel that Java can run."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from gateway._api.model import Model
from gateway._errors import GatewayError, StatusCode
from gateway._export import captures, discovery, hoisting, writing
from gateway._export import examples as _examples
from gateway._export import warm_up as _warm_up
from gateway._graph import saved_model, tables
from gateway._load import loader, warmup
from gateway._load.options import Options
from gateway._save import publishing
from gateway._sources import source
from gateway._tf.runtime import runtime

__all__ = ["save"]


def _refuse_tables_built_in_calls(folder: Path) -> None:
    model = saved_model.read(source.Source(folder.name, folder), ())
    for key, initialisers in tables.initialised_in_calls(model).items():
        raise GatewayError(
            f'Signature "{key}" would initialise a table again on every call '
            f"({', '.join(initialisers)}). A table cannot be moved out of a concrete or loaded "
            "function, nor if it comes from a dataset. Give the Python function, or build the "
            "table outside it.",
            StatusCode.FAILED_PRECONDITION,
        )


def _load(folder: Path, name: str) -> Model:
    # TensorFlow's Python has started the log, which would report each step of this load.
    with runtime().keeping_log_level(at_least=1):
        model = Model(*loader.load(folder, Options(warm_up="all"), name))
    for signature in model._plan.signatures:
        if signature.refusal:
            model.close()
            raise GatewayError(signature.refusal, StatusCode.UNIMPLEMENTED)
    return model


def save(
    model: Any,
    path: str | os.PathLike[str],
    input_signature: Any = None,
    *,
    examples: Mapping[str, Any] | Iterable[Mapping[str, Any]] = (),
    warm_up: bool = False,
) -> None:
    """Exports a model with the variables, tables and assets that it uses, and a named signature.

    The result is loaded through the gateway before it appears at `path`, which it does in one step.
    After any failure, what was at `path` is still there.

    Args:
        model: A function, a tf.Module or a Keras model, or a dict of those by signature name.
        path: The folder. An earlier SavedModel there is replaced.
        input_signature: A spec, or a nest of specs, for each positional argument, unless the model
            states its inputs itself. For a dict of models, a dict of those by the same names.
        examples: Dicts of inputs by name. The export must answer each as the original does.
        warm_up: Whether to write the examples as warm-up requests.
    """
    if not tf.executing_eagerly():
        raise GatewayError(
            "gateway.export.save needs eager execution. Call it outside any tf.function or "
            "tf.Graph.",
            StatusCode.FAILED_PRECONDITION,
        )
    endpoints = discovery.endpoints(model, input_signature)
    calls = _examples.calls(examples, endpoints)
    if warm_up:
        _warm_up.check(calls)
    with publishing.staged(path) as folder:
        with hoisting.hoisted():
            traces = {key: writing.trace(key, endpoint) for key, endpoint in endpoints.items()}
            root = captures.root_for(traces.values())
        writing.write(root, folder, traces, endpoints, experimental_custom_gradients=False)
        _refuse_tables_built_in_calls(folder)
        with _load(folder, os.fspath(path)) as exported:
            if calls:
                with _examples.keeping_state(root):
                    _examples.compare(exported, endpoints, calls)
        publishing.copy_extra_assets(Path(path), folder)
        if warm_up:
            _warm_up.write(exported._plan, calls, folder)
        # The previous model's requests may no longer fit. Checking takes a second load, since the
        # examples may have changed the state of the first.
        if (folder / warmup.FILE).exists():
            _load(folder, os.fspath(path)).close()
