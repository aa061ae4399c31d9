"""Defines what a user may choose about a load, in either language or on the command line."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from gateway._load.plan import RunOn
from gateway._tf.session_config import Config

if TYPE_CHECKING:
    from gateway._load.limit import Limit
    from gateway._ops.packs.pack import Pack

WarmUp: TypeAlias = bool | Literal["read_only", "all"]
"""True stands for "read_only", which skips the requests that write state."""


@dataclass(frozen=True)
class Options:
    """Holds the choices for one load. `gateway.load` describes those that it offers."""

    tags: Sequence[str] = ()
    libraries: Sequence[str | os.PathLike[str]] = ()
    allow_model_libraries: bool = False
    config: Config = b""
    run_options: bytes = b""
    wants_meta_graph: bool = False
    op_packs: Sequence[str | os.PathLike[str]] = ()
    find_packs: Callable[[], Sequence["Pack"]] = tuple
    """Each load calls this for more op packs, which are checked only if they are needed."""
    run_on: RunOn = "auto"
    warm_up: WarmUp = True
    max_pending: int | None = None
    batching: bool = False
    max_batch_size: int | None = None
    batch_delay: float | None = None
    batch_padding: bool | None = None
    assume_independent_rows: bool = False
    load_timeout: float | None = None
    limit: "Limit | None" = None
    """Through this, another thread may give the load up."""
    falls_back: bool = True
    """If this is false, a tuning that cannot be followed fails the load, as a trial must."""
