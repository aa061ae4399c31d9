"""Calls one function of a model, in whichever version the model is serving."""

import math
import threading
from collections.abc import Callable, Coroutine, Iterator, Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from gateway import _native
from gateway._api.decode import BUFFER_DTYPES, decode
from gateway._api.encode import encode
from gateway._api.metrics import Metrics
from gateway._api.versions import Versions
from gateway._errors import GatewayError, StatusCode
from gateway._load.arguments import Argument, routed
from gateway._load.plan import TensorSpec, Version

_LONGEST_TIMEOUT = 1e9  # seconds; TensorFlow counts in microseconds, and would overflow


def milliseconds(timeout: float | None) -> int:
    if timeout is None:
        return 0
    if not timeout > 0:
        raise GatewayError("A timeout must be longer than zero.")
    return math.ceil(min(timeout, _LONGEST_TIMEOUT) * 1000)


def call(
    hold: _native.Hold, version: int, route: int, arguments: list[Argument], timeout_ms: int
) -> list[Any]:
    gets_signals = threading.get_ident() == threading.main_thread().ident
    return _decoded(hold.call, version, route, arguments, timeout_ms, gets_signals)


def _decoded(fetch: Callable[..., Any], *arguments: Any) -> list[Any]:
    try:
        return list(map(decode, fetch(*arguments, np.empty, BUFFER_DTYPES)))
    except ValueError as error:
        if "dimension" not in str(error):  # a signal handler may raise anything
            raise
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
        # The core words the error for a key that is not there, for both languages.
        self.route = keys.index(key) if key in keys else hold.signature(version.id, key)
        plan = version.plan.signatures[self.route]
        self.key = plan.key
        self.inputs = {port.spec.name: port.spec for port in plan.inputs}
        self.outputs = {port.spec.name: port.spec for port in plan.outputs}

    def routed(self, hold: _native.Hold, inputs: dict[str, Any]) -> tuple[int, list[Argument]]:
        return routed(hold, self.version.id, self.route, self.inputs.keys(), inputs, encode)

    def result(self, outputs: list[Any]) -> Result:
        result = Result(zip(self.outputs, outputs, strict=True))
        result.version = self.version.plan.version
        return result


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

        def read(version: Version) -> Metrics:
            words = self._versions.hold.metrics(version.id, self._in(version).route)
            return Metrics(words, version.plan.version)

        return self._versions.run(read)

    def __call__(self, /, *unnamed: Any, **inputs: Any) -> Result:
        if unnamed:
            raise self._unnamed_error()
        return self._versions.run(self._call, inputs)

    def call_async(self, /, *unnamed: Any, **inputs: Any) -> Coroutine[Any, Any, Result]:
        """Begins a call, and returns a coroutine for asyncio that gives its result or its error.

        The inputs may be reused at once. Cancelling the task that awaits it gives the call up.
        """
        from gateway._api import awaiting  # asyncio is slow to import

        try:
            if unnamed:
                raise self._unnamed_error()
            return awaiting.Call(*self._versions.run(self._begin, inputs))
        except GatewayError as error:
            return awaiting.failed(error)

    def _unnamed_error(self) -> GatewayError:
        names = ", ".join(f"{name}=..." for name in self.inputs)
        return GatewayError(f'Signature "{self.key}" takes its inputs by name: ({names}).')

    def _begin(
        self, version: Version, inputs: dict[str, Any]
    ) -> tuple[_native.Job, Callable[[], Result]]:
        hold, bound = self._versions.hold, self._in(version)
        job = hold.begin(version.id, *bound.routed(hold, inputs), self._timeout_ms)
        return job, lambda: bound.result(_decoded(job.collect))

    def _call(self, version: Version, inputs: dict[str, Any]) -> Result:
        hold, bound = self._versions.hold, self._in(version)
        route, arguments = bound.routed(hold, inputs)
        return bound.result(call(hold, version.id, route, arguments, self._timeout_ms))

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
