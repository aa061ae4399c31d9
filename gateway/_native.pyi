"""Binds the native core. native/python/module.cc implements it, and any thread may call it."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

Layout: TypeAlias = tuple[int, int | None, list[str]]
"""This has the id of the version that answered a call, its number, and the outputs' names."""
_Outputs: TypeAlias = list[tuple[int, list[tuple[int, list[int], Any]]]]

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
def load(plan: object, /) -> ModelRef:
    """Opens a session for a `gateway._load.plan.Plan`."""

def open_openvino(library: str, temporary: str, /) -> None:
    """Opens OpenVINO's C library. Only the first call that succeeds has an effect."""

def trim_heap() -> None:
    """Gives the system back the memory that has been freed."""

def with_bins(
    packing: object, parts: list[Any], empty: Callable[..., Any], dtypes: dict[int, Any], /
) -> list[Any]:
    """Gives what the graph of a partition that skips padding is fed, as `answer` gives one output.

    The parts must fit the partition. It gives no output if the partition would decline them.
    """

class Partitions:
    """Keeps the partitions that the backend has compiled, until a model takes them over."""

    def compile(self, part: object, /) -> int:
        """Compiles a `gateway._load.plan.PartPlan`, and returns the number that its op names."""

    def clear(self) -> None: ...

def lost_tuning(ref: int, /) -> str:
    """Says why the model has left its tuning since it was loaded, or returns ""."""

def writes(ref: int, /) -> dict[str, int]:
    """Maps each of the plan's `writers` that calls have run to the number of those calls."""

def ref_to_version(ref: int, /) -> ModelRef:
    """Returns a reference to the current version of a model, which no swap affects."""

def retire(version: int, /) -> None:
    """Closes the reference to a version that `Versions.swap` has returned."""

def close_within(ref: int, seconds: float, /) -> bool:
    """Closes a reference, and says whether its calls ended and its model was freed in time."""

def cancel_runs(ref: int, /) -> None:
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
    def collect(
        self, empty: Callable[..., Any], dtypes: dict[int, Any], /
    ) -> tuple[_Outputs, Layout | None]:
        """Returns what `ModelRef.call` would have, once, when the call has ended."""

class Versions:
    """Swaps the versions of a watched model in. It has no reference to that model itself."""

    def open(self) -> ModelRef:
        """Makes the watched model, with no version yet, and returns the first reference to it."""

    def is_held(self) -> bool: ...
    def swap(self, version: int, number: int, description: bytes, /) -> int:
        """Takes over a reference by its id, and returns the id to retire, or zero."""

    def vacate(self, failure: str, /) -> int:
        """Begins an unavailable window, in which calls wait or fail with the given message.

        Returns the id of the reference to close, or zero.
        """

    def describe(self, description: bytes, /) -> None: ...
    def set_status(self, status: bytes, /) -> None: ...

class ModelRef:
    """Keeps a model loaded until it is closed or collected."""

    @property
    def id(self) -> int: ...
    def another(self) -> ModelRef:
        """Returns a second reference to the same model, to be closed separately."""

    def hand_over(self) -> int:
        """Returns the id, and leaves closing the reference to whoever is given that."""

    def require_open(self) -> None: ...
    def close(self) -> None: ...
    def release(self) -> None:
        """Closes it without waiting."""

    def signature(self, key: str | None) -> int:
        """Returns the index of a signature or, for None, of the default one."""

    def await_version(self) -> None:
        """Waits while a watched model has no version."""

    def select(
        self,
        key: str | None,
        inputs: Sequence[str],
        outputs: Sequence[str] = (),
        fetches: Sequence[str] = (),
    ) -> int:
        """Numbers a selector, which native/core/serving/selector.h describes."""

    def select_by_graph_names(
        self, feeds: Sequence[str], fetches: Sequence[str], targets: Sequence[str], /
    ) -> int: ...
    def perform(self, action: object, /) -> None:
        """Runs a `gateway._load.plan.Action`."""

    def extend(self, extension: object, parts: Partitions, /) -> None:
        """Adds a `gateway._load.plan.Extension`, once, while no call is in flight."""

    def add_nodes(self, extension: object, /) -> None:
        """Adds the graph of a `gateway._load.plan.Extension`, while no call is in flight."""

    def packing_counts(self) -> tuple[int, int]:
        """Counts the positions given to partitions that skip padding, and those they computed."""

    def partition_counts(self) -> list[tuple[int, int]]:
        """Says for each partition how many runs its backend has answered and declined."""

    def metrics(self, key: str, /) -> list[int]: ...
    def warm(self, selector: int, arguments: list[Any], /) -> None:
        """Makes a call that no meter counts, and drops its outputs."""

    def try_rows(self, signature: int, requests: list[tuple[int, list[Any]]], /) -> str:
        """Runs rows of these calls together and alone. Returns how they differ, or ""."""

    def allow_batching(self, signature: int, lengths: Sequence[str], /) -> None:
        """Lets calls be joined if these tensors are equal for them. None may have been made."""

    def begin(
        self, selector: int, known_version: int, arguments: list[Any], timeout_ms: int, /
    ) -> Job: ...
    def answer(
        self,
        selector: int,
        arguments: list[Any],
        empty: Callable[..., Any],
        dtypes: dict[int, Any],
        /,
    ) -> _Outputs:
        """Makes a call that no meter counts."""

    def call(
        self,
        selector: int,
        known_version: int,
        arguments: list[Any],
        timeout_ms: int,
        interruptible: bool,
        trace: dict[str, Any] | Literal[False],
        empty: Callable[..., Any],
        dtypes: dict[int, Any],
        /,
    ) -> tuple[_Outputs, Layout | None]:
        """Returns the outputs, and their layout unless the known version has answered.

        A dict for `trace` is given the fields of native/core/session/trace.h.
        """

def call_java(method: int, callback: int, request: bytes, /) -> bytes | None:
    """Calls a Callback.java. Returns None if that has been collected."""
