"""Tells from the nodes that a call runs on which threads the core may run that call."""

import re
from collections.abc import Iterable

from gateway._graph.uses import Use

# These ops loop, or wait for another thread. On the pool they can be interrupted, cannot deadlock,
# and do not depend on the size of the caller's stack.
_WAITING_OPS = re.compile(r"BatchFunction|MutexLock|.*(Queue|Barrier|Stage|Unstage|Collective).*")
_POOL_OPS = re.compile(
    rf"(Stateless)?While|For|(Ref)?NextIteration|.*(Dataset|Iterator).*|{_WAITING_OPS.pattern}"
)


def has_pool_op(ops: Iterable[str]) -> bool:
    return any(_POOL_OPS.fullmatch(op) for op in set(ops))


def waits(uses: set[Use]) -> bool:
    return any(_WAITING_OPS.fullmatch(use.op) for use in uses)


def is_xla_op(op: str) -> bool:
    """Says whether only XLA can run it, as with XlaCallModule, in which JAX exports a function."""
    return op.startswith("Xla")


def compiles(uses: set[Use]) -> bool:
    return any(use.compiled or is_xla_op(use.op) for use in uses)


def needs_pool(uses: set[Use]) -> bool:
    """XLA's compiler wants the pool's large stacks."""
    return has_pool_op(use.op for use in uses) or compiles(uses)
