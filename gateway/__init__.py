"""Runs a TensorFlow SavedModel from Python and from Java, on one native path.

The names in `__all__` are public, and so are the modules `export`, `spark` and `transform`.
Modules whose names start with an underscore are internal.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gateway import export as export
    from gateway import jvm
    from gateway import spark as spark
    from gateway import transform as transform
    from gateway._api.example import example
    from gateway._api.loading import load, watch
    from gateway._api.metrics import Metrics
    from gateway._api.model import Model
    from gateway._api.signature import Result, Signature
    from gateway._api.trace import Trace
    from gateway._api.values import Ragged, Sparse
    from gateway._errors import GatewayError, Reason, StatusCode
    from gateway._graph.specs import TensorSpec
    from gateway._ops.resolve import load_library
    from gateway._tf.runtime import Stats, stats
    from gateway._watch.status import ModelStatus, RolloutEvent

__all__ = [
    "GatewayError",
    "Metrics",
    "Model",
    "ModelStatus",
    "Ragged",
    "Reason",
    "Result",
    "RolloutEvent",
    "Signature",
    "Sparse",
    "Stats",
    "StatusCode",
    "TensorSpec",
    "Trace",
    "example",
    "jvm",
    "load",
    "load_library",
    "stats",
    "watch",
]

# Names are imported on first use, so that importing an inner module does not import numpy.
_HOMES = {
    "GatewayError": "_errors",
    "Metrics": "_api.metrics",
    "Model": "_api.model",
    "ModelStatus": "_watch.status",
    "Ragged": "_api.values",
    "Reason": "_errors",
    "Result": "_api.signature",
    "RolloutEvent": "_watch.status",
    "Signature": "_api.signature",
    "Sparse": "_api.values",
    "Stats": "_tf.runtime",
    "StatusCode": "_errors",
    "TensorSpec": "_graph.specs",
    "Trace": "_api.trace",
    "example": "_api.example",
    "load": "_api.loading",
    "load_library": "_ops.resolve",
    "stats": "_tf.runtime",
    "watch": "_api.loading",
    "_Fetched": "_api.model",  # `Model.run` returns it, and a pickle names it
}

# These import TensorFlow or PySpark, so `import *` and `dir` leave them out.
_HEAVY = ("export", "spark", "transform")


def __getattr__(name: str) -> Any:
    if name not in (*__all__, *_HOMES, *_HEAVY):
        raise AttributeError(f"module 'gateway' has no attribute {name!r}")
    from gateway._tf import machine

    machine.check()  # or the dynamic linker would speak first
    if name not in _HOMES:
        return importlib.import_module(f"gateway.{name}")
    value = globals()[name] = getattr(importlib.import_module(f"gateway.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
