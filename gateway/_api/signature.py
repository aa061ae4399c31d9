"""Calling one function of a model, whichever version that is serving."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, Protocol, TypeVar

import numpy as np

from gateway import _native
from gateway._api.decode import BUFFER_DTYPES, decode
from gateway._api.encode import ABSENT, Argument, encode
from gateway._api.metrics import Metrics
from gateway._errors import GatewayError, SupersededError
from gateway._load.plan import TensorSpec, Version

_LONGEST_TIMEOUT = 1e9  # seconds; TensorFlow counts in microseconds, and would overflow

_T = TypeVar("_T")


class Served(Protocol):
    current: Version


def with_latest(served: Served, action: Callable[[Version], _T]) -> _T:
    """Repeats the action until the version that it is given lasts."""
    while True:
        try:
            return action(served.current)
        except SupersededError:
            continue


def milliseconds(timeout: float | None) -> int:
    if timeout is None:
        return 0
    if not timeout > 0:
        raise GatewayError("A timeout must be longer than zero.")
    return math.ceil(min(timeout, _LONGEST_TIMEOUT) * 1000)


def call(
    owner: _native.Owner, version: int, route: int, arguments: list[Argument], timeout_ms: int
) -> Iterator[Any]:
    gets_signals = threading.get_ident() == threading.main_thread().ident
    return map(
        decode,
        owner.call(version, route, arguments, timeout_ms, gets_signals, np.empty, BUFFER_DTYPES),
    )


class Result(dict[str, Any]):
    """The outputs of one call, by name."""

    __slots__ = ("version",)
    version: int | None
    """The number of the version folder that made it, if the model came from one."""


class _Bound:
    """One signature of one version."""

    def __init__(self, owner: _native.Owner, version: Version, key: str | None) -> None:
        keys = [signature.key for signature in version.plan.signatures]
        self.version = version
        # The core words the error for a key that is not there, for both languages.
        self.route = keys.index(key) if key in keys else owner.signature(version.handle, key)
        plan = version.plan.signatures[self.route]
        self.key = plan.key
        self.inputs = {port.spec.name: port.spec for port in plan.inputs}
        self.outputs = {port.spec.name: port.spec for port in plan.outputs}


class Signature:
    """One function of a model. Call it with inputs by name, and get a dict of outputs by name.

    That of a watched model follows it from version to version.
    """

    def __init__(
        self, owner: _native.Owner, served: Served, key: str | None, timeout_ms: int = 0
    ) -> None:
        self._owner = owner
        self._served = served
        self._key = key
        self._timeout_ms = timeout_ms
        self._bound: _Bound | None = None

    def _in(self, version: Version) -> _Bound:
        bound = self._bound
        if bound is None or bound.version is not version:
            bound = self._bound = _Bound(self._owner, version, self._key)
        return bound

    @property
    def key(self) -> str:
        return with_latest(self._served, self._in).key

    @property
    def inputs(self) -> Mapping[str, TensorSpec]:
        return MappingProxyType(with_latest(self._served, self._in).inputs)

    @property
    def outputs(self) -> Mapping[str, TensorSpec]:
        return MappingProxyType(with_latest(self._served, self._in).outputs)

    def with_timeout(self, seconds: float) -> "Signature":
        """The same function, whose calls are stopped with DEADLINE_EXCEEDED after that time."""
        return Signature(self._owner, self._served, self._key, milliseconds(seconds))

    def metrics(self) -> Metrics:
        """Its calls so far, from both languages and over all versions."""

        def read(version: Version) -> Metrics:
            words = self._owner.metrics(version.handle, self._in(version).route)
            return Metrics(words, version.plan.version)

        return with_latest(self._served, read)

    def __call__(self, /, *unnamed: Any, **inputs: Any) -> Result:
        if unnamed:
            names = ", ".join(f"{name}=..." for name in self.inputs)
            raise GatewayError(f'Signature "{self.key}" takes its inputs by name: ({names}).')
        while True:  # `with_latest`, without the cost of a closure
            version = self._served.current
            try:
                bound = self._in(version)
                if inputs.keys() <= bound.inputs.keys():
                    route = bound.route
                    arguments = [encode(inputs[n]) if n in inputs else ABSENT for n in bound.inputs]
                else:
                    route = self._owner.respell(version.handle, bound.route, list(inputs))
                    arguments = list(map(encode, inputs.values()))
                outputs = call(self._owner, version.handle, route, arguments, self._timeout_ms)
            except SupersededError:
                continue
            result = Result(zip(bound.outputs, outputs, strict=True))
            result.version = version.plan.version
            return result

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{name}: {spec}" for name, spec in side.items())
            for side in (self.inputs, self.outputs)
        )
        return f"<gateway.Signature {self.key}({inputs}) -> ({outputs})>"


class _UnknownSignatureError(GatewayError, KeyError):
    __str__ = Exception.__str__  # KeyError's would quote the message


class Signatures(Mapping[str, Signature]):
    def __init__(self, owner: _native.Owner, served: Served) -> None:
        self._owner = owner
        self._served = served
        self._made: dict[str, Signature] = {}

    def __getitem__(self, key: str) -> Signature:
        signature = self._made.get(key) or Signature(self._owner, self._served, str(key))
        try:
            with_latest(self._served, signature._in)
        except GatewayError as error:
            raise _UnknownSignatureError(str(error), error.code) from None
        return self._made.setdefault(key, signature)

    def __iter__(self) -> Iterator[str]:
        return (signature.key for signature in self._served.current.plan.signatures)

    def __len__(self) -> int:
        return len(self._served.current.plan.signatures)

    def __repr__(self) -> str:
        return repr(dict(self))
