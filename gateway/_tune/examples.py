"""Reads and changes the serialized tf.Examples in a request."""

from collections.abc import Callable
from typing import Any

from google.protobuf.message import DecodeError

from gateway._tf import protos

DTYPES = {"float_list": "float32", "int64_list": "int64", "bytes_list": "string"}


def features_of(given: object) -> dict[str, tuple[str, list[Any]]]:
    """Returns the kind and the values of each feature, or none if this is no tf.Example."""
    if not isinstance(given, str | bytes):
        return {}
    try:
        data = given.encode() if isinstance(given, str) else given
        features = protos.message("Example").FromString(data).features.feature
    except DecodeError:
        return {}
    kinds = ((key, features[key].WhichOneof("kind")) for key in sorted(features))
    return {key: (kind, list(getattr(features[key], kind).value)) for key, kind in kinds if kind}


def changed(given: Any, change: Callable[[str, list[Any]], list[Any]]) -> Any:
    """Gives each feature the values that `change` makes of its key and values."""
    if not (features := features_of(given)):
        return given
    made = protos.message("Example")()
    for key, (kind, values) in features.items():
        getattr(made.features.feature[key], kind).value.extend(change(key, values))
    return made.SerializeToString(deterministic=True)
