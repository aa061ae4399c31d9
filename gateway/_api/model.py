"""The Python face of a loaded model, and the two ways to get one."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypedDict, Unpack

from gateway import _native
from gateway._api import signature
from gateway._api.encode import encode
from gateway._api.poller import Poller
from gateway._api.signature import Result, Signature
from gateway._errors import GatewayError
from gateway._load import loader
from gateway._load.plan import Plan, RunOn, Version
from gateway._load.watch.watcher import Watcher
from gateway._tf.session_config import Config


@dataclass
class _Unchanging:
    current: Version


class _Fetched(list[Any]):
    version: int | None


class Model:
    """A loaded SavedModel, from `load` or `watch`. Any number of threads may call it at once."""

    def __init__(self, handle: int, source: Plan | Watcher, poller: Poller | None = None) -> None:
        self._owner = _native.Owner(handle)
        self._plan = source if isinstance(source, Plan) else None
        self._served = _Unchanging(Version(0, source)) if isinstance(source, Plan) else source
        self._poller = poller
        self._signatures = signature.Signatures(self._owner, self._served)
        self._default = Signature(self._owner, self._served, None)

    @property
    def signatures(self) -> Mapping[str, Signature]:
        return self._signatures

    @property
    def version(self) -> int | None:
        """The number of the version folder that it serves now, if it came from one."""
        return self._served.current.plan.version

    def _default_signature(self) -> Signature:
        return self._signatures[self._default.key]

    def __call__(self, /, *unnamed: Any, **inputs: Any) -> Result:
        """Calls the signature "serving_default", else the only one."""
        return self._default(*unnamed, **inputs)

    def run(
        self,
        fetches: Iterable[str],
        feeds: Mapping[str, Any] | None = None,
        *,
        targets: Iterable[str] = (),
        timeout: float | None = None,
    ) -> _Fetched:
        """Runs by graph name or signature key, and returns a list of the fetches, with a `version`.

        `targets` are nodes to run for their effect. `timeout` is in seconds.
        """
        given = feeds or {}
        names = list(given), _listed(fetches), _listed(targets)

        def attempt(version: Version) -> _Fetched:
            route = self._owner.by_names(version.handle, *names)
            arguments, limit = list(map(encode, given.values())), signature.milliseconds(timeout)
            result = _Fetched(signature.call(self._owner, version.handle, route, arguments, limit))
            result.version = version.plan.version
            return result

        return signature.with_latest(self._served, attempt)

    def close(self) -> None:
        """Waits for the calls in flight, and lets go of the model. Closing again does nothing."""
        self._owner.close()
        if self._poller:
            self._poller.stop_if_unwanted()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise GatewayError(
            "A loaded model cannot be pickled or copied. Pass its path, and load it there."
        )

    def __repr__(self) -> str:
        name = self._served.current.plan.name
        return f"<gateway.Model {name!r} with signatures {list(self._signatures)}>"


def _listed(one_or_many: Any) -> list[Any]:
    return [one_or_many] if isinstance(one_or_many, str | os.PathLike) else list(one_or_many)


class _LoadOptions(TypedDict, total=False):
    libraries: Iterable[str | os.PathLike[str]]
    allow_model_libraries: bool
    op_packs: Iterable[str | os.PathLike[str]]
    config: Config | None
    run_on: RunOn
    warm_up: bool


def _options(tags: str | Iterable[str] | None, given: _LoadOptions) -> loader.Options:
    if unknown := given.keys() - _LoadOptions.__optional_keys__:
        known = ", ".join(_LoadOptions.__annotations__)
        raise TypeError(f"There is no option {min(unknown)!r}. The options are: {known}.")
    return loader.Options(
        _listed(tags or ()),
        _listed(given.get("libraries", ())),
        given.get("allow_model_libraries", False),
        config=given.get("config") or b"",
        op_packs=_listed(given.get("op_packs", ())),
        run_on=given.get("run_on", "auto"),
        warm_up=given.get("warm_up", True),
    )


def load(
    path: str | os.PathLike[str],
    tags: str | Iterable[str] | None = None,
    **options: Unpack[_LoadOptions],
) -> Model:
    """Loads a SavedModel, and the installed op libraries that it needs.

    Args:
        path: Its folder, the parent of its version folders, or a zip or tar archive of either.
        tags: The meta graph's exact tags. By default the only meta graph, else "serve".
        libraries: Op libraries to load first, for ops that no installed package provides.
        allow_model_libraries: Whether op libraries inside the model's folder may be run.
        op_packs: Jars that `gateway ops pack` wrote, for ops that no installed package provides.
        config: A ConfigProto, its serialized bytes or a dict of its fields, to merge over the
            defaults. Thread pools belong to the process: a size other than the first model's is
            refused.
        run_on: "caller" for the caller's thread, or "pool" for TensorFlow's. With "auto", the
            default, each signature times its real calls on both and takes the quicker.
        warm_up: False not to replay assets.extra/tf_serving_warmup_requests.
    """
    return Model(*loader.load(path, _options(tags, options)))


def watch(
    folder: str | os.PathLike[str],
    tags: str | Iterable[str] | None = None,
    *,
    version: int | None = None,
    interval: float = 1.0,
    **options: Unpack[_LoadOptions],
) -> Model:
    """Serves the newest of a folder's numbered version folders, and follows as they come and go.

    A new version is loaded and warmed while the old one serves. One that cannot be loaded is
    logged, and tried again when it changes. It takes the options of `load`, and:

    Args:
        version: Serves only this version, whichever others there are.
        interval: The seconds between looks at the folder.
    """
    if not interval > 0:
        raise GatewayError("The interval must be longer than zero.")
    watcher = Watcher(folder, _options(tags, options), None if version is None else int(version))
    return Model(watcher.start(), watcher, Poller(watcher, interval))
