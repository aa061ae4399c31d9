"""Answers Java's requests about watches. Poller.java and Rollout.java are the other end.

Python knows a watch by the id of Java's hold on its model.
"""

import weakref
from dataclasses import dataclass
from datetime import datetime

from gateway._errors import GatewayError, StatusCode
from gateway._java import describe, options, wire
from gateway._java.options import Classpath
from gateway._java.wire import Record
from gateway._load.plan import Version
from gateway._load.watch.attempt import Attempt
from gateway._load.watch.failures import Refused, as_failure, closed
from gateway._load.watch.ledger import Order
from gateway._load.watch.status import ModelStatus, RolloutEvent
from gateway._load.watch.watcher import Rules, Watcher
from gateway._save import save_before_unloading


@dataclass
class _Driven:
    """Stands for a watch that Java began, and to which it gives turns."""

    watcher: Watcher
    classpath: Classpath
    attempt: Attempt | None = None


_driven: dict[int, _Driven] = {}
_all = weakref.WeakValueDictionary[int, Watcher]()
_orders: dict[int, tuple[Watcher, Order]] = {}


def _encode(news: Version | ModelStatus | RolloutEvent) -> bytes:
    if isinstance(news, Version):
        return wire.encode(describe.of_version(news))
    fields = {
        name: value.timestamp() if isinstance(value, datetime) else value
        for name, value in vars(news).items()
    }
    if isinstance(news, ModelStatus):
        fields["rejected"] = [{"version": n, "reason": text} for n, text in news.rejected.items()]
    return wire.encode(fields)


def share(hold: int, watcher: Watcher) -> Record:
    """Describes a watched model, of which Java is to take over the hold with that id.

    It has no version in it. Java reads each from the core instead, so that a call which meets a
    swap does not need the GIL.
    """
    _all[hold] = watcher
    watcher.describe_with(_encode)
    return {"hold": hold}


def watcher_of(hold: int) -> Watcher | None:
    return _all.get(hold)


def _watch(request: Record) -> Record:
    classpath = Classpath(request["packs"])
    rules = Rules(
        float(request["interval"]),
        wire.as_flag(request["requires_compatible"]),
        wire.as_flag(request["unloads_first"]),
    )
    chosen = options.read(request["options"], classpath)
    watcher = Watcher(request["label"] or request["path"], chosen, rules, save_before_unloading)
    hold = watcher.open().hand_over()
    _driven[hold] = _Driven(watcher, classpath)
    return share(hold, watcher)


def _turn(request: Record) -> Record:
    watch = _driven.get(int(request["hold"]))
    if not watch or not watch.watcher.is_on():
        return _unwatch(request)
    try:
        watch.attempt, delay = watch.watcher.turn()
    except Exception as error:
        watch.watcher.stumble(as_failure(error))
        delay = 1
    return {"attempt": watch.attempt.id if watch.attempt else 0, "delay_ms": int(delay * 1000) + 1}


def _attempt(request: Record) -> tuple[_Driven, Attempt] | None:
    watch = _driven.get(int(request["hold"]))
    if watch and watch.attempt and watch.attempt.id == int(request["attempt"]):
        return watch, watch.attempt
    return None


def _prepare(request: Record) -> Record:
    if not (found := _attempt(request)):
        return {}
    watch, attempt = found
    watch.classpath.entries = request["packs"]
    failure = watch.watcher.prepare(attempt)
    reply = {"name": watch.watcher.name, "version": attempt.number}
    if failure or not attempt.needs_check:
        return reply | {"failure": failure and str(failure)}
    # The attempt keeps the hold too, in case Java never gets this.
    return reply | {"candidate": describe.of_model(attempt.lend().id, Version(0, attempt.plan))}


def _conclude(request: Record) -> Record:
    if not (found := _attempt(request)):
        return {}
    failure: GatewayError | None = None
    if "refusal" in request:
        failure = Refused.by_check(request["refusal"])
    elif "mishap" in request:
        failure = GatewayError(request["mishap"], StatusCode.UNAVAILABLE)
    swap = found[0].watcher.conclude(found[1], failure)
    return {"name": found[0].watcher.name, "swap": swap and vars(swap)}


def _order(request: Record) -> Record:
    if not (watcher := watcher_of(int(request["hold"]))):
        raise closed()
    pinned = int(request["pinned"]) if "pinned" in request else None
    order = watcher.order(watcher.previous() if "rolls_back" in request else pinned)
    _orders[id(order)] = watcher, order
    return {"order": id(order), "pinned": order.pinned}


def _await_order(request: Record) -> Record:
    watcher, order = _orders.pop(int(request["order"]))
    watcher.wait(order)
    return {}


def _unwatch(request: Record) -> Record:
    if watch := _driven.get(int(request["hold"])):
        watch.watcher.stop()  # first, so that a second request waits as the first does
        _driven.pop(int(request["hold"]), None)
    return {}


def answer(request: Record) -> Record:
    return {
        "await_order": _await_order,
        "conclude": _conclude,
        "order": _order,
        "prepare": _prepare,
        "turn": _turn,
        "unwatch": _unwatch,
        "watch": _watch,
    }[request["request"]](request)
