"""Tells from the nodes that a call runs what the core may do with that call."""

import re
from collections.abc import Iterable

from gateway._load.read.uses import Use
from gateway._tf.runtime import Runtime

# These ops loop, or wait for another thread. On the pool they can be interrupted, cannot deadlock,
# and do not depend on the size of the caller's stack.
_WAITING_OPS = re.compile(r"BatchFunction|MutexLock|.*(Queue|Barrier|Stage|Unstage|Collective).*")
_POOL_OPS = re.compile(
    rf"(Stateless)?While|For|(Ref)?NextIteration|.*(Dataset|Iterator).*|{_WAITING_OPS.pattern}"
)

_XLA_MODULE = "XlaCallModule"  # in which JAX exports a function

# These stateful ops only read, or run functions, whose own nodes are looked at.
_READING_OPS = re.compile(
    r"VarHandleOp|VariableV2|ReadVariableOp|ResourceGather(Nd)?|StatefulPartitionedCall|If|Case"
    r"|While|Assert|(Mutable)?HashTable(OfTensors)?(V2)?|LookupTable(Find|Size)(V2)?"
)
_RANDOM_OPS = re.compile(r"Random(Uniform(Int)?|StandardNormal)")

# These ops are known to change what later calls answer. A custom op's effect cannot be known.
_WRITING_OPS = re.compile(
    r"(Resource)?(Sparse)?Apply[A-Z].*|Assign(Add|Sub)?(VariableOp)?|(Resource)?CountUpTo"
    r"|(Resource)?Scatter(Nd)?(Add|Sub|Mul|Div|Min|Max|Update)|(Resource)?StridedSliceAssign"
    r"|LookupTable(Insert|Remove)(V2)?|Rng(ReadAnd)?Skip|Stateful(?!Partitioned).*"
    r"|Queue(En|De)queue.*"
)
_OUTWARD_OPS = re.compile(r"WriteFile|Print(V2)?|Save(V2|Slices|Dataset(V2)?)?|Write.*Summary")
_MUTABLE_TABLES = re.compile(r"(Anonymous)?Mutable.*HashTable.*")


def has_pool_op(ops: Iterable[str]) -> bool:
    return any(_POOL_OPS.fullmatch(op) for op in set(ops))


def waits(uses: set[Use]) -> bool:
    return any(_WAITING_OPS.fullmatch(use.op) for use in uses)


def any_needs_pool(ops: Iterable[str]) -> bool:
    """Says whether one of these must run on the pool. XLA's compiler wants its large stacks too."""
    found = set(ops)
    return has_pool_op(found) or _XLA_MODULE in found


def needs_pool(uses: set[Use]) -> bool:
    return any_needs_pool(use.op for use in uses) or any(use.compiled for use in uses)


def stateful_ops(uses: set[Use], runtime: Runtime) -> list[str]:
    return [op for op in {use.op for use in uses} if runtime.is_stateful(op)]


def keeps_inputs(stateful: list[str]) -> bool:
    """Says whether these ops may keep a tensor's memory, as assigning it to a variable does."""
    return not all(_RANDOM_OPS.fullmatch(op) or _READING_OPS.fullmatch(op) for op in stateful)


def is_writing(op: str) -> bool:
    return _WRITING_OPS.fullmatch(op) is not None


def writes_state(uses: set[Use]) -> bool:
    """Says whether a call changes a variable, a table, a queue or a seeded random sequence."""
    ops = {use.op for use in uses}
    # Importing into a table that is not mutable only initialises it.
    imports = "LookupTableImportV2" in ops and any(map(_MUTABLE_TABLES.fullmatch, ops))
    return imports or any(map(is_writing, ops)) or any(use.seeded for use in uses)


def reaches_out(stateful: list[str]) -> bool:
    """Says whether these ops are known to print, or to write a file."""
    return any(map(_OUTWARD_OPS.fullmatch, stateful))


def is_repeatable(stateful: list[str]) -> bool:
    """Says whether these ops leave no trace, not even in a random sequence."""
    return all(map(_READING_OPS.fullmatch, stateful))
