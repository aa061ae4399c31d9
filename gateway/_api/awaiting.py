"""Lets asyncio wait for calls that the core's workers run. It needs no thread, and no GIL there."""

import asyncio
import itertools
import weakref
from collections.abc import Callable, Coroutine, Generator
from typing import Any, NoReturn, TypeVar

from gateway import _native

_T = TypeVar("_T")


class _Inbox:
    """Wakes the tasks of one event loop when their calls end."""

    def __init__(self) -> None:
        self._mailbox = _native.Mailbox()
        self._descriptor = self._mailbox.fileno()
        self._tickets = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[None]] = {}

    def _wake(self) -> None:
        for ticket in iter(self._mailbox.take, 0):
            if (ended := self._waiting.get(ticket)) and not ended.done():
                ended.set_result(None)

    async def wait_for(self, job: _native.Job, loop: asyncio.AbstractEventLoop) -> None:
        if not self._waiting:
            loop.add_reader(self._descriptor, self._wake)
        ticket = next(self._tickets)
        self._waiting[ticket] = ended = loop.create_future()
        try:
            job.announce(self._mailbox, ticket)
            await ended
        finally:
            del self._waiting[ticket]
            if not self._waiting and not loop.is_closed():
                loop.remove_reader(self._descriptor)


_inboxes = weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, _Inbox]()


async def call_async(job: _native.Job, collect: Callable[[], _T]) -> _T:
    """Python names this in its warning of a call that was never awaited."""
    loop = asyncio.get_running_loop()
    if loop not in _inboxes:
        _inboxes[loop] = _Inbox()
    await _inboxes[loop].wait_for(job, loop)
    return collect()


class Call(Coroutine[Any, Any, _T]):
    """Is the coroutine of a call that has begun.

    A plain one would not do: if its task is cancelled before its first step, none of its code runs.
    """

    def __init__(self, job: _native.Job, collect: Callable[[], _T]) -> None:
        self._job = job
        self._steps = call_async(job, collect)

    def __await__(self) -> Generator[Any, None, _T]:
        try:
            return (yield from self._steps.__await__())
        finally:
            self._job.cancel()

    def send(self, value: Any) -> Any:
        return self._steps.send(value)

    def throw(self, *raised: Any) -> Any:
        self._job.cancel()
        return self._steps.throw(*raised)

    def close(self) -> None:
        self._job.cancel()
        self._steps.close()


async def failed(error: Exception) -> NoReturn:
    raise error
