"""Defines the Python face of a loaded model."""

import operator
import os
from collections.abc import Coroutine, Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

from gateway import _native
from gateway._api.encode import encode
from gateway._api.signature import Result, Signature, Signatures, call, milliseconds
from gateway._api.versions import Versions
from gateway._errors import GatewayError
from gateway._load.options import listed
from gateway._load.plan import UNTUNED, Origin, Plan
from gateway._public import public
from gateway._watch.listeners import Listener
from gateway._watch.status import ModelStatus, moment
from gateway._watch.watcher import Watcher


@public
class _Fetched(list[Any]):
    """Lists the values that `Model.run` fetched, and says which version made them."""

    version: int | None


@public
class Model:
    """Runs a loaded SavedModel. It comes from `load` or `watch`, never from its constructor.

    Any number of threads may call it at once. It has one reference to the model, which ends when
    it is closed, or when it and all its signatures have been collected.
    """

    def __init__(self, ref: _native.ModelRef, source: Plan | Watcher) -> None:
        self._versions = Versions(ref, source)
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
        return self._default._call(unnamed, inputs, False)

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
        given, ref = feeds or {}, self._versions.ref
        selector = ref.select_by_graph_names(list(given), listed(fetches), listed(targets))
        arguments = list(map(encode, given.values()))
        outputs, layout = call(ref, selector, 0, arguments, milliseconds(timeout))
        result = _Fetched(outputs)
        result.version = layout[1] if layout else None
        return result

    def status(self) -> ModelStatus:
        """Says what is served, on which backends, and for a watch what is loading or rejected."""
        self._versions.ref.require_open()
        source = self._versions.source
        if isinstance(source, Watcher):
            status = source.status()
        else:
            plan, since = source.plan, moment(source.since)
            status = ModelStatus(
                version=plan.version,
                since=since,
                backends=plan.backends,
                precisions=plan.precisions,
                fallback=plan.fallback,
            )
        if why := _native.lost_tuning(self._versions.ref.id):
            backends = dict.fromkeys(status.backends, UNTUNED.backends)
            precisions = dict.fromkeys(status.precisions, UNTUNED.precisions)
            return replace(status, backends=backends, precisions=precisions, fallback=why)
        return status

    def add_listener(self, listener: Listener) -> None:
        """Has a function told of each later swap and rejection, in order, on a daemon thread."""
        self._versions.listeners.all.append(listener)
        if isinstance(source := self._versions.source, Watcher):
            source.tell(self._versions.listeners)

    def _pin(self, pinned: int | None) -> None:
        self._versions.ref.require_open()
        self._versions.watcher.pin(pinned)

    def pin(self, version: int) -> None:
        """Serves this version of a watched model, whichever others there are or come.

        It returns once that is served. If it cannot be, it raises, and the earlier pin stays.
        """
        self._pin(operator.index(version))

    def roll_back(self) -> int:
        """Pins the older version that was served last, else the newest older one. Returns it."""
        self.pin(version := self._versions.watcher.previous())
        return version

    def unpin(self) -> None:
        """Follows the folder again, and returns once the newest version that passes is served."""
        self._pin(None)

    def save(self, folder: str | os.PathLike[str], *, partial: bool = False) -> None:
        """Writes a whole SavedModel, with the variables and mutable tables as they are now.

        The folder appears, or replaces an earlier model, in one step. The graph and the assets are
        copied from where the model was loaded, so they must still be there. Calls that write state
        wait while it is written, and other calls go on.

        If calls have written state that a SavedModel cannot keep, such as a local variable or a
        queue, it raises and writes nothing. With `partial`, the copy starts that state afresh.
        """
        from gateway._save import saving

        ref, source = self._versions.ref, self._versions.source
        if isinstance(source, Watcher):
            ref.await_version()  # here a signal can end the wait
            source.save(ref.id, folder, partial=partial)
        else:
            saving.save(ref.id, Origin.of(source.plan), folder, partial=partial)

    def close(self) -> None:
        """Waits for the calls in flight, async and abandoned ones too, and lets go of the model.

        Closing again does nothing. In a signal handler that has interrupted a call it does not
        wait, and that call goes on.
        """
        self._versions.ref.close()
        if isinstance(source := self._versions.source, Watcher):
            source.stop_unless_used()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        if raised and raised[0] in (KeyboardInterrupt, SystemExit):
            self._versions.ref.release()  # nobody wants to wait for the work now
        else:
            self.close()

    def __reduce__(self) -> Any:
        raise GatewayError(
            "A loaded model cannot be pickled or copied. Pass its path, and load it there."
        )

    def __repr__(self) -> str:
        name = self._plan.name
        return f"<gateway.Model {name!r} with signatures {list(self._signatures)}>"
