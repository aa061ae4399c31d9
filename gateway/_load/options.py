"""Declares each option of a load, once, for Python, Java and the command line."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from gateway._files import places
from gateway._graph.specs import RunOn
from gateway._tf.session_config import Config

if TYPE_CHECKING:
    from gateway._load.limit import Limit
    from gateway._ops.packs.pack import Pack


@dataclass(frozen=True, kw_only=True)
class LoadOptions:
    """Options of a load:

    libraries: Op libraries to load first, for ops that no installed package provides.
    allow_model_libraries: Whether op libraries inside the model's folder may be run.
    op_packs: Jars that `gateway ops pack` wrote, for ops that no installed package provides.
    config: A ConfigProto, its serialized bytes or a dict of its fields, to merge over the defaults.
        Thread pools belong to the process, so a size other than the first model's is refused.
    run_on: "caller" for the caller's thread, or "pool" for TensorFlow's. With "auto", each
        signature times its real calls on both and takes the faster.
    warm_up: False skips assets.extra/tf_serving_warmup_requests. True or "read_only" replays the
        requests that write no state, and "all" replays every request.
    max_pending: The most calls that may wait or run. One more fails with RESOURCE_EXHAUSTED.
    batching: True joins waiting calls into one run, where the graph shows that this changes no
        answer. The next three options override assets.extra/batching_params.pbtxt.
    max_batch_size: The most rows in a batch. The default is 32.
    batch_delay: The longest time in seconds that a call waits for others to fill a batch. The
        default is 0, and a lone call never waits.
    batch_padding: True joins calls whose rows differ in shape, by padding them with zeros or empty
        strings. The model sees the padding, and the outputs keep it.
    assume_independent_rows: True says that no row affects another, so that a signature is batched
        although its graph does not show that. One trial at load checks it.
    require_tuned: True fails the load of a model that `gateway tune` has not written, or whose
        tuning cannot be followed in full. By default such a model runs on TensorFlow.
    load_timeout: The seconds that the load may take, with its warm-up. The default is no limit, but
        300 in a watch, where the limit covers the check too.
    check: A function that is given the loaded, warmed model, and rejects it by raising or by
        returning False. If it writes state, the model is loaded again.
    """

    libraries: Iterable[str | os.PathLike[str]] = ()
    allow_model_libraries: bool = False
    op_packs: Iterable[str | os.PathLike[str]] = ()
    config: Config | None = None
    run_on: RunOn = "auto"
    warm_up: bool | Literal["read_only", "all"] = True
    max_pending: int | None = None
    batching: bool = False
    max_batch_size: int | None = None
    batch_delay: float | None = None
    batch_padding: bool | None = None
    assume_independent_rows: bool = False
    require_tuned: bool = False
    load_timeout: float | None = None
    check: Callable[[Any], object] | None = None

    def __post_init__(self) -> None:
        for name in "libraries", "op_packs":  # a watch reads them at each load
            object.__setattr__(self, name, listed(getattr(self, name)))


@dataclass(frozen=True, kw_only=True)
class WatchOptions(LoadOptions):
    """Options of a watch:

    version: Begins with this version pinned.
    interval: The seconds between two polls of the folder.
    require_compatible: False serves even a version on which calls that work now may fail.
    unload_first: True frees the old version before the next is loaded. Calls wait meanwhile.
    """

    version: int | None = None
    interval: float = 1.0
    require_compatible: bool = True
    unload_first: bool = False


def _given_packs() -> Sequence["Pack"]:
    if not places.given.op_packs:
        return ()  # without the time that the import takes
    from gateway._ops.packs.pack import packs_in

    return [pack for path in places.given.op_packs for pack in packs_in(path)]


@dataclass(frozen=True, kw_only=True)
class Options(WatchOptions):
    """Adds the options that are no keyword of `gateway.load`."""

    tags: Sequence[str] = ()
    run_options: bytes = b""
    wants_meta_graph: bool = False
    find_packs: Callable[[], Sequence["Pack"]] = _given_packs
    """Each load calls this for more op packs, which are checked only if they are needed."""
    limit: "Limit | None" = None
    """Another thread may give the load up through this."""


def listed(one_or_many: Any) -> list[Any]:
    return [one_or_many] if isinstance(one_or_many, str | os.PathLike) else list(one_or_many)
