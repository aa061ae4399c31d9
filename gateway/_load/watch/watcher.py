"""Looks at the folder, has the version loaded that is due, and has the core swap it in."""

import contextlib
import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from gateway import _log, _native
from gateway._errors import GatewayError, StatusCode
from gateway._load import limit
from gateway._load.options import Options
from gateway._load.plan import Plan, Version
from gateway._load.watch import compatibility, look, policy, stamps
from gateway._load.watch.attempt import Attempt
from gateway._load.watch.copies import Copy
from gateway._load.watch.failures import Refused, as_failure, closed
from gateway._load.watch.ledger import Ledger, Order, Served
from gateway._load.watch.reporter import Encode, Reporter
from gateway._load.watch.status import ModelStatus, RolloutEvent, moment

_PATIENCE = 5.0  # seconds, for a load that has been given up to end
_LOAD_TIMEOUT = 300.0


@dataclass(frozen=True)
class Rules:
    """Holds the choices for one watch, beyond those of its loads, as `gateway.watch` does."""

    interval: float = 1.0
    requires_compatible: bool = False
    unloads_first: bool = False


class Watcher:
    """Follows a folder of versions, and swaps each new one in once it has loaded.

    It has no thread of its own. Each language calls `turn` from one thread, and starts another for
    each attempt, which calls `prepare` and `conclude`. Any thread may call the rest. It has no hold
    on the model, which is freed when its users have closed theirs.
    """

    current: Version

    def __init__(self, folder: str | os.PathLike[str], options: Options, rules: Rules) -> None:
        self._shown, self._folder = f'"{os.fspath(folder)}"', Path(folder).absolute()
        self.name = self._folder.name
        self._options, self._rules = options, rules
        given = options.load_timeout
        self._timeout = _LOAD_TIMEOUT if given is None else limit.checked(given)
        self._in_core = _native.Versions()
        self.reporter = Reporter(self._shown, self._in_core)
        self.wake: Callable[[], None] = lambda: None
        """This asks for a turn, where Python gives them. Java knows when to."""

        self._lock = threading.RLock()  # it guards what follows
        self._ledger = Ledger(look.Look(self._shown, 0), rules.interval)
        self._attempt: Attempt | None = None
        self._ending: list[Attempt] = []
        self._copy: Copy | None = None
        self._compared: stamps.Stamp | None = None
        self._since = self._last_read = time.time()
        self._restore_at: float | None = None  # set while no version is loaded
        self._outage = self._mishap = ""
        self._is_over = False

    def _status(self) -> ModelStatus:
        ledger, is_serving = self._ledger, self._restore_at is None
        problem = self._outage or self._mishap or ledger.look.problem(ledger.pinned)
        return ModelStatus(
            is_serving=is_serving,
            version=ledger.served.number if is_serving else None,
            since=moment(self._since),
            pinned=ledger.pinned,
            loading=self._attempt.number if self._attempt else None,
            rejected={n: str(failure.error) for n, failure in sorted(ledger.failures.items())},
            last_read=moment(self._last_read),
            problem=str(problem) if problem else None,
            swaps=self.reporter.swaps,
            rejections=self.reporter.rejections,
        )

    def status(self) -> ModelStatus:
        with self._lock:
            return self.reporter.status

    @contextlib.contextmanager
    def _changing(self) -> Iterator[Ledger]:
        """Takes the lock, and afterwards reports what has changed."""
        lines: list[tuple[_log.Level, str]] = []
        with self._lock:
            yield self._ledger
            if self._ledger.has_begun:  # if it never does, the caller has the error instead
                self.reporter.publish(self._status())
                lines, self.reporter.lines = self.reporter.lines, []
        for line in lines:
            _log.log(*line)

    def open(self) -> _native.Hold:
        """Returns the first hold on the model, which has a version once an order has been met."""
        _native.refuse_if_forked()
        return self._in_core.open()

    def describe_with(self, encode: Encode) -> None:
        """Keeps each version, status and event in the core from now on, for another binding."""
        with self._changing() as ledger:
            self.reporter.encode = encode
            if ledger.has_begun:
                self._in_core.describe(encode(self.current))

    def tell(self, listener: Callable[[RolloutEvent], None]) -> None:
        """Has it called with each event, under the lock, for as long as somebody else keeps it."""
        with self._lock:
            self.reporter.audience.add(listener)

    def is_on(self) -> bool:
        return not self._is_over and self._in_core.is_held()

    def order(self, pinned: int | None) -> Order:
        """Asks for that version, or else for the newest. An order that is still open fails."""
        _native.refuse_if_forked()
        with self._changing() as ledger:
            if not self.is_on():
                raise closed()
            if ledger.order:
                ledger.order.end(
                    GatewayError("A later pin has overtaken this one.", StatusCode.ABORTED)
                )
            order = ledger.order = Order(pinned)
        self.wake()
        return order

    def wait(self, order: Order) -> None:
        order.done.wait()
        with self._lock:  # under which the status follows
            if order.error:
                raise order.error

    def previous(self) -> int:
        """Returns the version to roll back to."""
        with self._lock:
            ledger, served = self._ledger, self._ledger.served.number
            number = policy.before(served, ledger.look.folders, ledger.former, ledger.failures)
        if number is None:
            raise GatewayError(
                f"{self._shown} has no version before {served} to roll back to. Put one there.",
                StatusCode.NOT_FOUND,
            )
        return number

    def _look(self) -> None:
        with self._lock:
            order, served, copy = self._ledger.order, self._ledger.served, self._copy
            others = {*self._ledger.failures, self._ledger.wanted}
            others |= {self._attempt.number} if self._attempt else set()
        seen = look.take(self._folder, self._shown, served.number, others)
        stamp, is_same = seen.stamps.get(served.number, served.stamp), False
        if stamp not in (served.stamp, self._compared) and stamp.looks_like(served.stamp):
            with contextlib.suppress(OSError):
                is_same = stamps.digest(seen.folders[served.number], stamp) == served.digest
                self._compared = stamp
        is_lost = copy is not None and not copy.is_whole()
        with self._lock:
            if (is_same or is_lost) and self._ledger.served is served:
                # With no stamp, it is loaded again from its folder.
                self._ledger.served = replace(served, stamp=stamps.Stamp() if is_lost else stamp)
            self._ledger.note(seen)
            self._last_read = self._last_read if seen.failure else time.time()
            if order:
                order.has_looked = True

    def _end(self, attempt: Attempt) -> None:
        self._attempt = None
        self._ending.append(attempt)

    def _supervise(self, attempt: Attempt) -> None:
        """Gives the attempt up if it has run out of time, or is no longer wanted."""
        if not attempt.limit.left:
            attempt.limit.give_up()
            self._fail(attempt, attempt.limit.error())
        elif not attempt.restores and not self._ledger.wants(attempt.number, attempt.stamp):
            attempt.limit.give_up()
            self._end(attempt)

    def _choose(self) -> Attempt | None:
        ledger = self._ledger
        if ledger.order and not ledger.order.has_looked:
            return None
        number = ledger.due({attempt.number for attempt in self._ending})
        may_restore = self._restore_at is not None and time.monotonic() >= self._restore_at
        if self._copy and may_restore and (number is None or not ledger.is_urgent):
            served = ledger.served
            return Attempt(
                served.number, self._copy.source, served.stamp, limit.Limit(self._timeout)
            )
        if number is None:
            ledger.settle(
                GatewayError(self._outage, StatusCode.UNAVAILABLE) if self._outage else None
            )
            return None
        if ledger.order:
            ledger.order.tried[number] = None
        folder, stamp = ledger.look.folders[number], ledger.look.stamps[number]
        return Attempt(number, folder, stamp, limit.Limit(self._timeout))

    def _discard(self, patience: float) -> None:
        end = time.monotonic() + patience
        for attempt in list(self._ending):
            if attempt.discard(max(end - time.monotonic(), 0)):
                with self._lock, contextlib.suppress(ValueError):
                    self._ending.remove(attempt)

    def turn(self) -> tuple[Attempt | None, float]:
        """Returns the attempt that should be running, and the seconds until the next turn."""
        ledger, interval = self._ledger, self._rules.interval
        order = ledger.order
        if time.monotonic() >= ledger.look.at + interval or (order and not order.has_looked):
            self._look()
        self._discard(0)
        with self._changing():
            self._mishap = ""
            if self._attempt:
                self._supervise(self._attempt)
            if not self._attempt and self.is_on():
                self._attempt = self._choose()
            attempt, delay = self._attempt, ledger.look.at + interval - time.monotonic()
        return attempt, max(min(delay, attempt.limit.left if attempt else 3600), 0)

    def stumble(self, error: GatewayError) -> None:
        """Notes that a turn has failed. An open order fails too, and the watch goes on."""
        with self._changing() as ledger:
            self._mishap = f"The watch will try again. {error}"
            if ledger.order:
                ledger.order.end(error)
                ledger.order = None

    def _admit(self, attempt: Attempt, plan: Plan) -> None:
        ledger = self._ledger
        # An operator must be able to go back, although the newer version has added something.
        is_return = (
            ledger.wanted == attempt.number and ledger.former.get(attempt.number) == attempt.digest
        )
        is_gated = self._rules.requires_compatible and ledger.has_begun and not is_return
        if is_gated and (breaks := compatibility.breaks(self.current.plan, plan)):
            raise Refused(
                f"It is not compatible with version {ledger.served.number}. {' '.join(breaks)} "
                "Export it with the same signatures, or restart with callers that expect these."
            )

    def _unload(self, attempt: Attempt) -> None:
        """Frees the served version, and what earlier attempts have left."""
        old = 0
        with self._changing() as ledger:
            attempt.limit.check()
            if ledger.has_begun and self._restore_at is None:
                old, self._restore_at, self._since = self._in_core.vacate(""), 0, time.time()
        if old:
            _native.close_within(old, attempt.limit.left)
        self._discard(_PATIENCE)
        _native.trim_heap()

    def prepare(self, attempt: Attempt) -> GatewayError | None:
        """Loads and warms the version, or else concludes the attempt and returns the failure."""
        label = f"{self.name} version {attempt.number}"
        unload = (lambda: self._unload(attempt)) if self._rules.unloads_first else None
        failure = None
        with attempt.busy:
            try:
                if attempt.restores:
                    self._unload(attempt)
                attempt.limit.check()
                attempt.load(self._options, label, lambda plan: self._admit(attempt, plan), unload)
                attempt.limit.check()
            except Exception as error:  # whatever is in that folder, the watch goes on
                failure = as_failure(error)
        if failure:
            self.conclude(attempt, failure)
        return failure

    def _fail(self, attempt: Attempt, error: GatewayError) -> None:
        self._end(attempt)
        ledger, took = self._ledger, time.monotonic() - attempt.began
        if attempt.restores:
            self._outage = (
                f"No version is served, since version {attempt.number} could not be brought back. "
                f"{error}"
            )
            self._restore_at = time.monotonic() + policy.pause(3, self._rules.interval, took)
            self._in_core.vacate(self._outage)
            return
        may_pass = not isinstance(error, Refused) and policy.may_pass(error.code)
        # A try that gets as far as a gap makes every caller wait.
        most = 1 if not may_pass else math.inf if self._restore_at is None else 2
        if ledger.fail(attempt.number, attempt.stamp, error, most_tries=most, took=took):
            previous = ledger.served.number if ledger.has_begun else None
            self.reporter.rejected(attempt.number, previous, str(error), may_pass=may_pass)

    def _swap(self, attempt: Attempt, hold: _native.Hold) -> tuple[int, RolloutEvent | None]:
        """Returns the hold to retire, or zero, and the event, if this is one."""
        ledger, encode, swap = self._ledger, self.reporter.encode, None
        version = Version(hold.id, attempt.plan)
        description = encode(version) if encode else b""
        if not attempt.restores:
            if ledger.has_begun:
                breaks = compatibility.breaks(self.current.plan, attempt.plan)
                swap = self.reporter.swapped(attempt.number, ledger.served.number, breaks)
            ledger.serve(Served(attempt.number, attempt.stamp, attempt.digest))
            self._compared = None
            # The old copy is left with the attempt, to be discarded.
            self._copy, attempt.copy = attempt.copy, self._copy
        old = self._in_core.swap(hold.hand_over(), description)
        self.current, attempt.hold = version, None
        self._since, self._restore_at, self._outage = time.time(), None, ""
        self._end(attempt)
        return old, swap

    def conclude(self, attempt: Attempt, failure: GatewayError | None) -> RolloutEvent | None:
        """Serves or rejects the version, unless the attempt is over. Returns the swap, if any."""
        old, swap = 0, None
        try:
            with attempt.busy:
                try:
                    with self._changing():
                        if attempt is self._attempt:
                            self._supervise(attempt)
                        if attempt is self._attempt and failure:
                            self._fail(attempt, failure)
                        elif attempt is self._attempt and attempt.hold:
                            old, swap = self._swap(attempt, attempt.hold)
                finally:
                    if old:
                        _native.retire(old)
                    attempt.discard(_PATIENCE)
        finally:
            self.wake()
        return swap

    def stop(self, patience: float = _PATIENCE) -> None:
        """Ends the watch, and frees what it was loading, unless that cannot be stopped in time."""
        with self._lock:
            self._is_over = True
            if self._attempt:
                self._attempt.limit.give_up()
                self._end(self._attempt)
            if self._ledger.order:
                self._ledger.order.end(closed())
                self._ledger.order = None
            if self._copy:
                self._copy.kept.release()
        self.wake()
        self._discard(patience)
