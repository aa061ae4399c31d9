"""Loads one version for a watch, in a way that can be given up."""

import itertools
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from gateway import _log, _native
from gateway._errors import GatewayError, StatusCode
from gateway._load import loader
from gateway._load.limit import Limit
from gateway._load.options import Options
from gateway._load.plan import Plan, Version
from gateway._load.read import source
from gateway._load.read.source import Source
from gateway._load.watch import copies, stamps, unfinished
from gateway._load.watch.copies import Copy
from gateway._load.watch.stamps import Contents, Stamp

_ids = itertools.count(1)


class Attempt:
    """Stands for one try at serving a version. One thread loads it, while it has `busy`.

    It owns what it has loaded until the watcher takes that, and any thread may discard the rest.
    """

    plan: Plan
    renewed_copy: Copy | None
    _source: Source

    def __init__(self, number: int, folder: Path | Source, stamp: Stamp, limit: Limit) -> None:
        """`folder` is a Source for the copy from which an unloaded version is brought back."""
        self.id = next(_ids)
        self.number, self.folder, self.stamp, self.limit = number, folder, stamp, limit
        self.began = time.monotonic()
        self.busy = threading.RLock()
        self.contents: Contents = {}
        self.is_own_save = False
        """This says that the served model takes the version's number, and nothing is loaded."""
        self.hold: _native.Hold | None = None
        self.copy: Copy | None = None
        self._lent: list[_native.Hold] = []
        self._writes: dict[str, int] = {}

    @property
    def restores(self) -> bool:
        return isinstance(self.folder, Source)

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
        self.hold, plan = loader.load_from(found, replace(options, limit=self.limit))
        self.plan = replace(plan, version=self.number) if self.restores else plan
        self._writes = _native.writes(self.hold.id)

    def adopt(self, served: Version, label: str, copy: Copy | None) -> None:
        """Gives the served model the number and the folder of its own save."""
        assert isinstance(self.folder, Path)
        self.is_own_save = True
        self.contents = stamps.contents(self.folder, self.stamp.read)
        self.hold = _native.hold_version(served.id, 0)
        self.plan = replace(
            served.plan, name=label, directory=str(self.folder), version=self.number
        )
        self.renewed_copy = copy and copy.with_checkpoint_of(self.folder)

    def undo_check(self, options: Options) -> None:
        """Loads the version again if its check has written state."""
        if self.hold is None or not self.needs_check or self.limit.is_given_up:
            return
        if _native.writes(self.hold.id) != self._writes:
            assert isinstance(self.folder, Path)
            self._close(self.limit.left)
            with _log.collected():  # its warnings have been given
                self._load_from(self._source, options)
            self._require_unchanged(self.folder)

    def load(
        self,
        options: Options,
        label: str,
        admit: Callable[[Plan], None],
        unload: Callable[[], None] | None,
    ) -> None:
        """`admit` raises to refuse a plan. `unload` is called as late as can be."""
        if isinstance(self.folder, Source):
            self._load_from(self.folder, options)
            return
        self.stamp.check()
        with source.opened(self.folder, label) as found:
            unfinished.refuse(self.folder, self.stamp)
            self.contents = stamps.contents(self.folder, self.stamp.read)
            if unload:
                admit(loader.rehearse(found, options))
                self.copy = copies.make(found, copies.WHOLE)
                self._require_unchanged(self.folder)
                unload()
                self._load_from(self.copy.source, options)
            else:
                self._load_from(self._with_own_assets(found, options), options)
                self._require_unchanged(self.folder)
                admit(self.plan)

    def _require_unchanged(self, folder: Path) -> None:
        if stamps.of(folder) != self.stamp:
            raise GatewayError(f'"{folder}" changed while it was loaded.', StatusCode.UNAVAILABLE)

    def lend(self) -> _native.Hold:
        """Returns a hold for a check, which is closed with the attempt if the check has not."""
        with self.busy:
            if self.hold is None:
                raise self.limit.error()
            self._lent.append(lent := self.hold.another())
            self.limit.cover(lent)
            return lent

    def _close(self, patience: float) -> None:
        for hold in filter(None, (*self._lent, self.hold)):
            _native.close_within(hold.id, patience)
        self._lent, self.hold = [], None

    def discard(self, patience: float) -> bool:
        """Frees what it still owns. Returns false if it is still loading after that time."""
        if not self.busy.acquire(timeout=patience):
            return False
        try:
            self._close(patience)
            if self.copy:
                self.copy.kept.release()
            self.copy = None
        finally:
            self.busy.release()
        return True
