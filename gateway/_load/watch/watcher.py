"""Looks at the folder, has the version loaded that is due, and has the core swap it in."""

import contextlib
import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from gateway import _log, _native
from gateway._errors import GatewayError, StatusCode, SupersededError
from gateway._load import limit
from gateway._load.options import Options
from gateway._load.plan import Plan, Version
from gateway._load.watch import compatibility, policy
from gateway._load.watch.attempt import Attempt
from gateway._load.watch.failures import Refused, as_failure, closed
from gateway._load.watch.ledger import Ledger, Order
from gateway._load.watch.look import Look, Lookout, Served
from gateway._load.watch.reporter import Encode, Reporter
from gateway._load.watch.saves import Saves
from gateway._load.watch.slot import Save, Slot
from gateway._load.watch.status import ModelStatus, RolloutEvent, moment

_PATIENCE = 5.0  # seconds, for a load that has been given up to end
_LOAD_TIMEOUT = 300.0


@dataclass(frozen=True)
class Rules:
    """Holds the choices for one watch, beyond those of its loads, as `gateway.watch` does."""

    interval: float = 1.0
    requires_compatible: bool = True
    unloads_first: bool = False


class Watcher:
    """Follows a folder of versions, and swaps each new one in once it has loaded.

    It has no thread of its own. Each language calls `turn` from one thread, and starts another for
    each attempt, which calls `prepare` and `conclude`. Any thread may call the rest. It has no hold
    on the model, which is freed when its users have closed theirs.
    """

    def __init__(
        self, folder: str | os.PathLike[str], options: Options, rules: Rules, save: Save
    ) -> None:
        self._lookout, self._slot = Lookout(folder), Slot()
        self.name, self._shown = self._lookout.folder.name, self._lookout.shown
        self._options, self._rules, self._save = options, rules, save
        given = options.load_timeout
        self._timeout = _LOAD_TIMEOUT if given is None else limit.checked(given)
        self.reporter = Reporter(self._shown, self._slot.in_core)
        self.wake: Callable[[], None] = lambda: None
        """This asks for a turn, where Python gives them. Java knows when to."""

        self._lock = threading.RLock()  # it guards the slot, the reporter and what follows
        self._ledger = Ledger(Look(self._shown, 0), rules.interval)
        self._attempt: Attempt | None = None
        self._ending: list[Attempt] = []
        self._last_read = time.time()
        self._mishap = self._lost_copy = ""
        self._is_over = False

    @property
    def current(self) -> Version:
        return self._slot.current

    def _status(self) -> ModelStatus:
        ledger, is_serving = self._ledger, not self._slot.is_gap
        trouble = self._slot.outage or self._mishap or self._lost_copy
        problem = trouble or ledger.look.problem(ledger.pinned)
        return ModelStatus(
            is_serving=is_serving,
            version=ledger.served.number if is_serving else None,
            since=moment(self._slot.since),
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
        return self._slot.in_core.open()

    def describe_with(self, encode: Encode) -> None:
        """Keeps each version, status and event in the core from now on, for another binding."""
        with self._changing() as ledger:
            self.reporter.encode = encode
            if ledger.has_begun:
                self._slot.in_core.describe(encode(self.current))

    def tell(self, listener: Callable[[RolloutEvent], None]) -> None:
        """Has it called with each event, under the lock, for as long as somebody else keeps it."""
        with self._lock:
            self.reporter.audience.add(listener)

    def is_on(self) -> bool:
        return not self._is_over and self._slot.in_core.is_held()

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

    def saves_of(self, version: int) -> Saves:
        """Returns where a save of the served version, which has that id, is to be noted."""
        with self._lock:
            if version != self.current.id:
                raise SupersededError
            return self._slot.saves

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
            order, served, copy = self._ledger.order, self._ledger.served, self._slot.copy
            others = {*self._ledger.failures, self._ledger.wanted}
            others |= {self._attempt.number} if self._attempt else set()
            is_idle, is_written = not self._attempt, served.number >= 0 and self._slot.is_written()
        seen = self._lookout.take(served.number, others)
        stamp = self._lookout.restamp(served, seen, is_written=is_written)
        self._lost_copy = ""
        is_unchanged = is_idle and seen.stamps.get(served.number) == stamp
        # Closing the model removes the copy too, so that is asked last.
        if copy and not copy.is_whole() and is_unchanged and self.is_on():
            try:
                copy.fill(seen.folders[served.number])
            except GatewayError as error:
                self._lost_copy = f"Its temporary copy was removed. {error}"
        with self._lock:
            if self._ledger.served is served:
                self._ledger.served = replace(served, stamp=stamp)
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
        copy, served, outage = self._slot.to_restore(), ledger.served, self._slot.outage
        if copy and (number is None or not ledger.is_urgent):
            return Attempt(served.number, copy, served.stamp, limit.Limit(self._timeout))
        if number is None:
            ledger.settle(GatewayError(outage, StatusCode.UNAVAILABLE) if outage else None)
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
            ledger.wanted == attempt.number
            and ledger.former.get(attempt.number) == attempt.contents
        )
        is_gated = self._rules.requires_compatible and ledger.has_begun and not is_return
        if is_gated and (breaks := compatibility.breaks(self.current.plan, plan)):
            raise Refused(
                f"It is not compatible with version {ledger.served.number}. {' '.join(breaks)} "
                "Export it with the same signatures, or restart with callers that expect these."
            )

    def _unload(self, attempt: Attempt) -> None:
        """Frees the served version, and what earlier attempts have left."""
        with self._changing() as ledger:
            attempt.limit.check()
            old = self._slot.vacate() if ledger.has_begun else 0
        if old:
            kept = _native.hold_version(old, 0)
            _native.close_within(old, attempt.limit.left)
            try:
                self._slot.keep_state(kept.id, self._save)
            except (GatewayError, OSError) as error:
                self._resume(kept)
                raise GatewayError(
                    f"Version {ledger.served.number} was not unloaded for it, since its state "
                    f"could not be saved in the temporary folder first. {error}",
                    StatusCode.UNAVAILABLE,
                ) from None
            _native.close_within(kept.id, attempt.limit.left)
        self._discard(_PATIENCE)

    def _resume(self, hold: _native.Hold) -> None:
        """Ends a gap with the version that was to be unloaded."""
        with self._changing():
            version, encode = Version(hold.id, self.current.plan), self.reporter.encode
            self._slot.fill(hold, version, encode(version) if encode else b"")

    def _is_own_save(self, attempt: Attempt) -> bool:
        with self._lock:
            # A pin to an earlier save asks for that save's state.
            is_pin = self._ledger.wanted == attempt.number != self._ledger.served.number
            return not self._slot.is_gap and self._slot.saves.has(attempt.stamp, only_latest=is_pin)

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
                if self._is_own_save(attempt):
                    attempt.adopt(self.current, label, self._slot.copy)
                else:
                    attempt.load(self._options, label, partial(self._admit, attempt), unload)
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
            pause = policy.pause(3, self._rules.interval, took)
            self._slot.fail_calls(attempt.number, error, pause)
            return
        may_pass = not isinstance(error, Refused) and policy.may_pass(error.code)
        # A try that gets as far as a gap makes every caller wait.
        most = 1 if not may_pass else 2 if self._slot.is_gap else math.inf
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
            ledger.serve(Served(attempt.number, attempt.stamp, attempt.contents))
        if attempt.is_own_save:
            self._slot.saves.forget_up_to(attempt.stamp)
            self._slot.copy = attempt.renewed_copy
        elif not attempt.restores:
            self._slot.saves, self._slot.was_written = Saves(), False
            # The old copy is left with the attempt, to be discarded.
            self._slot.copy, attempt.copy = attempt.copy, self._slot.copy
        old, attempt.hold = self._slot.fill(hold, version, description), None
        self._end(attempt)
        return old, swap

    def conclude(self, attempt: Attempt, failure: GatewayError | None) -> RolloutEvent | None:
        """Serves or rejects the version, unless the attempt is over. Returns the swap, if any."""
        old, swap = 0, None
        try:
            with attempt.busy:
                try:
                    if not failure:
                        attempt.undo_check(self._options)
                except Exception as error:
                    failure = as_failure(error)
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
            if self._slot.copy:
                self._slot.copy.kept.release()
        self.wake()
        self._discard(patience)
