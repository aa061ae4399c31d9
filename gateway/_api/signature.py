"""Calls one function of a model, in whichever version the model is serving."""

import contextlib
import copy
import functools
import math
import threading
import time
from collections.abc import Callable, Coroutine, Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from gateway import _native
from gateway._api.decode import BUFFER_DTYPES, decode
from gateway._api.encode import encode
from gateway._api.metrics import Metrics
from gateway._api.versions import Versions
from gateway._errors import GatewayError, StatusCode, SupersededError
from gateway._load.arguments import Argument, routed
from gateway._load.plan import TensorSpec, Version

if TYPE_CHECKING:
    from gateway._api import awaiting
    from gateway._api.trace import Trace

_LONGEST_TIMEOUT = 1e9  # seconds; TensorFlow counts in microseconds, and would overflow


def milliseconds(timeout: float | None) -> int:
    if timeout is None:
        return 0
    if not timeout > 0:
        raise GatewayError("A timeout must be longer than zero.")
    return math.ceil(min(timeout, _LONGEST_TIMEOUT) * 1000)


def call(
    hold: _native.Hold,
    version: int,
    route: int,
    arguments: list[Argument],
    timeout_ms: int,
    waited_ns: int,
    trace: dict[str, Any] | Literal[False] = False,
) -> list[Any]:
    gets_signals = threading.get_ident() == threading.main_thread().ident
    try:
        outputs = hold.call(
            version,
            route,
            arguments,
            timeout_ms,
            waited_ns,
            gets_signals,
            trace,
            np.empty,
            BUFFER_DTYPES,
        )
        return list(map(decode, outputs))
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


class Result(dict[str, Any]):
    """Maps the name of each output of one call to its value. It outlives its model."""

    __slots__ = ("version",)
    version: int | None
    """This is the number of the version folder that made it, if the model came from one."""


class _Bound:
    """Holds the route and the specs that a signature has in one version."""

    def __init__(self, hold: _native.Hold, version: Version, key: str | None) -> None:
        keys = [signature.key for signature in version.plan.signatures]
        self.version = version
        index = version.plan.default_signature if key is None else -1
        if key in keys:
            index = keys.index(key)
        # The core words the error for a key that is not there, for both languages.
        self.route = index if index >= 0 else hold.signature(version.id, key)
        plan = version.plan.signatures[self.route]
        self.key = plan.key
        self.inputs = {port.spec.name: port.spec for port in plan.inputs}
        self.outputs = {port.spec.name: port.spec for port in plan.outputs}

    def routed(
        self,
        hold: _native.Hold,
        inputs: dict[str, Any],
        encoder: Callable[[Any], Argument] = encode,
    ) -> tuple[int, list[Argument]]:
        return routed(hold, self.version.id, self.route, self.inputs.keys(), inputs, encoder)

    def result(self, outputs: list[Any]) -> Result:
        result = Result(zip(self.outputs, outputs, strict=True))
        result.version = self.version.plan.version
        return result

    def collect(self, job: _native.Job) -> Result:
        try:
            return self.result(list(map(decode, job.collect(np.empty, BUFFER_DTYPES))))
        except ValueError as error:
            _explain(error)
            raise


class Signature:
    """Calls one function of a model. It takes inputs by name, and gives a dict of outputs by name.

    Any number of threads may call it at once. It keeps its model loaded until the model is closed,
    and that of a watched model follows it from version to version.
    """

    def __init__(self, versions: Versions, key: str | None, timeout_ms: int = 0) -> None:
        self._versions = versions
        self._key = key
        self._timeout_ms = timeout_ms
        self._bound: _Bound | None = None

    def _in(self, version: Version) -> _Bound:
        bound = self._bound
        if bound is None or bound.version is not version:
            bound = self._bound = _Bound(self._versions.hold, version, self._key)
        return bound

    @property
    def key(self) -> str:
        return self._versions.run(self._in).key

    @property
    def inputs(self) -> Mapping[str, TensorSpec]:
        return MappingProxyType(self._versions.run(self._in).inputs)

    @property
    def outputs(self) -> Mapping[str, TensorSpec]:
        return MappingProxyType(self._versions.run(self._in).outputs)

    def with_timeout(self, seconds: float) -> "Signature":
        """Returns the same function, whose calls stop with DEADLINE_EXCEEDED after that time."""
        return Signature(self._versions, self._key, milliseconds(seconds))

    def metrics(self) -> Metrics:
        """Counts its calls so far, from both languages and over all versions."""
        key = self.key if self._key is None else self._key  # the counters outlast its version
        return Metrics(self._versions.hold.metrics(key), self._versions.current.plan.version)

    def __call__(self, /, *unnamed: Any, **inputs: Any) -> Result:
        if unnamed:
            raise self._unnamed_error()
        return self._versions.call(self._key, self._timeout_ms, self._call, inputs)

    def trace(self, /, *unnamed: Any, **inputs: Any) -> "Trace":
        """Makes one real call, unbatched, and times each of its stages and ops."""
        if unnamed:
            raise self._unnamed_error()
        return self._versions.call(self._key, self._timeout_ms, self._trace, inputs)

    def call_async(self, /, *unnamed: Any, **inputs: Any) -> Coroutine[Any, Any, Result]:
        """Begins a call, and returns a coroutine for asyncio that gives its result or its error.

        The inputs may be reused at once. Cancelling the task that awaits it gives the call up.
        """
        try:
            if unnamed:
                raise self._unnamed_error()
            return self._begin(inputs, encode, 0)
        except GatewayError as error:
            from gateway._api import awaiting

            return awaiting.failed(error)

    def _unnamed_error(self) -> GatewayError:
        names = ", ".join(f"{name}=..." for name in self.inputs)
        return GatewayError(f'Signature "{self.key}" takes its inputs by name: ({names}).')

    def _begin(
        self, inputs: dict[str, Any], encoder: Callable[[Any], Argument], waited: int
    ) -> "awaiting.Call[Result]":
        from gateway._api import awaiting  # asyncio is slow to import

        hold, gap = self._versions.hold, None
        while gap is None:
            try:
                bound = self._in(version := self._versions.current)
                route, arguments = bound.routed(hold, inputs, encoder)
                job = hold.begin(version.id, route, arguments, self._timeout_ms, waited)
            except SupersededError:
                gap = hold.sit_out_gap(self._key, self._timeout_ms, waited, True)
            else:
                return awaiting.Call(job, functools.partial(bound.collect, job))
        start = time.monotonic_ns()
        kept = {name: copy.deepcopy(encoder(value)) for name, value in inputs.items()}

        def resume() -> "awaiting.Call[Result]":
            with contextlib.suppress(SupersededError):
                gap.wait()
            return self._begin(kept, tuple, waited + time.monotonic_ns() - start)

        return awaiting.Call(gap, resume)

    def _trace(self, version: Version, waited: int, inputs: dict[str, Any]) -> "Trace":
        from gateway._api.trace import Trace
        from gateway._trace.timeline import Taken

        hold, bound, of_core = self._versions.hold, self._in(version), dict[str, Any]()
        start = time.time_ns()
        outputs = call(
            hold, version.id, *bound.routed(hold, inputs), self._timeout_ms, waited, of_core
        )
        end, title = time.time_ns(), f'Signature "{bound.key}" of "{version.plan.name}"'
        return Trace(bound.result(outputs), Taken(title, start, end, waited, **of_core))

    def _call(self, version: Version, waited: int, inputs: dict[str, Any]) -> Result:
        hold, bound = self._versions.hold, self._in(version)
        route, arguments = bound.routed(hold, inputs)
        return bound.result(call(hold, version.id, route, arguments, self._timeout_ms, waited))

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
            self._versions.run(signature._in)
        except GatewayError as error:
            raise _UnknownSignatureError(str(error), error.code) from None
        return self._made.setdefault(key, signature)

    def __iter__(self) -> Iterator[str]:
        return (signature.key for signature in self._versions.current.plan.signatures)

    def __len__(self) -> int:
        return len(self._versions.current.plan.signatures)

    def __repr__(self) -> str:
        return repr(dict(self))
