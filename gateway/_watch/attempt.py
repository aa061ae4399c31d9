"""Loads one version for a watch, in a way that can be given up."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace

from gateway import _log, _native
from gateway._errors import GatewayError, StatusCode
from gateway._load import loader
from gateway._load.limit import Limit
from gateway._load.options import Options
from gateway._load.plan import Plan
from gateway._sources import source
from gateway._sources.source import Source
from gateway._watch import copies, stamps, unfinished
from gateway._watch.copies import Copy
from gateway._watch.stamps import Contents, Stamp
from gateway._watch.storage import Storage


class Attempt:
    """Stands for one try at serving a version. One thread loads it, while it has `busy`.

    It owns what it has loaded until the watcher takes that, and any thread may discard the rest.
    """

    plan: Plan
    renewed_copy: Copy | None
    _source: Source

    def __init__(
        self, storage: Storage, number: int, stamp: Stamp, limit: Limit, unloaded: Source | None
    ) -> None:
        """`unloaded` is the copy to load, if this brings back a version that was unloaded."""
        self._storage, self._unloaded = storage, unloaded
        self.number, self.stamp, self.limit = number, stamp, limit
        self.label = f"{storage.name} version {number}"
        self.began = time.monotonic()
        self.busy = threading.RLock()
        self.contents: Contents = {}
        self.is_own_save = False
        """This says that the served model takes the version's number, and nothing is loaded."""
        self.ref: _native.ModelRef | None = None
        self.copy: Copy | None = None
        self.lent: list[_native.ModelRef] = []
        self._writes: dict[str, int] = {}
        self._scratch: _native.Scratch | None = None

    @property
    def restores(self) -> bool:
        return self._unloaded is not None

    @property
    def needs_check(self) -> bool:
        return not self.restores and not self.is_own_save

    def _with_own_assets(self, found: Source, options: Options) -> Source:
        if not copies.reads_assets_in_calls(found, options.tags):
            return found
        loader.rehearse(found, options)
        self.copy = copies.make(found, copies.ASSETS)
        return self.copy.source

    def _load_from(self, found: Source, options: Options) -> None:
        self._source = found
        self.ref, plan = loader.load_from(found, replace(options, limit=self.limit))
        self.plan = replace(plan, version=self.number) if self.restores else plan
        self._writes = _native.writes(self.ref.id)

    def adopt(self, served: int, plan: Plan, copy: Copy | None) -> None:
        """Gives the served model the number and the folder of its own save."""
        with source.visited(self._storage.place(self.number, self.stamp)) as found:
            self.is_own_save = True
            self.contents = stamps.contents(found.folder, self.stamp.read)
            self.ref = _native.ref_to_version(served)
            folder = plan.directory if found.scratch else str(found.folder)
            self.plan = replace(plan, name=self.label, directory=folder, version=self.number)
            self.renewed_copy = copy and copy.with_checkpoint_of(found.folder)

    def undo_check(self, options: Options) -> None:
        """Loads the version again if its check has written state."""
        if self.ref is None or not self.needs_check or self.limit.is_given_up:
            return
        if _native.writes(self.ref.id) != self._writes:
            self._close(self.limit.left)
            with _log.collected():  # its warnings have been given
                self._load_from(self._source, options)
            self._require_unchanged()

    def load(
        self,
        options: Options,
        admit: Callable[[Plan], None],
        unload: Callable[[], None] | None,
    ) -> None:
        """`admit` raises to refuse a plan. `unload` is called as late as can be."""
        if self._unloaded:
            self._load_from(self._unloaded, options)
            return
        place = self._storage.place(self.number, self.stamp)
        with source.opened(place, self.label, check=self.limit.check) as opened:
            found = replace(opened, version=self.number)
            if found.scratch:  # a check may have the version loaded twice
                self._scratch = _native.Scratch(str(found.scratch))
            unfinished.refuse_short(found.folder, str(place))
            self.contents = stamps.contents(found.folder, self.stamp.read)
            if unload:
                admit(loader.rehearse(found, options))
                self.copy = copies.make(found, copies.WHOLE)
                self._require_unchanged()
                unload()
                self._load_from(self.copy.source, options)
            else:
                self._load_from(self._with_own_assets(found, options), options)
                self._require_unchanged()
                admit(self.plan)

    def _require_unchanged(self) -> None:
        if self._storage.stamp(self.number) != self.stamp:
            raise GatewayError(
                f'"{self.label}" changed while it was loaded.', StatusCode.UNAVAILABLE
            )

    def lend(self) -> _native.ModelRef:
        """Returns a reference for a check, which is closed with the attempt at the latest."""
        with self.busy:
            if self.ref is None:
                raise self.limit.error()
            self.lent.append(lent := self.ref.another())
            self.limit.cover(lent)
            return lent

    def _close(self, patience: float) -> None:
        for ref in filter(None, (*self.lent, self.ref)):
            _native.close_within(ref.id, patience)
        self.lent, self.ref = [], None

    def discard(self, patience: float) -> bool:
        """Frees what it still owns. Returns false if it is still loading after that time."""
        if not self.busy.acquire(timeout=patience):
            return False
        try:
            self._close(patience)
            if self.copy:
                self.copy.kept.release()
            if self._scratch:
                self._scratch.release()
            self.copy = self._scratch = None
        finally:
            self.busy.release()
        return True
