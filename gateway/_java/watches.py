"""Answers Java's requests about watches. Rollout.java is the other end.

Python knows a watch by the id of Java's reference to its model.
"""

import contextlib
import time
import weakref
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from gateway import _log, _native
from gateway._errors import GatewayError, StatusCode, closed
from gateway._java import describe, options, place, wire
from gateway._java.callback import Callback
from gateway._java.wire import Record
from gateway._load.plan import Plan, Version
from gateway._watch.listeners import Listeners
from gateway._watch.observer import Observer
from gateway._watch.status import ModelStatus, RolloutEvent
from gateway._watch.watcher import Watcher

_FULL_HEAP_PAUSE = 0.05  # seconds

_watchers = weakref.WeakValueDictionary[int, Watcher]()
_listeners = weakref.WeakKeyDictionary[Watcher, Listeners]()


class _JavaObserver(Observer):
    """Passes what a watch does on to Java's checks, logger and flight recorder."""

    def __init__(self, java: Callback) -> None:
        self._java = java

    def _notify(self, request: str, **fields: Any) -> Record:
        with contextlib.suppress(GatewayError):  # the heap is full, or the model has gone
            return self._java.ask(request, **fields)
        return {}

    def log(self, level: _log.Level, message: str) -> None:
        self._notify("log", level=level, message=message)

    def check(self, ref: _native.ModelRef, plan: Plan) -> None:
        self._java.ask("check", candidate=describe.of_model(ref.id, Version(plan)))

    def interrupt_check(self, ref: int) -> None:
        self._notify("interrupt_check", ref=ref)

    @contextlib.contextmanager
    def loading(self, name: str, number: int) -> Iterator[None]:
        refusal = self._notify("loading", version=number).get("refusal")
        failure = None
        try:
            if refusal:
                raise GatewayError(refusal)
            yield
        except Exception as error:
            failure = str(error)
            raise
        finally:
            self._notify("loaded", name=name, version=number, failure=failure)

    def swapped(self, name: str, event: RolloutEvent) -> None:
        self._notify("swapped", name=name, **vars(event))


def _encode(news: Version | ModelStatus) -> bytes:
    if isinstance(news, Version):
        return wire.encode(describe.of_version(news))
    fields = {
        name: value.timestamp() if isinstance(value, datetime) else value
        for name, value in vars(news).items()
        if name != "precisions"  # they are among the backends
    }
    fields["rejected"] = [{"version": n, "reason": text} for n, text in news.rejected.items()]
    fields["backends"] = describe.of_backends(news)
    return wire.encode(fields)


def share(ref: int, watcher: Watcher) -> Record:
    """Describes a watched model, of which Java is to take over the reference with that id.

    Java reads each version and status from the core, so that it never waits for the GIL.
    """
    _watchers[ref] = watcher
    watcher.report_with(_encode)
    return {"ref": ref}


def watcher_of(ref: int) -> Watcher | None:
    return _watchers.get(ref)


def _watcher(request: Record) -> Watcher:
    if watcher := watcher_of(int(request["ref"])):
        return watcher
    raise closed()


def _watch(request: Record) -> Record:
    java = Callback(request["callback"])
    chosen = options.read(request["options"], java)
    watcher = Watcher(request["label"] or place.read(request["path"]), chosen, _JavaObserver(java))
    return share(watcher.start().hand_over(), watcher)


def _pin(request: Record) -> Record:
    watcher = _watcher(request)
    number = int(request["version"]) if "version" in request else None
    watcher.pin(number := watcher.previous() if "rolls_back" in request else number)
    return {"version": number}


def _unpin_later(request: Record) -> Record:
    _watcher(request).request_pin(None)
    return {}


def _listen(request: Record) -> Record:
    java, watcher = Callback(request["callback"]), _watcher(request)

    def tell(event: RolloutEvent) -> None:
        while True:
            try:
                java.ask("event", **vars(event))
                return
            except GatewayError as error:
                if error.code != StatusCode.RESOURCE_EXHAUSTED:
                    return
            time.sleep(_FULL_HEAP_PAUSE)

    listeners = _listeners.setdefault(watcher, Listeners())
    listeners.all.append(tell)
    watcher.tell(listeners)
    return {}


def _unwatch(request: Record) -> Record:
    if watcher := watcher_of(int(request["ref"])):
        watcher.stop_unless_used()
    return {}


def answer(request: Record) -> Record:
    handlers = {
        "listen": _listen,
        "pin": _pin,
        "unpin_later": _unpin_later,
        "unwatch": _unwatch,
        "watch": _watch,
    }
    return handlers[request["request"]](request)
