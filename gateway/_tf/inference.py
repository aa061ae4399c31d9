"""Asks TensorFlow for the types and shapes that it infers in a graph, which needs no session."""

import contextlib
import ctypes
import functools
from collections.abc import Callable, Iterable, Iterator
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any, TypeAlias

from gateway._errors import GatewayError, StatusCode
from gateway._tf.protos import Message
from gateway._tf.runtime import runtime

Shape: TypeAlias = tuple[int, ...] | None
"""This has -1 for an unknown size, and is None for an unknown rank."""


class _Buffer(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("length", c_size_t), ("deallocator", c_void_p))


class _Output(ctypes.Structure):
    _fields_ = (("operation", c_void_p), ("index", c_int))


@functools.cache
def _function(name: str, result: Any = None) -> Callable[..., Any]:
    function = ctypes.CDLL(str(runtime().wheel.library))[f"TF_{name}"]
    function.restype = result
    return function


def _new(kind: str, owner: contextlib.ExitStack) -> c_void_p:
    handle = c_void_p(_function(f"New{kind}", c_void_p)())
    owner.callback(_function(f"Delete{kind}"), handle)
    return handle


class NativeGraph:
    """Wraps a graph of TensorFlow's, which lasts as long as its owner."""

    def __init__(self, owner: contextlib.ExitStack) -> None:
        self._graph, self._status = _new("Graph", owner), _new("Status", owner)
        _function("SetRequireShapeInferenceFns")(self._graph, c_bool(False))  # as the core does

    def _check(self, failure: str) -> None:
        if code := _function("GetCode", c_int)(self._status):
            said = _function("Message", c_char_p)(self._status).decode(errors="replace")
            raise GatewayError(f"{failure}: {said}", StatusCode(code))

    def add(self, graph_def: Message, failure: str, prefix: str = "") -> None:
        """Imports the nodes and functions. An error begins with `failure`."""
        serialized = graph_def.SerializeToString()
        buffer = _Buffer(ctypes.cast(c_char_p(serialized), c_void_p), len(serialized))
        with contextlib.ExitStack() as owner:
            options = _new("ImportGraphDefOptions", owner)
            _function("ImportGraphDefOptionsSetPrefix")(options, prefix.encode())
            _function("GraphImportGraphDef")(
                self._graph, ctypes.byref(buffer), options, self._status
            )
        self._check(failure)

    def serialized(self) -> bytes:
        """Returns the GraphDef of all that has been imported."""
        with contextlib.ExitStack() as owner:
            handle = _new("Buffer", owner)
            _function("GraphToGraphDef")(self._graph, handle, self._status)
            self._check("TensorFlow cannot write the graph as one GraphDef")
            buffer = ctypes.cast(handle, ctypes.POINTER(_Buffer)).contents
            return ctypes.string_at(buffer.data, buffer.length)

    def _shape(self, output: _Output) -> Shape:
        rank = _function("GraphGetTensorNumDims", c_int)(self._graph, output, self._status)
        if rank < 0:
            return None
        sizes = (c_int64 * rank)()
        _function("GraphGetTensorShape")(self._graph, output, sizes, rank, self._status)
        return tuple(sizes)

    def outputs(self, node: str) -> Iterator[tuple[int, Shape]]:
        """Yields the DataType and the shape of each of a node's outputs."""
        operation = _function("GraphOperationByName", c_void_p)(self._graph, node.encode())
        count = _function("OperationNumOutputs", c_int)(c_void_p(operation)) if operation else 0
        for index in range(count):
            output = _Output(operation, index)
            yield _function("OperationOutputType", c_int)(output), self._shape(output)


def shapes(graph_def: Message, tensors: Iterable[str], title: str) -> dict[str, tuple[int, ...]]:
    """Returns the shape of each "node:slot" whose rank is known, with -1 for an unknown size."""
    found = {}
    with contextlib.ExitStack() as owner:
        graph = NativeGraph(owner)
        graph.add(graph_def, f"{title} has a graph that TensorFlow cannot import")
        for tensor in tensors:
            name, _, slot = tensor.rpartition(":")
            for index, (_dtype, shape) in enumerate(graph.outputs(name)):
                if index == int(slot) and shape is not None:
                    found[tensor] = shape
    return found
