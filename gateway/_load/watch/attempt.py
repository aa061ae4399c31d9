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
from gateway._load.plan import Plan
from gateway._load.read import source
from gateway._load.read.source import Source
from gateway._load.watch import copies, stamps
from gateway._load.watch.copies import Copy
from gateway._load.watch.stamps import Stamp

_ids = itertools.count(1)


class Attempt:
    """Stands for one try at serving a version. One thread loads it, while it has `busy`.

    It owns what it has loaded until the watcher takes that, and any thread may discard the rest.
    """

    plan: Plan

    def __init__(self, number: int, folder: Path | Source, stamp: Stamp, limit: Limit) -> None:
        """`folder` is a Source for the copy from which an unloaded version is brought back."""
        self.id = next(_ids)
        self.number, self.folder, self.stamp, self.limit = number, folder, stamp, limit
        self.began = time.monotonic()
        self.busy = threading.RLock()
        self.digest = 0
        self.hold: _native.Hold | None = None
        self.copy: Copy | None = None
        self._lent: list[_native.Hold] = []

    @property
    def restores(self) -> bool:
        return isinstance(self.folder, Source)

    def _with_own_assets(self, found: Source, options: Options) -> Source:
        if not copies.reads_assets_in_calls(found, options.tags):
            return found
        loader.rehearse(found, options)
        try:
            self.copy = copies.make(found, copies.ASSETS)
        except GatewayError as error:
            _log.log("WARNING", f"{error} Its calls read its assets, so keep its folder as it is.")
            return found
        return self.copy.source

    def _load_from(self, found: Source, options: Options) -> None:
        self.hold, self.plan = loader.load_from(found, replace(options, limit=self.limit))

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
            self.digest = stamps.digest(self.folder, self.stamp)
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

    def discard(self, patience: float) -> bool:
        """Frees what it still owns. Returns false if it is still loading after that time."""
        if not self.busy.acquire(timeout=patience):
            return False
        try:
            for hold in filter(None, (*self._lent, self.hold)):
                _native.close_within(hold.id, patience)
            if self.copy:
                self.copy.kept.release()
            self._lent, self.hold, self.copy = [], None, None
        finally:
            self.busy.release()
        return True
