"""Describes signatures, and their inputs and outputs. native/python/plan.cc reads these fields."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from gateway._public import public

Kind: TypeAlias = Literal["dense", "ragged", "sparse"]
KINDS: tuple[Kind, ...] = ("dense", "ragged", "sparse")  # numbered as in the core
RunOn: TypeAlias = Literal["auto", "caller", "pool"]
Shape: TypeAlias = tuple[int | None, ...]


@public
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
    time_varies: bool = False
    """This says that inputs of one size can take very different times."""

    @property
    def repeatable(self) -> bool:
        """This says that a call has no side effects, so it may be made again."""
        return not self.writes_state and not self.reaches_out


def default_index(keys: list[str]) -> int:
    """Returns the index of "serving_default", else of the only signature, else -1."""
    if "serving_default" in keys:
        return keys.index("serving_default")
    return 0 if len(keys) == 1 else -1
