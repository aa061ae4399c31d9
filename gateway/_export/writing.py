"""Traces endpoints, and writes them as a SavedModel's signatures."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from gateway._errors import GatewayError, StatusCode
from gateway._export.endpoints import Endpoint
from gateway._tf import protos


def trace(key: str, endpoint: Endpoint) -> Any:
    try:
        return endpoint.trace()
    except Exception as error:  # the user's code runs here
        cause: BaseException | None = error
        while cause is not None:  # AutoGraph wraps what passes through it
            if isinstance(cause, GatewayError):
                raise GatewayError(f'Signature "{key}": {cause}', cause.code) from error
            cause = cause.__context__
        inputs = ", ".join(f"{name}: {spec}" for name, spec in endpoint.inputs.items())
        raise GatewayError(
            f'Signature "{key}" cannot be traced with the inputs ({inputs}). Fix the function or '
            f"its input_signature. {type(error).__name__}: {error}"
        ) from error


def _restore_names(folder: Path, endpoints: Mapping[str, Endpoint]) -> None:
    """Puts the inputs' own names in place of aliases. Any text can be a key in a SignatureDef."""
    aliased = {key: e.aliases for key, e in endpoints.items() if list(e.aliases) != list(e.inputs)}
    if not aliased:
        return
    file = folder / "saved_model.pb"
    saved = protos.message("SavedModel").FromString(file.read_bytes())
    for key, aliases in aliased.items():
        inputs = saved.meta_graphs[0].signature_def[key].inputs
        infos = {aliases.get(name, name): info.SerializeToString() for name, info in inputs.items()}
        inputs.clear()
        for name, info in infos.items():
            inputs[name].ParseFromString(info)
    file.write_bytes(saved.SerializeToString(deterministic=True))
    (folder / "fingerprint.pb").unlink(missing_ok=True)  # it is optional, and no longer true


def write(
    root: Any,
    folder: Path,
    signatures: Mapping[str, Any],
    endpoints: Mapping[str, Endpoint],
    **options: Any,
) -> None:
    """Saves `root`. `signatures` are concrete functions, among them the traces of `endpoints`."""
    try:
        tf.saved_model.save(root, str(folder), signatures, tf.saved_model.SaveOptions(**options))
    except (tf.errors.OpError, AssertionError, TypeError, ValueError) as error:
        code = StatusCode(getattr(error, "error_code", StatusCode.INVALID_ARGUMENT))
        raise GatewayError(f"TensorFlow could not save the model: {error}", code) from error
    _restore_names(folder, endpoints)
