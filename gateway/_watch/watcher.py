"""Drives a watch, for either language: it polls, asks the policy, and carries out its actions."""

import atexit
import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from gateway import _log, _native
from gateway._errors import GatewayError, Reason, StatusCode, closed
from gateway._load import limit
from gateway._load.options import Options
from gateway._load.plan import Origin, Plan, Version
from gateway._sources import source
from gateway._sources.source import Place, Source
from gateway._watch import compatibility, policy
from gateway._watch.attempt import Attempt
from gateway._watch.observer import Observer
from gateway._watch.polling import Poller
from gateway._watch.reporter import Encode, Reporter
from gateway._watch.saves import Saves
from gateway._watch.slot import Slot
from gateway._watch.stamps import Stamp
from gateway._watch.states import Listing, Loading, PinRequest, Served, States
from gateway._watch.status import ModelStatus, RolloutEvent, moment
from gateway._watch.storage import Storage

# These are in seconds.
_PATIENCE = 5.0  # for a load that has been given up to end
_LOAD_TIMEOUT = 300.0
_AFTER_A_FAILURE = 1.0
_SLOW_POLL = 5.0


def _without_traceback(error: BaseException) -> GatewayError:
    """A traceback would keep a parsed model in memory."""
    if isinstance(error, GatewayError):
        return GatewayError(str(error), error.code, error.reason)
    code = StatusCode.RESOURCE_EXHAUSTED if isinstance(error, MemoryError) else StatusCode.INTERNAL
    return GatewayError(repr(error), code)


class Watcher:
    """Follows a storage of versions, and swaps each new one in once it has loaded.

    It polls on one daemon thread, and makes each attempt on another, so that a load which hangs
    cannot stop it. It has no reference to the model, and ends when the last one has been closed.
    """

    def __init__(self, folder: Place, options: Options, observer: Observer) -> None:
        if not options.interval > 0:
            raise GatewayError("The interval must be longer than zero.")
        self._storage = storage = Storage(folder)
        self._options, self._observer = options, observer
        given = options.load_timeout
        self._timeout = _LOAD_TIMEOUT if given is None else limit.checked(given)
        self._poller, self._woken = Poller(storage), threading.Event()
        self._thread = threading.Thread(target=self._run, name="gateway-watch", daemon=True)

        self._lock = threading.Condition()  # it guards what follows
        self._slot = Slot()
        self._reporter = Reporter(storage, observer, self._slot.in_core)
        self._states = States(Listing(storage.label), options.interval)
        self._attempt: Attempt | None = None
        self._ending: list[Attempt] = []
        self._last_read = time.time()
        self._mishap = self._lost_copy = ""
        self._is_over = self._is_exiting = False

    # Any thread may use the members of this section.

    @property
    def current(self) -> Version:
        return self._slot.current

    def start(self) -> _native.ModelRef:
        """Returns the first reference to the model, once a version is served."""
        _native.refuse_if_forked()
        ref, first = self._slot.in_core.open(), self._options.version
        request = self._states.request = PinRequest(None if first is None else int(first))
        atexit.register(self._note_exit)
        try:
            self._thread.start()
            self._await(request)
        except BaseException:
            ref.close()
            self.stop_unless_used()
            raise
        return ref

    def status(self) -> ModelStatus:
        with self._lock:
            return self._reporter.status

    def report_with(self, encode: Encode) -> None:
        """Keeps each version and status in the core from now on, for Java to read."""
        with self._changing():
            self._reporter.encode = encode
            self._slot.in_core.describe(encode(self.current))

    def tell(self, listener: Callable[[RolloutEvent], None]) -> None:
        """Has it called with each event, under the lock, for as long as somebody else keeps it."""
        with self._lock:
            self._reporter.listeners.add(listener)

    def pin(self, number: int | None) -> None:
        """Waits until that version is served, or else the newest."""
        self._await(self.request_pin(number))

    def request_pin(self, number: int | None) -> PinRequest:
        """Does not wait. An earlier request fails."""
        _native.refuse_if_forked()
        with self._changing() as states:
            if not self._is_on():
                raise closed()
            overtaken = GatewayError("A later pin has overtaken this one.", StatusCode.ABORTED)
            states.end_request(overtaken)
            request = states.request = PinRequest(number)
        self._woken.set()
        return request

    def previous(self) -> int:
        """Returns the version to roll back to."""
        with self._lock:
            number, served = policy.rollback_target(self._states), self._states.served.number
        if number is None:
            raise GatewayError(
                f"{self._storage.label} has no version before {served} to roll back to. Put one "
                "there.",
                StatusCode.NOT_FOUND,
            )
        return number

    def save(self, ref: int, folder: Place, *, partial: bool) -> None:
        """Saves the served version, through the user's reference, and remembers that save."""
        from gateway._save import saving  # a plain load need not wait for the import

        while True:
            _native.ref_to_version(ref).release()  # this waits while the model is unavailable
            with self._lock:
                if not self._states.is_unavailable:
                    served, saves = _native.ref_to_version(ref), self._slot.saves
                    origin = Origin.of(self.current.plan)
                    break
        with contextlib.closing(served):
            saving.save(served.id, origin, folder, saves.note, partial=partial)

    def stop_unless_used(self) -> None:
        """Ends the watch and waits for its thread, unless the model has another reference."""
        if not self._is_on():
            self._stop(_PATIENCE)
            if self._thread.is_alive() and self._thread is not threading.current_thread():
                self._thread.join(_PATIENCE)  # a file system may hang

    def _is_on(self) -> bool:
        return not self._is_over and self._slot.in_core.is_held()

    def _note_exit(self) -> None:
        self._is_exiting = True

    def _await(self, request: PinRequest) -> None:
        with self._lock:
            self._lock.wait_for(lambda: request.is_over)
        if request.error:
            raise request.error

    def _status(self) -> ModelStatus:
        states = self._states
        trouble = states.outage or self._mishap or self._lost_copy
        problem = trouble or states.listing.problem(states.pinned)
        plan = None if states.is_unavailable else self._slot.current.plan
        return ModelStatus(
            is_serving=not states.is_unavailable,
            version=None if states.is_unavailable else states.served.number,
            since=moment(self._slot.since),
            backends=plan.backends if plan else {},
            precisions=plan.precisions if plan else {},
            fallback=plan.fallback if plan else None,
            pinned=states.pinned,
            loading=states.loading.number if states.loading else None,
            rejected={n: str(failure.error) for n, failure in sorted(states.failures.items())},
            last_read=moment(self._last_read),
            problem=str(problem) if problem else None,
            swaps=self._reporter.swaps,
            rejections=self._reporter.rejections,
        )

    @contextlib.contextmanager
    def _changing(self) -> Iterator[States]:
        """Takes the lock, and afterwards reports what has changed."""
        notices: list[Callable[[], None]] = []
        with self._lock:
            try:
                yield self._states
            finally:
                self._lock.notify_all()
            if self._states.has_begun:  # if it never does, the caller gets the error instead
                self._reporter.publish(self._status())
                notices, self._reporter.notices = self._reporter.notices, []
        for notify in notices:
            with contextlib.suppress(Exception):  # a failing log must not stop the watch
                notify()

    def _stop(self, patience: float) -> None:
        """Frees what was being loaded, unless that cannot be stopped in time."""
        with self._lock:
            self._is_over = True
            if attempt := self._attempt:
                attempt.limit.give_up()
                self._end(attempt)
            self._states.end_request(closed())
            self._lock.notify_all()
            if self._slot.copy:
                self._slot.copy.kept.release()
        self._woken.set()
        self._discard(patience)

    def _end(self, attempt: Attempt) -> None:
        self._attempt = self._states.loading = None
        self._ending.append(attempt)

    def _discard(self, patience: float) -> None:
        end = time.monotonic() + patience
        for attempt in list(self._ending):
            for lent in attempt.lent if attempt.limit.is_given_up else ():
                self._observer.interrupt_check(lent.id)
            if attempt.discard(max(end - time.monotonic(), 0)):
                with self._lock, contextlib.suppress(ValueError):
                    self._ending.remove(attempt)

    # The watch's own thread runs this section.

    def _run(self) -> None:
        while self._is_on():
            delay = _AFTER_A_FAILURE
            try:
                delay = self._step()
            except BaseException as error:
                with contextlib.suppress(BaseException), self._changing() as states:
                    self._mishap = f"The watch will try again. {_without_traceback(error)}"
                    states.end_request(_without_traceback(error))
            self._woken.wait(delay)
            self._woken.clear()
        self._stop(0)
        atexit.unregister(self._note_exit)

    def _step(self) -> float:
        """Returns the seconds until the next step."""
        states, request = self._states, self._states.request
        is_due = time.monotonic() >= states.listing.at + states.interval
        if is_due or (request and not request.is_polled):
            self._poll()
        with self._changing():
            self._mishap = ""
            while self._is_on() and self._act():
                pass
            deadline = states.loading.deadline if states.loading else math.inf
        self._discard(0)
        if states.request and not states.request.is_polled:
            return 0
        wake_at = min(states.listing.at + states.interval, deadline)
        return min(max(wake_at - time.monotonic(), 0), 3600)

    def _ask_store(self, poll: Callable[[], tuple[Listing, Stamp]]) -> tuple[Listing, Stamp]:
        """Waits for a poll on another thread, since a store's client may hang for minutes."""
        began, label = time.monotonic(), self._storage.label

        def meanwhile() -> None:
            if not self._is_on():
                raise closed()
            if time.monotonic() - began > _SLOW_POLL:
                with self._changing():
                    self._mishap = f"{label} has not answered for over {_SLOW_POLL:g} s."

        try:
            return limit.Limit(self._timeout).apply(poll, meanwhile)
        except GatewayError as error:
            if error.code != StatusCode.DEADLINE_EXCEEDED:
                raise
            said = f"{label} did not answer within the time limit of {self._timeout:g} s."
            return self._poller.failed(GatewayError(said, error.code)), self._states.served.stamp

    def _poll(self) -> None:
        with self._lock:
            states, copy = self._states, self._slot.copy
            request, served, loading = states.request, states.served, states.loading
            is_written = states.has_begun and self._slot.is_written()
            poll = partial(self._poller.poll, states.interest, is_written=is_written)
        seen, stamp = self._ask_store(poll) if self._storage.is_on_network else poll()
        self._lost_copy = ""
        is_unchanged = not loading and seen.stamps.get(served.number) == stamp
        # Closing the model removes the copy too, so that is asked last.
        if copy and not copy.is_whole() and is_unchanged and self._is_on():
            try:
                with source.visited(self._storage.place(served.number, stamp)) as found:
                    copy.fill(found.folder)
            except GatewayError as error:
                self._lost_copy = f"Its temporary copy was removed. {error}"
        with self._lock:
            if states.served is served:
                states.served = replace(served, stamp=stamp)
            states.note_poll(seen)
            self._last_read = self._last_read if seen.failure else seen.wall_time
            if request:
                request.is_polled = True

    def _act(self) -> bool:
        """Carries out the next action, and says whether there was one."""
        states = self._states
        states.stopping = {attempt.number for attempt in self._ending}
        match policy.next_action(states, time.monotonic()):
            case policy.Load(number) if not self._is_exiting:
                if states.request:
                    states.request.tried[number] = None
                self._begin(number, states.listing.stamps[number], None)
            case policy.Restore() if self._slot.copy:
                self._begin(states.served.number, states.served.stamp, self._slot.copy.source)
            case policy.GiveUp() as action:
                self._give_up(action)
            case policy.Reply(error):
                states.end_request(error)
            case _:
                return False
        return True

    def _begin(self, number: int, stamp: Stamp, unloaded: Source | None) -> None:
        attempt = Attempt(self._storage, number, stamp, limit.Limit(self._timeout), unloaded)
        threading.Thread(
            target=self._try, args=(attempt,), name="gateway-load", daemon=True
        ).start()
        deadline = time.monotonic() + attempt.limit.left
        self._attempt = attempt
        self._states.loading = Loading(number, stamp, deadline, attempt.restores)

    def _give_up(self, action: policy.GiveUp) -> None:
        assert self._attempt
        self._attempt.limit.give_up()
        if action.is_late:
            self._fail(self._attempt, self._attempt.limit.error())
        else:
            self._end(self._attempt)

    def _fail(self, attempt: Attempt, error: GatewayError) -> None:
        states, now = self._states, time.monotonic()
        if attempt.restores:
            states.outage = (
                f"No version is served, since version {attempt.number} could not be brought back. "
                f"{error}"
            )
            states.restore_at = now + policy.pause(3, states.interval, now - attempt.began)
            self._slot.in_core.vacate(states.outage)
        else:
            failure = policy.failure_of(states, error, now - attempt.began, now)
            states.note_failure(attempt.number, failure)
            if failure.times == 1:
                previous = states.served.number if states.has_begun else None
                is_final = failure.retry_at == math.inf
                self._reporter.rejected(attempt.number, previous, str(error), is_final=is_final)
        self._end(attempt)

    # An attempt's thread runs this section.

    def _try(self, attempt: Attempt) -> None:
        failure = None
        with _log.redirected(self._observer.log):
            try:
                with attempt.busy, self._observer.loading(self._storage.name, attempt.number):
                    self._load(attempt)
                if attempt.needs_check:
                    self._observer.check(attempt.lend(), attempt.plan)
                with attempt.busy:
                    attempt.undo_check(self._options)
            except BaseException as error:  # whatever is in that folder, the watch goes on
                failure = _without_traceback(error)
            try:
                self._conclude(attempt, failure)
            finally:
                self._woken.set()

    def _load(self, attempt: Attempt) -> None:
        if attempt.restores:
            self._unload(attempt)
        attempt.limit.check()
        with self._lock:
            states, slot = self._states, self._slot
            # A pin to an earlier save asks for that save's state.
            is_pin = states.wanted == attempt.number != states.served.number
            is_own = not states.is_unavailable and slot.saves.has(attempt.stamp, only_latest=is_pin)
        if is_own:
            attempt.adopt(slot.ref, slot.current.plan, slot.copy)
        else:
            unload = partial(self._unload, attempt) if self._options.unload_first else None
            attempt.load(self._options, partial(self._admit, attempt), unload)
        attempt.limit.check()

    def _admit(self, attempt: Attempt, plan: Plan) -> None:
        states, number = self._states, attempt.number
        # An operator must be able to go back, although the newer version has added something.
        is_return = states.wanted == number and states.former.get(number) == attempt.contents
        is_gated = self._options.require_compatible and states.has_begun and not is_return
        if is_gated and (breaks := compatibility.breaks(self.current.plan, plan)):
            raise GatewayError(
                f"It is not compatible with version {states.served.number}. {' '.join(breaks)} "
                "Export it with the same signatures, or restart with callers that expect these.",
                StatusCode.FAILED_PRECONDITION,
                Reason.INCOMPATIBLE_VERSION,
            )

    def _unload(self, attempt: Attempt) -> None:
        """Frees the served version, and what earlier attempts have left."""
        old = 0
        with self._changing() as states:
            attempt.limit.check()
            if states.has_begun and not states.is_unavailable:
                old, states.restore_at = self._slot.vacate(), 0
        if old:
            kept = _native.ref_to_version(old)
            _native.close_within(old, attempt.limit.left)
            try:
                self._slot.keep_state(kept.id)
            except (GatewayError, OSError) as error:
                with self._changing():
                    self._serve(kept, self.current.plan)
                raise GatewayError(
                    f"Version {states.served.number} was not unloaded for it, since its state "
                    f"could not be saved in the temporary folder first. {error}",
                    StatusCode.UNAVAILABLE,
                ) from None
            _native.close_within(kept.id, attempt.limit.left)
        self._discard(_PATIENCE)

    def _serve(self, ref: _native.ModelRef, plan: Plan) -> int:
        """Returns the reference to retire, or zero."""
        version, encode = Version(plan), self._reporter.encode
        self._states.restore_at, self._states.outage = None, ""
        return self._slot.fill(ref, version, encode(version) if encode else b"")

    def _swap(self, attempt: Attempt, ref: _native.ModelRef) -> int:
        states, slot = self._states, self._slot
        if not attempt.restores:
            if states.has_begun:
                breaks = compatibility.breaks(self.current.plan, attempt.plan)
                self._reporter.swapped(attempt.number, states.served.number, breaks)
            states.note_swap(Served(attempt.number, attempt.stamp, attempt.contents))
        if attempt.is_own_save:
            slot.saves.forget_up_to(attempt.stamp)
            slot.copy = attempt.renewed_copy
        elif not attempt.restores:
            slot.saves, slot.was_written = Saves(), False
            slot.copy, attempt.copy = attempt.copy, slot.copy  # the attempt discards the old one
        old, attempt.ref = self._serve(ref, attempt.plan), None
        self._end(attempt)
        return old

    def _conclude(self, attempt: Attempt, failure: GatewayError | None) -> None:
        """Serves or rejects the version, unless the attempt has been given up."""
        old = 0
        with attempt.busy:
            try:
                with self._changing() as states:
                    if attempt is not self._attempt:
                        return
                    if action := policy.reason_to_give_up(states, time.monotonic()):
                        self._give_up(action)
                    elif failure:
                        self._fail(attempt, failure)
                    elif attempt.ref:
                        old = self._swap(attempt, attempt.ref)
            finally:
                if old:
                    _native.retire(old)
                attempt.discard(_PATIENCE)
