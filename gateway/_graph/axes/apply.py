"""Finds the outputs of one ordinary node, by its rule or for lack of one."""

import functools
import re
from collections.abc import Sequence
from dataclasses import replace

from gateway._graph.axes import sizes, values
from gateway._graph.axes.layout import Dims, MixingError, Rows
from gateway._graph.axes.step import RULES, RankError, Step, refusal
from gateway._graph.axes.values import (
    AtLeast,
    Columns,
    Fact,
    Known,
    Mixed,
    Positions,
    Splits,
    Sweep,
    Tensor,
    Value,
)
from gateway._tf.runtime import runtime

_RANDOM = re.compile(r"Random|Multinomial|TruncatedNormal|Sampl|NonDeterministic")
_KEEP_A_FACT = {"Enter", "Exit", "Identity", "LoopCond", "NextIteration", "Reshape", "Squeeze"}


@functools.cache
def _draws(op: str) -> bool:
    return bool(_RANDOM.search(op) and runtime().definition(op).is_stateful)


def _is_structure(inputs: Sequence[Value]) -> bool:
    def is_index(value: Value) -> bool:
        if isinstance(value, Mixed):
            return value.fact is Fact.STRUCTURE
        if value.made and value.made.op == "StridedSlice":  # a column of indices
            whole = value.made.inputs[0]
            value = (
                whole if isinstance(whole, Tensor) and isinstance(whole.content, Columns) else value
            )
        content = value.content if isinstance(value, Tensor) else None
        return isinstance(value, Splits) or isinstance(content, Positions | Columns)

    others = [each for each in inputs if not is_index(each)]
    return len(others) < len(inputs) and all(
        isinstance(each, Tensor) and each.axis is None for each in others
    )


def _only_size(value: Value) -> sizes.Size | None:
    return (
        value.elements[0]
        if isinstance(value, Tensor) and value.elements and not value.dims
        else None
    )


def _is_within_a_limit(step: Step) -> bool:
    """Says whether it checks the batch's lowest value from below, or its highest from above."""
    large, small = step.inputs[:: 1 if step.op.startswith("Greater") else -1]
    if isinstance(large, Mixed):
        return large.fact is Fact.LOWEST and values.is_shared(small)
    return isinstance(small, Mixed) and small.fact is Fact.HIGHEST and values.is_shared(large)


def _after_mixed(step: Step, first: Mixed) -> Value:
    """A mixed input makes every output mixed, but some facts survive."""
    facts = {each.fact for each in step.inputs if isinstance(each, Mixed)}
    others = [each for each in step.inputs if not isinstance(each, Mixed)]
    known = _only_size(others[0]) if others else None
    fact: Fact | AtLeast | Sweep | None = Fact.STRUCTURE if _is_structure(step.inputs) else None
    if step.op in _KEEP_A_FACT and first is step.inputs[0]:
        return first
    if Fact.CANNOT_RUN in facts:
        fact = Fact.CANNOT_RUN
    elif step.op in ("All", "LogicalAnd") and all(map(values.is_shared, others)):
        is_sweep = isinstance(first.fact, Sweep) and len(facts) == 1 and not others
        is_every = Fact.EVERY in facts and facts <= {Fact.EVERY, Fact.STRUCTURE}
        fact = Fact.EVERY if is_every else first.fact if is_sweep else fact
    elif step.op.startswith(("Greater", "Less")) and _is_within_a_limit(step):
        fact = Fact.EVERY
    # `tf.math.bincount` finds the largest index, and then clamps it to the size that it was given.
    elif step.op == "Maximum" and known is not None:
        fact = AtLeast(known)
    elif step.op == "Minimum" and known is not None and first.fact == AtLeast(known):
        return others[0]
    return replace(first, fact=fact, marks=step.marks)


def _refined(step: Step, slot: int, dims: Dims | None) -> Dims | None:
    if dims is not None and not any(type(dim) is sizes.Polynomial for dim in dims):
        return dims
    if (stated := step.stated(slot)) is None:
        return dims
    if dims is None:
        return tuple(step.unknown(slot, at) if n < 0 else n for at, n in enumerate(stated))
    if len(stated) != len(dims):
        return dims
    return tuple(
        d if n < 0 or isinstance(d, Rows) else n for d, n in zip(dims, stated, strict=True)
    )


def _by_rule(step: Step, count: int) -> Sequence[Value]:
    if step.op not in RULES:
        raise MixingError("is not known to keep the rows apart")
    found = RULES[step.op](step)
    for place, each in enumerate(step.inputs):
        if place not in step.asked and not values.is_shared(each):
            raise refusal(each)
    outputs = found if isinstance(found, Sequence) else [found]
    if len(outputs) != count:
        raise MixingError("has other outputs than were expected")
    return outputs


def _failed(step: Step, error: Exception, count: int) -> Sequence[Value]:
    if _draws(step.op):
        return [step.mixed("draws random numbers that the rows would share")] * count
    if all(map(values.is_shared, step.inputs)):
        return [Tensor(None) for _ in range(count)]
    why = str(error) if isinstance(error, MixingError) else "has inputs that cannot be followed"
    if isinstance(error, RankError):
        return [step.mixed(why, Fact.CANNOT_RUN)] * count
    return [step.mixed(why, Fact.STRUCTURE if _is_structure(step.inputs) else None)] * count


def apply(step: Step, count: int) -> Sequence[Value]:
    """Returns the `count` outputs of a node that runs no function."""
    if step.op == "IdentityN":
        return step.inputs
    for each in step.inputs:
        if isinstance(each, Mixed):
            return [_after_mixed(step, each)] * count
    try:
        outputs = _by_rule(step, count)
    except (MixingError, LookupError, ValueError) as error:
        outputs = _failed(step, error, count)
    for slot, made in enumerate(outputs):
        if isinstance(made, Known) and made.made is None and made not in step.inputs:
            made.made = step
            if not isinstance(made, Tensor):
                made.marks |= step.marks
            elif made.elements is None:
                made.dims = _refined(step, slot, made.dims)
                made.marks |= step.marks
    return outputs
