"""Tells the core how a tuned model runs. native/python/plan.cc reads these fields by name."""

from dataclasses import dataclass
from typing import Literal

from gateway import _native


@dataclass(frozen=True)
class FinalPartition:
    """Describes a partition that ends a signature. The core runs it after the session."""

    partition: int | None
    """This is its place among the model's partitions. Without one, the session gives all."""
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
    ids: tuple[str, ...] = ()
    """It is not used for a call that feeds a negative number to one of these tensors."""


@dataclass(frozen=True)
class SharedPartition:
    """Describes a partition that skips padding, which calls of different lengths can share."""

    partition: int
    """This is its place among the model's partitions."""
    inputs: tuple[str, ...]
    """These tensors are fetched for each call."""
    outputs: tuple[str, ...]
    """These are then fed, beside the call's own inputs."""
    fetches: tuple[str, ...]
    """These give the signature's outputs."""


@dataclass(frozen=True)
class Shortcut:
    """Says where a signature's outputs come from, for calls fed this many elements or more."""

    from_size: int
    fetches: tuple[str, ...]
    """There is one for each tensor of its outputs, or else none, which stands for its own."""
    has_partitions: bool = False
    final_partition: FinalPartition | None = None
    """This gives the same outputs sooner."""
    shared_partition: SharedPartition | None = None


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
class PartitionInput:
    """Says which tensors the backend may be given for one input, as `settings.CutInput` does."""

    dtype: int
    shape: tuple[int, ...]
    limit: float


@dataclass(frozen=True)
class RowStep:
    """Describes one step of a partition that is computed row by row."""

    op: str
    operands: tuple[int, ...]
    """These number the partition's inputs first, and then its steps."""
    shape: tuple[int, ...]
    """This is of one row of its result, or of all of a constant."""
    constant: bytes
    """These are the floats of a Const."""
    start: int = 0
    """A Slice has the floats of its operand from this one on."""


@dataclass(frozen=True)
class PackedInput:
    """Describes one of the model's own inputs to a partition that skips padding."""

    first_axis: Literal["rows", "tokens", "shared"]
    """With "tokens", it has all the positions of one row after those of another."""
    limit: float
    """Nothing is skipped in a call that has a float of larger magnitude."""
    padding: int | None
    """A mask has this, 0 or 1, at padding, and the other at a real position."""


@dataclass(frozen=True)
class Packing:
    """Tells the core how to put the real tokens of a call into bins."""

    inputs: tuple[PackedInput, ...]
    indices: tuple[str, ...]
    """These name the further inputs, which describe the bins."""
    reads_first: bool
    """It reads the first position of each row, even if that is padding."""
    token_work: int
    """This counts the multiplications for each place in a bin."""
    pair_work: int
    """This counts those for each pair of places in a bin."""
    rounds: bool = False
    """Even a single bin then has one of a few widths, so that fewer kernels are compiled."""


@dataclass(frozen=True)
class LoopOutput:
    """Says which output of a loop's step the loop gives, and from which steps."""

    of_step: int
    steps: Literal["all", "last", "last in a list"]


@dataclass(frozen=True)
class Loop:
    """Describes a scan. Places count the partition's inputs, and then the outputs of `ahead`."""

    sequences: tuple[int, ...]
    """These inputs have an item for each step."""
    lengths: tuple[int, ...]
    """These inputs must equal the number of steps."""
    length: int
    """So must this, unless it is 0."""
    ahead: "PartitionPlan | None"
    """This computes more sequences before the loop. Its rows are those of all the steps."""
    ahead_inputs: tuple[int, ...]
    step: "PartitionPlan"
    """This is for the same backend as `ahead`."""
    step_inputs: tuple[int, ...]
    """These are the sequences that a step takes, and then the first value of each state."""
    updates: tuple[int | None, ...]
    """For each state that changes, this has the output of the step that replaces it."""
    outputs: tuple[LoopOutput, ...]
    threads: int
    """On the row backend, so many may share the rows of a call."""


@dataclass(frozen=True)
class PartitionPlan:
    """Describes a partition, as a graph for OpenVINO, as steps for the row backend or as a loop."""

    backend: Literal["openvino", "rows", "loop"]
    inputs: tuple[PartitionInput, ...]
    outputs: tuple[int, ...]
    """These are their dtypes."""
    graph: bytes = b""
    """This GraphDef has placeholders "input_0", ..., and ends in nodes "output_0", ..."""
    weights: bytes = b""
    """With these, `graph` is OpenVINO's own XML for such a graph."""
    tolerance: float = _native.TOLERANCE
    """Two compilations of the graph may differ by this much."""
    properties: tuple[tuple[str, str], ...] = ()
    """These are OpenVINO's own settings."""
    fixed: tuple["PartitionPlan", ...] = ()
    """These are the same partition for some shapes alone, at which it is quicker."""
    steps: tuple[RowStep, ...] = ()
    """The last of these are the outputs."""
    packing: Packing | None = None
    """With this, the graph skips padding."""
    loop: Loop | None = None
