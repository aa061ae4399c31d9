"""Copies several remote files at once, with progress, in a way that can be given up."""

import contextlib
import contextvars
import errno
import threading
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from gateway._errors import GatewayError, StatusCode
from gateway._files import archive, scratch
from gateway._sources.remote import UNKNOWN_SIZE, Remote, retried

_AT_ONCE = 4
_LARGE = 64 << 20
"""Larger files take turns. A client fetches each in parallel parts, in up to 250 MB of memory."""
_TICK = 0.1  # seconds

Check: TypeAlias = Callable[[], None]
"""It raises once the caller no longer waits."""
Progress: TypeAlias = Callable[[str, int, int | None], None]
"""It takes what is fetched, the bytes so far, and their total. The two are equal at the end."""

progress = contextvars.ContextVar[Progress]("progress", default=lambda *_: None)


class Transfer(NamedTuple):
    """Names one file to copy."""

    remote: Remote
    size: int
    into: Path


class _Copying:
    """Uses daemon threads, since a client that hangs must not keep the process alive."""

    def __init__(self, transfers: Sequence[Transfer]) -> None:
        self._pending = deque(sorted(transfers, key=lambda each: each.size))
        self._limit = archive.byte_limit()
        self.done = dict.fromkeys((each.into for each in transfers), 0)
        self.failures: list[BaseException] = []
        self.is_over = threading.Event()
        self._left = len(transfers)
        self._folder = scratch.around(transfers[0].into)
        self._lock, self._large = threading.Lock(), threading.Lock()

    def _copy(self, each: Transfer) -> None:
        def advance(size: int) -> None:
            self.done[each.into] += size
            if self.is_over.is_set():
                raise GatewayError("The fetch was given up.", StatusCode.CANCELLED)
            if each.size == UNKNOWN_SIZE and self.done[each.into] > self._limit:
                raise GatewayError(
                    f'"{each.remote}" is longer than the limit of {self._limit} bytes. If it does '
                    f"end, raise {archive.LIMIT_VARIABLE}.",
                    StatusCode.RESOURCE_EXHAUSTED,
                )

        self.done[each.into] = 0
        advance(0)
        each.remote.store.copy(each.remote.parts, each.into, advance)
        size = each.into.stat().st_size
        if size < each.size and (now := each.remote.describe()) and now.size == each.size:
            raise OSError(errno.EAGAIN, f"It ended after {size:,} of {each.size:,} bytes")

    def work(self) -> None:
        try:
            while each := self._next():
                with self._large if each.size > _LARGE else contextlib.nullcontext():
                    retried(lambda: self._copy(each))
                with self._lock:
                    self._left -= 1
                    if not self._left:
                        self.is_over.set()
        except BaseException as error:
            self.failures.append(error)
            self.is_over.set()
        if self._left and self.is_over.is_set():  # a client may have made the folder again
            scratch.remove(self._folder)

    def _next(self) -> Transfer | None:
        with self._lock:
            return self._pending.popleft() if self._pending else None


def run(label: str, transfers: Sequence[Transfer], check: Check) -> None:
    """Returns once every file is whole. Their targets lie in one temporary folder.

    After an error, the copies stop at their next piece, and remove that folder.
    """
    copying, report = _Copying(transfers), progress.get()
    sizes = [each.size for each in transfers]
    total = None if UNKNOWN_SIZE in sizes else sum(sizes)
    try:
        for _ in transfers[:_AT_ONCE]:
            threading.Thread(target=copying.work, name="gateway-fetch", daemon=True).start()
        report(label, 0, total)
        while not copying.is_over.wait(_TICK):
            check()
            if (done := sum(copying.done.values())) != total:
                report(label, done, total)
    finally:
        copying.is_over.set()
    if copying.failures:
        raise copying.failures[0]
    fetched = sum(each.into.stat().st_size for each in transfers)
    report(label, fetched, fetched)
