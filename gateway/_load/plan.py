"""Defines the load plan, which is all that the native core needs to know about a model.

Every class here is immutable. native/python/plan.cc reads their fields by name.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Self, TypeAlias

Kind: TypeAlias = Literal["dense", "ragged", "sparse"]
KINDS: tuple[Kind, ...] = ("dense", "ragged", "sparse")  # numbered as in the core
RunOn: TypeAlias = Literal["auto", "caller", "pool"]
Shape: TypeAlias = tuple[int | None, ...]


@dataclass(frozen=True)
class TensorSpec:
    """Describes one input or output of a signature."""

    name: str
    kind: Kind
    dtype: str
    shape: Shape | None
    """This is None for an unknown rank, and has None inside it for an unknown size."""
    tensors: tuple[str, ...]
    """These are the graph's names for it. A ragged one has values and then row splits, and a
    sparse one has indices, values and the dense shape."""
    optional: bool = False

    def __str__(self) -> str:
        dims = ", ".join("?" if size is None else str(size) for size in self.shape or ())
        words = [self.kind, self.dtype, "of any shape" if self.shape is None else f"[{dims}]"]
        return " ".join(words[self.kind == "dense" :]) + (", optional" if self.optional else "")


@dataclass(frozen=True)
class Port:
    """Adds to a TensorSpec what only the core needs to know."""

    spec: TensorSpec
    declared: bool = True
    """This says that the graph itself states the shape. A signature's word can be wrong."""
    flat_names: tuple[str, ...] = ()
    """A ragged or sparse input was flattened to these inputs of the signature."""
    stand_ins: tuple[str, ...] = ()
    """These tensors are fetched in place of an output's own, if there are any."""

    @property
    def tensors(self) -> tuple[str, ...]:
        return self.stand_ins or self.spec.tensors

    @property
    def kind_code(self) -> int:
        return KINDS.index(self.spec.kind)

    @property
    def stated_shape(self) -> list[int] | None:
        if self.spec.shape is None:
            return None
        return [-1 if size is None else size for size in self.spec.shape]

    @property
    def demanded_shape(self) -> list[int] | None:
        return self.stated_shape if self.declared else None


@dataclass(frozen=True)
class SignaturePlan:
    """Describes one signature, and what the core may do with its calls."""

    key: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    targets: tuple[str, ...]
    """It runs these nodes for their effect."""
    spellings: tuple[tuple[str, str], ...]
    """Each pair is another name that a caller may use, and the input's own."""
    run_on: RunOn
    keeps_inputs: bool
    """This says that the graph may keep an input after the call, so it must be fed a copy."""
    reaches_out: bool
    """This says that a call prints or writes a file, so only the user may ask for one."""
    writes_state: bool
    """This says that a call may change what later ones answer."""
    refusal: str
    """This says why it cannot run, if it cannot."""
    loops: bool = False
    """This says that it has a loop, or an op that waits."""
    waits: bool = False
    """This says that it may wait for another call."""

    @property
    def repeatable(self) -> bool:
        """This says that a call has no side effects, so it may be made again."""
        return not self.writes_state and not self.reaches_out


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
    takes_brakes: bool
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
    measuring: "Extension | None" = None
    """This has the nodes of their `lengths`, until it has been added."""
    load_options: bytes = b""
    """The loader restores the variables and runs the init op with these serialized RunOptions."""
    meta_graph: bytes = b""
    """This is the serialized MetaGraphDef, if it was asked for. The core does not read it."""
    checksum: int = 0
    """This covers the graph and the assets, so that a save can tell whether they have changed."""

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

    @classmethod
    def of(cls, plan: Plan) -> Self:
        return cls(plan.name, plan.directory, plan.scratch, plan.tags, plan.checksum)


@dataclass(frozen=True)
class Tail:
    """Describes a part that ends a signature, which the core runs once the session has returned."""

    part: int
    """This is its place among the model's parts."""
    fed: tuple[str, ...]
    """It takes these tensors straight from the caller."""
    fetches: tuple[str, ...]
    """If there are none, the session is not run."""
    inputs: tuple[int, ...]
    """These find its inputs, in a list of the fed tensors, the fetched ones and its outputs."""
    outputs: tuple[int, ...]
    """These find the signature's outputs in the same list."""
    may_refuse: bool
    """This says that the session may refuse an argument which the model's own nodes take."""


@dataclass(frozen=True)
class Shortcut:
    """Says where a signature's outputs come from, for calls fed this many elements or more."""

    from_size: int
    fetches: tuple[str, ...]
    """There is one for each tensor of its outputs, or else none, which stands for its own."""
    has_parts: bool = False
    tail: Tail | None = None
    """This gives the same outputs sooner."""


@dataclass(frozen=True)
class Extension:
    """Describes nodes that are added to a loaded model, such as a tuned signature's copies."""

    graph: bytes
    """This is a serialized GraphDef of the new nodes."""
    taken: tuple[str, ...]
    """They take these tensors from the model's graph."""
    shortcuts: tuple[tuple[Shortcut, ...], ...] = ()
    """These are listed for each signature, by rising size."""
    writers: tuple[str, ...] = ()
    """Running one of these nodes may change a variable of which the new nodes hold a copy."""


@dataclass(frozen=True)
class PartInput:
    """Says which tensors the engine may be given for one input, as `settings.CutInput` does."""

    dtype: int
    shape: tuple[int, ...]
    limit: float


@dataclass(frozen=True)
class RowStep:
    """Describes one step of a part that is computed row by row."""

    op: str
    operands: tuple[int, ...]
    """These number the part's inputs first, and then its steps."""
    shape: tuple[int, ...]
    """This is of one row of its result, or of all of a constant."""
    constant: bytes
    """These are the floats of a Const."""


@dataclass(frozen=True)
class PartPlan:
    """Describes a piece of a signature, as a graph for OpenVINO or as steps for the row engine."""

    inputs: tuple[PartInput, ...]
    outputs: tuple[int, ...]
    """These are their dtypes."""
    graph: bytes = b""
    """This GraphDef has placeholders "input_0", ..., and ends in nodes "output_0", ..."""
    properties: tuple[tuple[str, str], ...] = ()
    """These are OpenVINO's own settings."""
    fixed: tuple["PartPlan", ...] = ()
    """These are the same part for some shapes alone, at which it is quicker."""
    steps: tuple[RowStep, ...] = ()
    """The last of these are the outputs."""


@dataclass(frozen=True)
class Version:
    """Stands for one loaded graph. A watched model goes through many, and any other has one."""

    id: int
    """Calls name it to the core by this. It is zero unless the model is watched."""
    plan: Plan
    since: float = field(default_factory=time.time)


def default_index(keys: list[str]) -> int:
    """Returns the index of "serving_default", else of the only signature, else -1."""
    if "serving_default" in keys:
        return keys.index("serving_default")
    return 0 if len(keys) == 1 else -1
