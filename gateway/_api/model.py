"""Defines the Python face of a loaded model, and `load` and `watch`, which make one."""

import os
from collections.abc import Coroutine, Iterable, Mapping
from typing import Any, Self, TypedDict, Unpack

from gateway import _native
from gateway._api.encode import encode
from gateway._api.poller import Poller
from gateway._api.signature import Result, Signature, Signatures, call, milliseconds
from gateway._api.versions import Versions
from gateway._errors import GatewayError
from gateway._load import loader
from gateway._load.options import Options, WarmUp
from gateway._load.plan import Plan, RunOn, Version
from gateway._load.read.saved_model import NO_TAGS
from gateway._load.watch.watcher import Watcher
from gateway._tf.session_config import Config


class _Fetched(list[Any]):
    """Lists the values that `Model.run` fetched, and says which version made them."""

    version: int | None


class Model:
    """Runs a loaded SavedModel. It comes from `load` or `watch`, never from its constructor.

    Any number of threads may call it at once. It has one hold on the model, which ends when it is
    closed, or when it and all its signatures have been collected.
    """

    def __init__(
        self, hold: _native.Hold, source: Plan | Watcher, poller: Poller | None = None
    ) -> None:
        self._versions = Versions(hold, source)
        self._poller = poller
        self._signatures = Signatures(self._versions)
        self._default = Signature(self._versions, None)

    @property
    def _plan(self) -> Plan:
        return self._versions.current.plan

    @property
    def signatures(self) -> Mapping[str, Signature]:
        return self._signatures

    @property
    def version(self) -> int | None:
        """This is the number of the version folder that it serves now, if it came from one."""
        return self._plan.version

    def _default_signature(self) -> Signature:
        return self._signatures[self._default.key]

    def __call__(self, /, *unnamed: Any, **inputs: Any) -> Result:
        """Calls the signature "serving_default", else the only one."""
        return self._default(*unnamed, **inputs)

    def call_async(self, /, *unnamed: Any, **inputs: Any) -> Coroutine[Any, Any, Result]:
        """Begins a call of the same signature, as `Signature.call_async` describes."""
        return self._default.call_async(*unnamed, **inputs)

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
        hold = self._versions.hold

        def attempt(version: Version) -> _Fetched:
            route = hold.by_names(version.id, *names)
            arguments, limit = list(map(encode, given.values())), milliseconds(timeout)
            result = _Fetched(call(hold, version.id, route, arguments, limit))
            result.version = version.plan.version
            return result

        return self._versions.run(attempt)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes a whole SavedModel, with the variables and mutable tables as they are now.

        The folder appears, or replaces an earlier model, in one step. The graph and the assets are
        copied from where the model was loaded, so they must still be there. Calls may go on, but
        one that writes state meanwhile may be saved in part.
        """
        from gateway._save import saving

        def attempt(version: Version) -> None:
            saving.save(self._versions.hold.id, version.id, saving.Origin.of(version.plan), folder)

        self._versions.run(attempt)

    def close(self) -> None:
        """Waits for the calls in flight, async and abandoned ones too, and lets go of the model.

        Closing again does nothing. In a signal handler that has interrupted a call it does not
        wait, and that call goes on.
        """
        self._versions.hold.close()
        if self._poller:
            self._poller.stop_unless_held()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        if raised and raised[0] in (KeyboardInterrupt, SystemExit):
            self._versions.hold.release()  # nobody wants to wait for the work now
        else:
            self.close()

    def __reduce__(self) -> Any:
        raise GatewayError(
            "A loaded model cannot be pickled or copied. Pass its path, and load it there."
        )

    def __repr__(self) -> str:
        name = self._plan.name
        return f"<gateway.Model {name!r} with signatures {list(self._signatures)}>"


def _listed(one_or_many: Any) -> list[Any]:
    return [one_or_many] if isinstance(one_or_many, str | os.PathLike) else list(one_or_many)


class _LoadOptions(TypedDict, total=False):
    """Lists the keyword options that `load` and `watch` both take."""

    libraries: Iterable[str | os.PathLike[str]]
    allow_model_libraries: bool
    op_packs: Iterable[str | os.PathLike[str]]
    config: Config | None
    run_on: RunOn
    warm_up: WarmUp
    max_pending: int | None
    batching: bool
    max_batch_size: int | None
    batch_delay: float | None
    batch_padding: bool | None


def _options(tags: str | Iterable[str] | None, given: _LoadOptions) -> Options:
    if unknown := given.keys() - _LoadOptions.__optional_keys__:
        known = ", ".join(_LoadOptions.__annotations__)
        raise TypeError(f"There is no option {min(unknown)!r}. The options are: {known}.")
    return Options(
        () if tags is None else _listed(tags) or NO_TAGS,
        _listed(given.get("libraries", ())),
        given.get("allow_model_libraries", False),
        config=given.get("config") or b"",
        op_packs=_listed(given.get("op_packs", ())),
        run_on=given.get("run_on", "auto"),
        warm_up=given.get("warm_up", True),
        max_pending=given.get("max_pending"),
        batching=given.get("batching", False),
        max_batch_size=given.get("max_batch_size"),
        batch_delay=given.get("batch_delay"),
        batch_padding=given.get("batch_padding"),
    )


def load(
    path: str | os.PathLike[str],
    tags: str | Iterable[str] | None = None,
    **options: Unpack[_LoadOptions],
) -> Model:
    """Loads a SavedModel, and the installed op libraries that it needs.

    Args:
        path: Its folder, the parent of its version folders, or a zip or tar archive of either.
        tags: The meta graph's exact tags. By default the only meta graph, else "serve", else the
            one that has no tags.
        libraries: Op libraries to load first, for ops that no installed package provides.
        allow_model_libraries: Whether op libraries inside the model's folder may be run.
        op_packs: Jars that `gateway ops pack` wrote, for ops that no installed package provides.
        config: A ConfigProto, its serialized bytes or a dict of its fields, to merge over the
            defaults. Thread pools belong to the process: a size other than the first model's is
            refused.
        run_on: "caller" for the caller's thread, or "pool" for TensorFlow's. With "auto", the
            default, each signature times its real calls on both and takes the quicker.
        warm_up: False not to replay assets.extra/tf_serving_warmup_requests, or "read_only" to skip
            the requests that would change the model's state.
        max_pending: The most calls that may wait or run. One more fails with RESOURCE_EXHAUSTED.
        batching: True to have calls that are waiting anyway answered by one run. It follows
            assets.extra/batching_params.pbtxt, over which the next three win.
        max_batch_size: The most rows in a batch, by default 32.
        batch_delay: The seconds for which calls may wait for a batch to fill, by default none. A
            lone caller never waits.
        batch_padding: True to join calls whose rows differ in shape, by padding them with zeros or
            empty strings. The model sees the padding, and the outputs keep it.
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
