"""Asks TensorFlow for the shapes that it infers in a graph, which needs no session."""

import contextlib
import ctypes
from collections.abc import Callable, Iterable
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any

from gateway._errors import GatewayError
from gateway._tf.protos import Message
from gateway._tf.runtime import runtime


class _Buffer(ctypes.Structure):
    _fields_ = (("data", c_char_p), ("length", c_size_t), ("deallocator", c_void_p))


class _Output(ctypes.Structure):
    _fields_ = (("operation", c_void_p), ("index", c_int))


def _function(name: str, result: Any = None) -> Callable[..., Any]:
    function = ctypes.CDLL(str(runtime().wheel.library))[f"TF_{name}"]
    function.restype = result
    return function


def _new(kind: str, owner: contextlib.ExitStack) -> c_void_p:
    handle = c_void_p(_function(f"New{kind}", c_void_p)())
    owner.callback(_function(f"Delete{kind}"), handle)
    return handle


def shapes(graph_def: Message, tensors: Iterable[str], title: str) -> dict[str, tuple[int, ...]]:
    """Returns the shape of each "node:slot" whose rank is known, with -1 for an unknown size."""
    found = {}
    with contextlib.ExitStack() as owner:
        graph, status = _new("Graph", owner), _new("Status", owner)
        _function("SetRequireShapeInferenceFns")(graph, c_bool(False))  # as the core does
        serialized = graph_def.SerializeToString()
        buffer = ctypes.byref(_Buffer(serialized, len(serialized)))
        _function("GraphImportGraphDef")(
            graph, buffer, _new("ImportGraphDefOptions", owner), status
        )
        if _function("GetCode", c_int)(status):
            said = _function("Message", c_char_p)(status).decode(errors="replace")
            raise GatewayError(f"{title} has a graph that TensorFlow cannot import: {said}")
        for tensor in tensors:
            name, _, slot = tensor.rpartition(":")
            operation = _function("GraphOperationByName", c_void_p)(graph, name.encode())
            output = _Output(operation, int(slot))
            rank = _function("GraphGetTensorNumDims", c_int)(graph, output, status)
            if rank >= 0:
                sizes = (c_int64 * rank)()
                _function("GraphGetTensorShape")(graph, output, sizes, rank, status)
                found[tensor] = tuple(sizes)
    return found
