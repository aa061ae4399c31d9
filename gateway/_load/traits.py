"""What a call's nodes allow the core to do with it."""

import re
from collections.abc import Iterable

from gateway._load.read.graph import Graph, Step
from gateway._tf.runtime import Runtime

# Ops that loop, or wait for another thread. On the pool they can be interrupted, cannot deadlock,
# and do not depend on the size of the caller's stack.
_POOL_OPS = re.compile(
    r"(Stateless)?While|For|(Ref)?NextIteration|BatchFunction|MutexLock"
    r"|.*(Dataset|Iterator|Queue|Barrier|Stage|Unstage|Collective).*"
)

# Stateful ops that only read, or that run functions, whose own nodes are looked at.
_READING_OPS = re.compile(
    r"VarHandleOp|VariableV2|ReadVariableOp|ResourceGather(Nd)?|StatefulPartitionedCall|If|Case"
    r"|While|Assert|(Mutable)?HashTable(OfTensors)?(V2)?|LookupTable(Find|Size)(V2)?"
)
_RANDOM_OPS = re.compile(r"Random(Uniform(Int)?|StandardNormal)")


def has_pool_op(ops: Iterable[str]) -> bool:
    return any(_POOL_OPS.fullmatch(op) for op in set(ops))


def needs_pool(steps: list[Step]) -> bool:
    """XLA's compiler also wants more stack than a caller may have."""
    return has_pool_op(step.node.op for step in steps) or any(step.compiled for step in steps)


def _stateful_ops(graph: Graph, steps: list[Step], runtime: Runtime) -> list[str]:
    ops = {step.node.op for step in steps} - graph.functions.keys()
    return [op for op in ops if runtime.is_stateful(op)]


def keeps_inputs(graph: Graph, steps: list[Step], runtime: Runtime) -> bool:
    """Assigning to a variable, for one, keeps the tensor's memory and does not copy it."""
    ops = _stateful_ops(graph, steps, runtime)
    return not all(_RANDOM_OPS.fullmatch(op) or _READING_OPS.fullmatch(op) for op in ops)


def is_repeatable(graph: Graph, steps: list[Step], runtime: Runtime) -> bool:
    """Whether a call leaves no trace, not even in a random sequence."""
    return all(map(_READING_OPS.fullmatch, _stateful_ops(graph, steps, runtime)))
