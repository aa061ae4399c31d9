"""Defines the load plan, which is all that the native core needs to know about a model.

Every class here is immutable. native/python/plan.cc reads their fields by name.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from gateway._backends.plan import Extension
from gateway._graph.specs import RunOn, SignaturePlan, default_index


class Running(NamedTuple):
    """Says how a signature's calls run, from the smallest inputs to the largest."""

    backends: tuple[str, ...]
    precisions: tuple[str, ...]


UNTUNED = Running(("tensorflow",), ("float32",))


@dataclass(frozen=True)
class Batching:
    """Says how the calls of a signature are joined."""

    most_rows: int
    delay_us: int
    """A call that has company waits this long for more."""
    pads: bool
    sizes: tuple[int, ...]
    """A batch is filled up to the next of these."""
    width: int
    """This many batches may run at once."""
    abreast: int = 1
    """It takes this many to use all the processors."""


@dataclass(frozen=True)
class Joining:
    """Says which calls of one signature a batch may join."""

    obstacle: str = ""
    """This clause says why none may, if that is so."""
    lengths: tuple[str, ...] = ()
    """Calls are joined only if these added tensors have the same values for each of them alone."""
    needs_trial: bool = False
    """This says that only the user has vouched for its rows."""


@dataclass(frozen=True)
class Action:
    """Describes a run that is made for its effect alone, such as restoring the variables."""

    targets: tuple[str, ...]
    string_feeds: tuple[tuple[str, str], ...] = ()
    options: bytes = b""
    """These are serialized RunOptions."""
    optional: bool = False
    """This says that a load goes on if it fails."""


@dataclass(frozen=True)
class Plan:
    """Describes a whole model: where it is, how to load it and how to call it."""

    name: str
    directory: str
    tags: tuple[str, ...]
    config: bytes
    caller_thread_options: bytes
    signatures: tuple[SignaturePlan, ...]
    run_on: RunOn
    """This applies to calls by graph name that are no signature's."""
    pool_is_asked: bool
    """This says that the user chose the pool, by an option or in the config."""
    graph: bytes
    """If the graph had to be repaired, this is its serialized GraphDef, until it has been loaded.
    Otherwise TensorFlow's loader reads the directory, restores it and runs its init op."""
    actions: tuple[Action, ...]
    """These follow, in order."""
    size: int
    scratch: str
    """The core removes this folder with the model. It is "" if there is none."""
    version: int | None
    """This is the number of its folder, if that is a version folder."""
    width: int
    """This many calls of one route may run at once, if they take turns."""
    timeout_ms: int
    """This is for calls that have none of their own, or else zero."""
    allows_new_nodes: bool
    """This says that the core may add the nodes with which it stops a cancelled loop."""
    writers: tuple[str, ...]
    """Running one of these top-level nodes may write state."""
    savers: tuple[str, ...]
    """These write or restore a checkpoint, while no other writer runs."""
    compilers: tuple[str, ...]
    """Running one of these may have XLA compile."""
    free_code: Action
    """This frees all that XLA has compiled, if there are any compilers."""
    primitives: int
    """Each thread may cache so many more of oneDNN's primitives while this model is loaded."""
    max_pending: int = 0
    """This is zero unless the user has stated a bound."""
    batching: Batching | None = None
    joinings: tuple[Joining, ...] = ()
    """With batching, there is one for each signature."""
    measuring: Extension | None = None
    """This has the nodes of their `lengths`, until it has been added."""
    load_options: bytes = b""
    """The loader restores the variables and runs the init op with these serialized RunOptions."""
    meta_graph: bytes = b""
    """This is the serialized MetaGraphDef, if it was asked for. The core does not read it."""
    checksum: int = 0
    """This covers the graph and the assets, so that a save can tell whether they have changed."""
    tuned: Mapping[str, Running] = field(default_factory=dict)
    """This has each signature whose tuning the load has followed."""
    fallback: str | None = None
    """This says why the load has not followed all of the model's tuning, if that is so."""

    @property
    def backends(self) -> dict[str, tuple[str, ...]]:
        return {each.key: self.tuned.get(each.key, UNTUNED).backends for each in self.signatures}

    @property
    def precisions(self) -> dict[str, tuple[str, ...]]:
        return {each.key: self.tuned.get(each.key, UNTUNED).precisions for each in self.signatures}

    @property
    def default_signature(self) -> int:
        return default_index([signature.key for signature in self.signatures])


@dataclass(frozen=True)
class Origin:
    """Says where a running model came from. A model keeps no copy of its graph or its assets."""

    name: str
    directory: str
    scratch: str
    tags: Sequence[str]
    checksum: int
    version: int | None

    @classmethod
    def of(cls, plan: Plan) -> Self:
        return cls(plan.name, plan.directory, plan.scratch, plan.tags, plan.checksum, plan.version)


@dataclass(frozen=True)
class Version:
    """Describes one loaded graph. A watched model goes through many, and any other has one."""

    plan: Plan
    since: float = field(default_factory=time.time)
