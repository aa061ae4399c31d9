"""Binds the native core. native/python/module.cc implements it, and any thread may call it."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

def open_runtime(library: str, quiet: bool, /) -> None: ...
def tensorflow_version() -> str: ...
def refuse_if_forked() -> None: ...
def load_op_library(path: str, /) -> bytes: ...
def op_definition(op: str, /) -> bytes | None: ...
def op_kernels(op: str, /) -> bytes: ...
def checkpoint_string(prefix: str, key: str, /) -> bytes: ...
def checkpoint_contents(prefix: str, /) -> dict[str, int]:
    """Maps the name of each tensor in a checkpoint to its dtype's number."""

TOLERANCE: float
LEAST_FLOOR: float

def typical_size(dtype: int, values: bytes, /) -> float: ...
def difference(dtype: int, got: bytes, wanted: bytes, least_floor: float, /) -> tuple[float, int]:
    """native/core/values/compare.h describes this and the three before it."""

def stats() -> tuple[int, int, int]: ...
def load(plan: object, /) -> Hold:
    """Opens a session for a `gateway._load.plan.Plan`."""

def open_engine(library: str, /) -> None:
    """Opens OpenVINO's C library. Only the first call that succeeds has an effect."""

def trim_heap() -> None:
    """Gives the system back the memory that has been freed."""

class Parts:
    """Keeps the parts that the engine has compiled, until a model takes them over."""

    def compile(self, part: object, /) -> int:
        """Compiles a `gateway._load.plan.PartPlan`, and returns the number that its op names."""

    def clear(self) -> None: ...

def writes(hold: int, /) -> dict[str, int]:
    """Maps each of the plan's `writers` that calls have run to the number of those calls."""

def hold_version(hold: int, version: int, /) -> Hold:
    """Returns a hold on that version of a model, which no swap affects."""

def retire(version: int, /) -> None:
    """Closes the hold on a version that `Versions.swap` has returned."""

def close_within(hold: int, seconds: float, /) -> bool:
    """Closes a hold, and says whether its calls ended, and its model was freed, in that time."""

def cancel_runs(hold: int, /) -> None:
    """Stops what can be stopped of a model's runs, and fails later ones, unless it is closed."""

class Scratch:
    """Shares a temporary folder with the models that were loaded from it. The last removes it."""

    def __init__(self, folder: str, /) -> None: ...
    def release(self) -> None: ...

class Mailbox:
    """Queues the tickets of jobs that have ended."""

    def fileno(self) -> int:
        """Returns a descriptor that is readable while it has any. This comes before the first."""

    def take(self) -> int:
        """Returns a ticket, or zero if it has none."""

class Job:
    """Stands for a call that a worker runs. It is cancelled if this is collected first."""

    def announce(self, mailbox: Mailbox, ticket: int, /) -> None:
        """Has the ticket posted when the call ends, or now if it has."""

    def cancel(self) -> None: ...
    def wait(self) -> None:
        """Waits for a job that has no outputs, and raises its error. A signal cancels it."""

    def collect(
        self, empty: Callable[..., Any], dtypes: dict[int, Any], /
    ) -> list[tuple[int, list[tuple[int, list[int], Any]]]]:
        """Returns what `Hold.call` would have, once, when the call has ended."""

class Versions:
    """Swaps the versions of a watched model in. It has no hold on that model itself."""

    def open(self) -> Hold:
        """Makes the watched model, as yet with no version, and returns the first hold on it."""

    def is_held(self) -> bool: ...
    def swap(self, version: int, description: bytes, /) -> int:
        """Takes over a hold by its id, and returns the id to retire, or zero."""

    def vacate(self, failure: str, /) -> int:
        """Begins a gap, in which calls wait or else fail so. Returns the id to close, or zero."""

    def describe(self, description: bytes, /) -> None: ...
    def post(self, status: bytes, events: list[bytes], /) -> None:
        """Replaces the status that Java reads, and adds to its events."""

class Hold:
    """Keeps a model loaded until it is closed or collected.

    A `version` is the id of the watched model's version whose routes the caller knows, and zero for
    any other model. One that has been retired raises SupersededError.
    """

    @property
    def id(self) -> int: ...
    def another(self) -> Hold:
        """Returns a second hold on the same model, to be closed separately."""

    def hand_over(self) -> int:
        """Returns the id, and leaves closing the hold to whoever is given that."""

    def require_open(self) -> None: ...
    def close(self) -> None: ...
    def release(self) -> None:
        """Closes it without waiting."""

    def signature(self, version: int, key: str | None) -> int: ...
    def respell(self, version: int, signature: int, names: Sequence[str], /) -> int: ...
    def narrow(self, route: int, outputs: Sequence[str], /) -> int: ...
    def perform(self, action: object, /) -> None:
        """Runs a `gateway._load.plan.Action`."""

    def extend(self, extension: object, parts: Parts, /) -> None:
        """Adds a `gateway._load.plan.Extension`, once, while no call is in flight."""

    def add_nodes(self, extension: object, /) -> None:
        """Adds the graph of a `gateway._load.plan.Extension`, while no call is in flight."""

    def divert(self, route: int, fetches: Sequence[str], /) -> int:
        """Returns a route with that one's inputs, which fetches these tensors instead."""

    def part_counts(self, version: int, /) -> list[tuple[int, int]]:
        """Says for each part how many runs the engine has answered, and how many it declined."""

    def by_names(
        self, version: int, feeds: Sequence[str], fetches: Sequence[str], targets: Sequence[str], /
    ) -> int: ...
    def metrics(self, key: str, /) -> list[int]: ...
    def warm(self, route: int, arguments: list[Any], /) -> None:
        """Runs a route without counting the call, and drops its outputs."""

    def try_rows(self, signature: int, requests: list[list[Any]], /) -> str:
        """Runs rows of these arguments together and alone. Returns how they differ, or ""."""

    def allow_batching(self, signature: int, lengths: Sequence[str], /) -> None:
        """Lets calls be joined if these tensors are equal for them. None may have been made."""

    def sit_out_gap(
        self, key: str | None, timeout_ms: int, waited_ns: int, is_async: bool, /
    ) -> Job | None:
        """Returns a job that raises SupersededError once a watched model has a version again."""

    def begin(
        self, version: int, route: int, arguments: list[Any], timeout_ms: int, waited_ns: int, /
    ) -> Job: ...
    def answer(
        self,
        route: int,
        arguments: list[Any],
        empty: Callable[..., Any],
        dtypes: dict[int, Any],
        /,
    ) -> list[tuple[int, list[tuple[int, list[int], Any]]]]:
        """Runs a route as `call` does, without counting the call."""

    def call(
        self,
        version: int,
        route: int,
        arguments: list[Any],
        timeout_ms: int,
        waited_ns: int,
        interruptible: bool,
        trace: dict[str, Any] | Literal[False],
        empty: Callable[..., Any],
        dtypes: dict[int, Any],
        /,
    ) -> list[tuple[int, list[tuple[int, list[int], Any]]]]:
        """Runs a route. A dict for `trace` is given the fields of native/core/engine/trace.h."""
