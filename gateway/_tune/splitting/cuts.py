"""Cuts a loaded model's signatures, and watches what passes the cuts on some calls."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from gateway._api.values import Array
from gateway._backends import indices
from gateway._backends.backend import Target
from gateway._backends.copies import Copies
from gateway._backends.openvino import support
from gateway._backends.openvino.graphs import MOST_SIZES
from gateway._backends.partitions import Partition
from gateway._backends.plan import Extension
from gateway._backends.rows.backend import Rows
from gateway._backends.settings import Cut, CutInput, Kept
from gateway._errors import GatewayError
from gateway._graph.flat.building import UnknownError
from gateway._graph.flat.nodes import Flat
from gateway._load.tuned import calls
from gateway._load.tuned.calls import Call
from gateway._load.tuned.extending import Loaded
from gateway._tf import dtypes, tensors
from gateway._tune.requests import as_array
from gateway._tune.splitting import grouping, limits, masks
from gateway._tune.splitting.grouping import Edges

_SPARE_BYTES = 32 << 20
"""Each fixed size holds the weights again, as the row backend does. This limits each of the two."""


@dataclass(frozen=True)
class Split:
    """Says what can be done with one signature."""

    ops: Mapping[str, int]
    """This counts all its nodes. It is empty if the signature cannot be copied."""
    can_freeze: bool
    partitions: tuple[Cut, ...]
    kept: tuple[Kept, ...]
    fits_rows: bool = False
    """This says that the row backend can run all the partitions."""
    vocabularies: tuple[str, ...] = ()


def _constants(loaded: Loaded, flat: Flat) -> dict[str, Array]:
    found = {}
    variables = loaded.values(node.variable for node in flat.nodes.values() if node.variable)
    for name, node in flat.nodes.items():
        if node.variable:
            found[name] = as_array(variables[node.variable])
        elif node.is_constant and dtypes.of(node.outputs[0].dtype).array_code:
            found[name] = as_array(tensors.of_proto(name, node.attribute("value").tensor))
    return found


def _can_move(step: Flat, constants: Mapping[str, Array]) -> bool:
    reasons = support.judge(step, constants).reasons
    return all(step.nodes[name].is_shared and not step.nodes[name].is_constant for name in reasons)


def _stated(
    flat: Flat, constants: Mapping[str, Array], edges: Edges, seen: Sequence[Sequence[Array]]
) -> tuple[CutInput, ...]:
    """Makes one symbol of all the axes whose sizes varied together. `seen` is listed by input."""
    symbols: dict[tuple[int, ...], int] = {}
    stated, nodes = [], flat.between(set(edges.inputs), edges.outputs)
    for tensor, values in zip(edges.inputs, seen, strict=True):
        rank, declared = values[0].ndim, flat.declared_shape(tensor)
        shape = []
        for axis in range(rank):
            sizes = tuple(value.shape[axis] if value.ndim == rank else 0 for value in values)
            # TensorFlow often loses the width of a layer, which the backend does well to know.
            is_open = declared is not None and axis < rank - 1 and declared[axis] < 0
            varies = is_open or len(set(sizes)) > 1
            shape.append(symbols.setdefault(sizes, -1 - len(symbols)) if varies else sizes[0])
        limit = limits.of(nodes, constants, tensor, values)
        stated.append(CutInput(str(tensor), tuple(shape), limit))
    return tuple(stated)


def _sizes(inputs: Sequence[CutInput], seen: Sequence[Sequence[Array]]) -> tuple[int, ...]:
    """Lists the values of the only open size. Where there are several, calls seldom repeat them."""
    found = {
        symbol: [value.shape[axis] for value in values if value.ndim == len(each.shape)]
        for each, values in zip(inputs, seen, strict=True)
        for axis, symbol in enumerate(each.shape)
        if symbol < 0
    }
    return tuple(sorted(set(found[-1]) - {0})) if len(found) == 1 else ()


def _cut(
    flat: Flat,
    constants: Mapping[str, Array],
    edges: Edges,
    seen: Sequence[Sequence[Array]],
    usual: int,
) -> Cut:
    """The first `usual` calls that were seen give its fixed sizes."""
    nodes = flat.between(set(edges.inputs), edges.outputs)
    ops = Counter(node.op for node in nodes if not node.is_constant)
    inputs = _stated(flat, constants, edges, seen)
    sizes = _sizes(inputs, [values[:usual] for values in seen])
    return Cut(inputs, tuple(map(str, edges.outputs)), dict(ops.most_common()), sizes)


class _Watched:
    """Stands for one signature, with a copy of it that ends where its partitions begin."""

    def __init__(self, loaded: Loaded, key: str, copies: Copies) -> None:
        self._loaded, self._flat = loaded, loaded.lowered(loaded.flatten(key))
        self._constants = constants = _constants(loaded, self._flat)
        found = ((each, _constants(loaded, each.step)) for each in loaded.scans_in(self._flat))
        scans = [(each, own) for each, own in found if _can_move(each.step, own)]
        loops = [Edges(each.inputs, tuple(each.results)) for each, _ in scans]
        verdicts = support.judge(self._flat, constants)
        self._edges, self._kept = grouping.split(self._flat, verdicts, loops)
        moved = (n.name for e in self._edges for n in self._flat.between(set(e.inputs), e.outputs))
        weights = sum(constants[name].nbytes for name in moved if name in constants)
        weights += sum(x.nbytes for _, own in scans for x in own.values())
        self._is_small = weights <= _SPARE_BYTES
        self._most_sizes = min(MOST_SIZES, _SPARE_BYTES // max(weights, 1))
        self._inputs = tuple(dict.fromkeys(t for edges in self._edges for t in edges.inputs))
        self._fetches = copies.add(replace(self._flat, fetches=self._inputs, effects=()))
        self._tables = {t.name: copies.add_values_of(t) for t in indices.tables(self._flat)}

    def _run(self, call: Call) -> list[Array]:
        ref = self._loaded.ref
        outputs = calls.run(ref, *calls.prepared(ref, call, self._fetches))
        return [as_array(part) for (part,) in outputs]

    def _vocabularies(self) -> Iterator[str]:
        ref = self._loaded.ref
        for name, tensor in self._tables.items():
            with contextlib.suppress(GatewayError):  # an empty table cannot be exported
                (values,) = calls.fetch(ref, [tensor])
                if (as_array(values) >= 0).all():
                    yield name

    def _fits_rows(self, partitions: Sequence[Cut]) -> bool:
        target = Target(self._loaded.graph.producer, 0, self._loaded.graph.functions)
        try:
            for partition in (Partition.of(self._flat, cut) for cut in partitions):
                Rows().plan(partition, self._loaded.values(partition.variables), target)
        except UnknownError:
            return False
        return bool(partitions)

    def _completed(self, cut: Cut, seen: Sequence[Sequence[Array]]) -> Cut:
        partition = Partition.of(self._flat, cut)
        if partition.loops:
            return structs.replace(cut, ops={each.op: 1 for each in partition.loops}, sizes=())
        found, why = masks.find(partition, self._loaded.values(partition.variables), seen)
        sizes = () if found else cut.sizes  # no two calls have the same bins
        return structs.replace(cut, sizes=sizes, packing=found, computes_padding=why)

    def split(self, requests: Sequence[Call], variants: Sequence[Call]) -> Split:
        runs = [self._run(call) for call in (*requests, *variants)] if self._inputs else []
        usual = min(len(requests), self._most_sizes)
        seen = dict(zip(self._inputs, zip(*runs, strict=True), strict=True))
        nodes = self._flat.nodes.values()
        given = ((edges, [seen[tensor] for tensor in edges.inputs]) for edges in self._edges)
        partitions = tuple(
            self._completed(_cut(self._flat, self._constants, edges, own, usual), own)
            for edges, own in given
        )
        return Split(
            Counter(node.op for node in nodes),
            any(node.variable for node in nodes),
            partitions,
            self._kept,
            self._is_small and self._fits_rows(partitions),
            tuple(self._vocabularies()),
        )


def find(loaded: Loaded, requests: Sequence[Call], variants: Sequence[Call]) -> dict[str, Split]:
    """Splits each signature for which there are requests. The model must answer all the calls."""

    def of(key: str, given: Sequence[Call]) -> list[Call]:
        return [call for call in given if call.signature == key]

    def unsplit(error: GatewayError) -> Split:
        return Split({}, False, (), (Kept("", 0, str(error).splitlines()[0]),))

    copies, watched, found = Copies(loaded.graph.producer, "gateway/survey"), {}, {}
    for key in dict.fromkeys(call.signature for call in requests):
        try:
            watched[key] = _Watched(loaded, key, copies)
        except GatewayError as error:
            found[key] = unsplit(error)
    loaded.ref.add_nodes(Extension(copies.graph.SerializeToString(), tuple(copies.taken)))
    for key, each in watched.items():
        try:
            found[key] = each.split(of(key, requests), of(key, variants))
        except GatewayError as error:
            found[key] = unsplit(error)
    return found
