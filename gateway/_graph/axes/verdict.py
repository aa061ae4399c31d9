"""Says whether a signature gives each row of a batch the answer that the row gets alone."""

import enum
import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from gateway._graph.axes import sizes, values
from gateway._graph.axes.layout import Dim, MixingError, Rows
from gateway._graph.axes.rules.shapes import FOR_EACH_ROW
from gateway._graph.axes.rules.sparse import Sparse
from gateway._graph.axes.sizes import BATCH, Item, Kind, Padding
from gateway._graph.axes.values import Fact, Mixed, Positions, Splits, Tensor, Value
from gateway._graph.axes.walk import TooLargeError, Walker
from gateway._graph.graph import Graph
from gateway._graph.specs import Port, SignaturePlan, TensorSpec

_ROWS = Rows((BATCH,))
_RANKS = range(1, 5)  # an op that is safe at all of these is safe at higher ranks too
_MOST_VARIANTS = 16


class Independence(enum.IntEnum):
    """Names the three verdicts, from the best. RowIndependence.java has the same names."""

    INDEPENDENT = 0
    SAME_PADDED_LENGTH = 1
    NOT_SHOWN = 2


@dataclass(frozen=True)
class Verdict:
    """Holds the verdict on one signature."""

    independence: Independence
    reason: str = ""
    """This clause names the op that decided it."""
    paddings: tuple[Padding, ...] = ()
    """Calls may be joined if these lengths are the same for each of them alone."""

    def __str__(self) -> str:
        words = ("independent", "independent among rows of the same padded length", "not shown")
        return words[self.independence] + (self.reason and f": {self.reason}")


INDEPENDENT = Verdict(Independence.INDEPENDENT)


def not_shown(reason: str) -> Verdict:
    return Verdict(Independence.NOT_SHOWN, reason)


def has_rows(spec: TensorSpec) -> bool:
    return spec.shape is None or spec.shape[:1] == (None,)


def _seed(spec: TensorSpec, rank: int) -> list[Value]:
    """Calls are joined only if their other axes are equally long."""
    shape = spec.shape or (None,) * rank
    inner = [sizes.unknown((spec.name, at)) if n is None else n for at, n in enumerate(shape)][1:]
    if spec.kind == "sparse":
        entries = Rows((sizes.unknown(spec.name, Kind.COUNT),))
        return Sparse(entries, _ROWS, tuple(inner)).parts()
    counts = (sizes.unknown((spec.name, at), Kind.COUNT) for at in range(len(spec.tensors) - 1))
    axes = [_ROWS, *(Rows((count,)) for count in counts)]
    flat = Tensor((axes[-1], *inner[len(axes) - 1 :]))
    return [flat, *(Splits(*pair) for pair in itertools.pairwise(axes))]


def _variants(inputs: Sequence[Port]) -> list[list[tuple[Port, int]]]:
    """Lists each way to call: with or without an optional input, and at each possible rank."""

    def ranks(spec: TensorSpec) -> list[int]:
        if not has_rows(spec):
            return [0]
        return [*(_RANKS if spec.shape is None else [len(spec.shape)]), *[0] * spec.optional]

    choices = [ranks(port.spec) for port in inputs]
    if math.prod(map(len, choices)) > _MOST_VARIANTS:
        return []
    found = (zip(inputs, each, strict=True) for each in itertools.product(*choices))
    return [fed for pairs in found if (fed := [(port, rank) for port, rank in pairs if rank])]


def _is_one_for_each(dim: Dim) -> bool:
    """A factor that is not known here is checked on each batch, by the number of its rows."""
    if not isinstance(dim, Rows) or dim.kind is not Kind.COUNT:
        return False
    factor = sizes.only_symbol(sizes.quotient(dim.size, BATCH) or 0)
    return dim == _ROWS or bool(
        factor and isinstance(factor.key, tuple) and FOR_EACH_ROW in factor.key
    )


def _has_own_rows(kind: str, parts: Sequence[Value]) -> bool:
    first, *rest = parts
    if not isinstance(first, Tensor) or not first.dims:
        return False
    if kind == "sparse":
        given, shape = rest
        found = shape.elements if isinstance(shape, Tensor) else None
        owner, *others = values.columns_of(first)
        return (
            isinstance(owner, Positions)
            and owner.is_inside(_ROWS)
            and not any(others)
            and isinstance(given, Tensor)
            and (given.dims, given.is_plain) == (first.dims[:1], True)
            and bool(found and found[0] == BATCH and all(map(sizes.is_shared, found[1:])))
        )
    splits = [each for each in rest if isinstance(each, Splits)]
    axes = [*(each.segments for each in splits), first.dims[0]]
    is_chain = len(splits) == len(rest) and [each.target for each in splits] == axes[1:]
    return first.is_plain and is_chain and _is_one_for_each(axes[0])


def _blame(mixed: Mixed) -> str:
    return f'{mixed.op} "{mixed.node}" {mixed.why}'


def _flaws(port: Port, parts: Sequence[Value]) -> Iterator[str]:
    yield from (_blame(part) for part in parts if isinstance(part, Mixed))
    known = [part for part in parts if not isinstance(part, Mixed)]
    try:
        is_sound = _has_own_rows(port.spec.kind, parts)
    except MixingError:
        is_sound = False
    if not is_sound or any(isinstance(mark, Item) for part in known for mark in part.marks):
        made = next((part.made for part in known if part.made), None)
        source = f', from {made.op} "{made.name}",' if made else ""
        yield f'output "{port.spec.name}"{source} does not have one row for each row of the inputs'


def _of_call(
    walker: Walker,
    fed: Sequence[tuple[Port, int]],
    outputs: Sequence[Port],
    targets: Collection[str],
) -> Verdict | None:
    """Returns None if the graph fails on inputs of those ranks."""
    seeds: dict[str, dict[int, Value]] = {}
    for port, rank in fed:
        for tensor, value in zip(port.tensors, _seed(port.spec, rank), strict=True):
            node, _, slot = tensor.partition(":")
            seeds.setdefault(node, {})[int(slot or 0)] = value
    found = walker.run(seeds, [tensor for port in outputs for tensor in port.tensors], targets)
    asserted = [value for each in walker.asserted.values() for value in each]
    fails = any(isinstance(each, Mixed) and each.fact is Fact.CANNOT_RUN for each in found)
    if fails and any(port.spec.shape is None for port, _ in fed):
        return None
    rest = iter(found)
    flaws = (f for port in outputs for f in _flaws(port, [next(rest) for _ in port.tensors]))
    checks = (f"{_blame(each)}, for an assertion" for each in asserted if isinstance(each, Mixed))
    if flaw := next(itertools.chain(flaws, checks), None):
        return not_shown(flaw)
    marks = (mark for each in (*found, *asserted) for mark in each.marks)
    return _padded({mark for mark in marks if isinstance(mark, Padding)})


def _padded(found: Collection[Padding]) -> Verdict:
    if not (paddings := tuple(sorted(found))):
        return INDEPENDENT
    op, node, _, measure = paddings[0]
    does = "leaves out empty rows at the end" if measure == "rows" else "pads to the longest row"
    return Verdict(Independence.SAME_PADDED_LENGTH, f'{op} "{node}" {does}', paddings)


def _obstacle(signature: SignaturePlan, outputs: Sequence[Port]) -> str:
    if signature.refusal:
        return "it cannot run at all"
    if signature.writes_state:
        return "it writes state, or draws from a seeded random op"
    for side, ports in ("input", signature.inputs), ("output", outputs):
        # An optional input that has no rows matters only to the calls that give it.
        if not [port for port in ports if has_rows(port.spec) or not port.spec.optional]:
            return f"it has no {side}"
        for spec in (port.spec for port in ports if not port.spec.optional):
            if not has_rows(spec):
                return f'its {side} "{spec.name}" is {spec}, whose first dimension is no batch'
    return ""


def ruled_out(signature: SignaturePlan, outputs: Collection[str] = ()) -> Verdict | None:
    """Returns a verdict if the signature's specs or effects leave nothing to analyse."""
    reason = _obstacle(signature, _chosen(signature, outputs))
    return not_shown(reason) if reason else None


def _chosen(signature: SignaturePlan, names: Collection[str]) -> list[Port]:
    return [port for port in signature.outputs if not names or port.spec.name in names]


def of(graph: Graph, signature: SignaturePlan, outputs: Collection[str] = ()) -> Verdict:
    """Judges the outputs with those names, or else all of them."""
    if obvious := ruled_out(signature, outputs):
        return obvious
    if not (variants := _variants(signature.inputs)):
        return not_shown("it has too many inputs that are optional or of unknown rank")
    walker, chosen, paddings = Walker(graph), _chosen(signature, outputs), set[Padding]()
    try:
        found = [v for fed in variants if (v := _of_call(walker, fed, chosen, signature.targets))]
    except TooLargeError:
        return not_shown("its graph is too large, or its functions call themselves")
    except (LookupError, ValueError):
        return not_shown("its graph cannot be followed")
    for verdict in found or [not_shown("its graph fails on inputs of every usual rank")]:
        if verdict.independence is Independence.NOT_SHOWN:
            return verdict
        paddings.update(verdict.paddings)
    return _padded(paddings)
