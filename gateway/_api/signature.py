"""Calls one function of a model, in whichever version the model is serving."""

import functools
import math
import threading
import time
from collections.abc import Coroutine, Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from gateway import _native
from gateway._api.decode import BUFFER_DTYPES, decode
from gateway._api.encode import encode
from gateway._api.metrics import Metrics
from gateway._api.versions import Versions
from gateway._errors import GatewayError, StatusCode
from gateway._graph.specs import TensorSpec
from gateway._public import public
from gateway._tf.arguments import Argument

if TYPE_CHECKING:
    from gateway._api.trace import Trace

_LONGEST_TIMEOUT = 1e9  # seconds; TensorFlow counts in microseconds, and would overflow


def milliseconds(timeout: float | None) -> int:
    if timeout is None:
        return 0
    if not timeout > 0:
        raise GatewayError("A timeout must be longer than zero.")
    return math.ceil(min(timeout, _LONGEST_TIMEOUT) * 1000)


def call(
    ref: _native.ModelRef,
    selector: int,
    known_version: int,
    arguments: list[Argument],
    timeout_ms: int,
    trace: dict[str, Any] | Literal[False] = False,
) -> tuple[list[Any], "_native.Layout | None"]:
    gets_signals = threading.get_ident() == threading.main_thread().ident
    try:
        outputs, layout = ref.call(
            selector,
            known_version,
            arguments,
            timeout_ms,
            gets_signals,
            trace,
            np.empty,
            BUFFER_DTYPES,
        )
        return list(map(decode, outputs)), layout
    except ValueError as error:
        _explain(error)
        raise


def _explain(error: ValueError) -> None:
    """Raises a clearer error for numpy's refusal of a shape. A signal handler may raise others."""
    if "dimension" in str(error):
        raise GatewayError(
            f"An output has a shape that numpy cannot hold: {error}. Reshape it in the model, or "
            "call from Java.",
            StatusCode.OUT_OF_RANGE,
        ) from None


@public
class Result(dict[str, Any]):
    """Maps the name of each output of one call to its value. It outlives its model."""

    __slots__ = ("version",)
    version: int | None
    """This is the number of the version folder that made it, if the model came from one."""


class _Route:
    """Stands for a signature with its inputs in one order, in whichever version is served."""

    def __init__(self, selector: int) -> None:
        self.selector = selector
        self.layout: _native.Layout = 0, None, []
        """The core sends a new layout with the first reply from each version."""

    def result(
        self, known: "_native.Layout", outputs: list[Any], newer: "_native.Layout | None"
    ) -> Result:
        if newer:
            known = self.layout = newer
        result = Result(zip(known[2], outputs, strict=True))
        result.version = known[1]
        return result

    def collect(self, known: "_native.Layout", job: _native.Job) -> Result:
        try:
            outputs, newer = job.collect(np.empty, BUFFER_DTYPES)
            return self.result(known, list(map(decode, outputs)), newer)
        except ValueError as error:
            _explain(error)
            raise


@public
class Signature:
    """Calls one function of a model. It takes inputs by name, and gives a dict of outputs by name.

    Any number of threads may call it at once. It keeps its model loaded until the model is closed,
    and that of a watched model follows it from version to version.
    """

    def __init__(self, versions: Versions, key: str | None, timeout_ms: int = 0) -> None:
        self._versions = versions
        self._key = key
        self._timeout_ms = timeout_ms
        self._routes: dict[tuple[str, ...], _Route] = {}

    @property
    def key(self) -> str:
        return self._versions.signature(self._key).key

    @property
    def inputs(self) -> Mapping[str, TensorSpec]:
        ports = self._versions.signature(self._key).inputs
        return MappingProxyType({port.spec.name: port.spec for port in ports})

    @property
    def outputs(self) -> Mapping[str, TensorSpec]:
        ports = self._versions.signature(self._key).outputs
        return MappingProxyType({port.spec.name: port.spec for port in ports})

    def with_timeout(self, seconds: float) -> "Signature":
        """Returns the same function, whose calls stop with DEADLINE_EXCEEDED after that time."""
        limited = Signature(self._versions, self._key, milliseconds(seconds))
        limited._routes = self._routes
        return limited

    def metrics(self) -> Metrics:
        """Counts its calls so far, from both languages and over all versions."""
        key = self.key if self._key is None else self._key  # the counters outlast its version
        return Metrics(self._versions.ref.metrics(key), self._versions.current.plan.version)

    def __call__(self, /, *unnamed: Any, **inputs: Any) -> Result:
        return self._call(unnamed, inputs, False)

    def trace(self, /, *unnamed: Any, **inputs: Any) -> "Trace":
        """Makes one real call, unbatched, and times each of its stages and ops."""
        from gateway._api.trace import Trace
        from gateway._trace.timeline import Taken

        of_core, start = dict[str, Any](), time.time_ns()
        result, end = self._call(unnamed, inputs, of_core), time.time_ns()
        title = f'Signature "{self.key}" of "{self._versions.current.plan.name}"'
        return Trace(result, Taken(title, start, end, **of_core))

    def call_async(self, /, *unnamed: Any, **inputs: Any) -> Coroutine[Any, Any, Result]:
        """Begins a call, and returns a coroutine for asyncio that gives its result or its error.

        The inputs may be reused at once. Cancelling the task that awaits it gives the call up.
        """
        from gateway._api import awaiting  # asyncio is slow to import

        try:
            route, arguments = self._route(unnamed, inputs), list(map(encode, inputs.values()))
            known = route.layout
            job = self._versions.ref.begin(route.selector, known[0], arguments, self._timeout_ms)
        except GatewayError as error:
            return awaiting.failed(error)
        return awaiting.Call(job, functools.partial(route.collect, known, job))

    def _route(self, unnamed: tuple[Any, ...], inputs: dict[str, Any]) -> _Route:
        if unnamed:
            listed = ", ".join(f"{name}=..." for name in self.inputs)
            raise GatewayError(f'Signature "{self.key}" takes its inputs by name: ({listed}).')
        if not (route := self._routes.get(names := tuple(inputs))):
            route = self._routes[names] = _Route(self._versions.ref.select(self._key, names))
        return route

    def _call(
        self,
        unnamed: tuple[Any, ...],
        inputs: dict[str, Any],
        trace: dict[str, Any] | Literal[False],
    ) -> Result:
        route, arguments = self._route(unnamed, inputs), list(map(encode, inputs.values()))
        ref, known = self._versions.ref, route.layout
        outputs, newer = call(ref, route.selector, known[0], arguments, self._timeout_ms, trace)
        return route.result(known, outputs, newer)

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{name}: {spec}" for name, spec in side.items())
            for side in (self.inputs, self.outputs)
        )
        return f"<gateway.Signature {self.key}({inputs}) -> ({outputs})>"


class _UnknownSignatureError(GatewayError, KeyError):
    """Reports a wrong key, as both a GatewayError and the KeyError that a mapping must raise."""

    __str__ = Exception.__str__  # KeyError's would quote the message


class Signatures(Mapping[str, Signature]):
    """Maps each key of the version being served to its Signature."""

    def __init__(self, versions: Versions) -> None:
        self._versions = versions
        self._made: dict[str, Signature] = {}

    def __getitem__(self, key: str) -> Signature:
        signature = self._made.get(key) or Signature(self._versions, str(key))
        try:
            self._versions.signature(str(key))
        except GatewayError as error:
            raise _UnknownSignatureError(str(error), error.code) from None
        return self._made.setdefault(key, signature)

    def __iter__(self) -> Iterator[str]:
        return (signature.key for signature in self._versions.current.plan.signatures)

    def __len__(self) -> int:
        return len(self._versions.current.plan.signatures)

    def __repr__(self) -> str:
        return repr(dict(self))
