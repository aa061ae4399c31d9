"""The load plan: all that the native core needs to know about a model."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["dense", "ragged", "sparse"]
KINDS: tuple[Kind, ...] = ("dense", "ragged", "sparse")  # numbered as in the core
RunOn: TypeAlias = Literal["auto", "caller", "pool"]
Shape: TypeAlias = tuple[int | None, ...]


@dataclass(frozen=True)
class TensorSpec:
    """One input or output of a signature."""

    name: str
    kind: Kind
    dtype: str
    shape: Shape | None
    """None for an unknown rank, and None inside it for an unknown size."""
    tensors: tuple[str, ...]
    """Its graph names. Ragged: values, then row splits. Sparse: indices, values, dense shape."""
    optional: bool = False

    def __str__(self) -> str:
        dims = ", ".join("?" if size is None else str(size) for size in self.shape or ())
        words = [self.kind, self.dtype, "of any shape" if self.shape is None else f"[{dims}]"]
        return " ".join(words[self.kind == "dense" :]) + (", optional" if self.optional else "")


@dataclass(frozen=True)
class Port:
    spec: TensorSpec
    declared: bool = True
    """Whether the graph itself states the shape. One that only a signature claims can be wrong."""
    flat_names: tuple[str, ...] = ()
    """The signature's inputs that a ragged or sparse one was flattened to."""

    @property
    def kind_code(self) -> int:
        return KINDS.index(self.spec.kind)

    @property
    def demanded_shape(self) -> list[int] | None:
        if not self.declared or self.spec.shape is None:
            return None
        return [-1 if size is None else size for size in self.spec.shape]


@dataclass(frozen=True)
class SignaturePlan:
    key: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    run_on: RunOn
    keeps_inputs: bool
    """Whether the graph may hold an input after the call, which must then be a copy."""
    repeatable: bool
    refusal: str
    """Why it cannot run, if it cannot."""


@dataclass(frozen=True)
class Setup:
    """A step that runs once, after TensorFlow's loader."""

    targets: tuple[str, ...]
    string_feeds: tuple[tuple[str, str], ...] = ()
    graph: bytes = b""
    """A serialized GraphDef to add first."""
    graph_inputs: tuple[tuple[str, str], ...] = ()
    """Each a node of `graph`, and the model's tensor that takes its place."""


@dataclass(frozen=True)
class Plan:
    name: str
    directory: str
    tags: tuple[str, ...]
    config: bytes
    caller_thread_options: bytes
    signatures: tuple[SignaturePlan, ...]
    run_on: RunOn
    """For calls by graph name that are no signature's."""
    setup: tuple[Setup, ...]
    size: int
    scratch: str
    """A folder that the core removes with the model, or ""."""
    version: int | None
    """The number of its folder, if that is a version folder."""
    load_options: bytes = b""
    """Serialized RunOptions for restoring the variables and running the init op."""
    meta_graph: bytes = b""
    """The serialized MetaGraphDef, if it was asked for. The core does not read it."""

    @property
    def default_signature(self) -> int:
        return default_index([signature.key for signature in self.signatures])


@dataclass(frozen=True)
class Version:
    """A plan that has been loaded."""

    handle: int
    """The core's name for it in a watched model, else zero."""
    plan: Plan


def default_index(keys: list[str]) -> int:
    """Where "serving_default" is, else the only signature, else -1."""
    if "serving_default" in keys:
        return keys.index("serving_default")
    return 0 if len(keys) == 1 else -1
