"""Ties a hold to the version that it serves, and repeats a call that a swap has overtaken."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from gateway import _native
from gateway._errors import SupersededError
from gateway._load.plan import Plan, Version
from gateway._load.watch.watcher import Watcher

_T = TypeVar("_T")
_Arguments = TypeVarTuple("_Arguments")


class Versions:
    """Knows which version a model serves now. Any number of threads may use it at once.

    A model and all its signatures refer to one of these, so the hold lasts as long as any of them.
    """

    def __init__(self, hold: _native.Hold, source: Plan | Watcher) -> None:
        self.hold = hold
        self.source = Version(0, source) if isinstance(source, Plan) else source

    @property
    def current(self) -> Version:
        source = self.source
        return source if isinstance(source, Version) else source.current

    def run(self, attempt: Callable[[Version, *_Arguments], _T], *arguments: *_Arguments) -> _T:
        """Gives the current version to `attempt`, and tries again if that is superseded first."""
        while True:
            try:
                return attempt(self.current, *arguments)
            except SupersededError:
                continue
