"""Recognises a scan: a loop that takes one item of its sequences in each step, and keeps states.

TensorFlow writes one as a While node, with a counter, and with lists for what it reads and writes.
"""

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from gateway._graph.flat.building import Builder, UnknownError, require
from gateway._graph.flat.nodes import Flat, Node, Tensor
from gateway._graph.flat.variables import LOOPS
from gateway._tf import dtypes
from gateway._tf.protos import Message

_READ, _WRITE = "TensorListGetItem", "TensorListSetItem"
OPS = frozenset({*LOOPS, "TensorListFromTensor", "TensorListReserve", "TensorListStack"})
"""A scan's own nodes have these ops."""

_FLOAT32, _INT32, _VARIANT = dtypes.FLOAT32.code, dtypes.INT32.code, 21
_ON_WEIGHTS = ("Identity", "Split", "Squeeze", "StridedSlice", "Unpack")


def is_list(dtype: int) -> bool:
    return dtype == _VARIANT


class Result(NamedTuple):
    """Says how the loop gives a tensor that each step computes."""

    tensor: Tensor
    steps: Literal["all", "last", "last in a list"]


@dataclass(frozen=True)
class Scan:
    """Describes one loop. The keys of its mappings are the placeholders of `step`."""

    step: Flat
    """This fetches what the states become, and what is written to the lists."""
    items: Mapping[Tensor, Tensor]
    """These give the sequence that each item comes from."""
    states: Mapping[Tensor, Tensor]
    """These give the first value of each state."""
    updates: Mapping[Tensor, Tensor]
    """These give the next value of each state that changes."""
    results: Mapping[Tensor, Result]
    """These are by the tensors that the signature's other nodes take."""
    lengths: tuple[Tensor, ...]
    """Each of these integers must equal the length of the sequences."""
    length: int
    """So must this, unless it is 0."""
    inputs: tuple[Tensor, ...]
    """These are all that its own nodes take from the others, but for weights and constants."""


class _Reader:
    """Sorts the variables of one loop by their types and by what its body does with them."""

    def __init__(self, flat: Flat, loop: Node) -> None:
        self._flat, self._loop, self._builder = flat, loop, Builder(flat.nodes.values())
        self._counters: set[Tensor] = set()
        self._lengths: dict[Tensor, None] = {}
        self._length = 0
        self._items: dict[Tensor, Tensor] = {}
        self._states: dict[Tensor, Tensor] = {}
        self._updates: dict[Tensor, Tensor] = {}
        self._given: dict[int, Result] = {}
        self._outer: dict[Tensor, Tensor] = {}

    def _node(self, tensor: Tensor, *ops: str) -> Node:
        node = self._builder.nodes[tensor.node]
        require(node.op in ops and not (node.is_shared or node.is_gated))
        return node

    def _is_weight(self, tensor: Tensor) -> bool:
        node = self._flat.nodes[tensor.node]
        is_derived = node.op in _ON_WEIGHTS and not (node.is_shared or node.controls)
        return node.is_constant or (is_derived and all(map(self._is_weight, node.inputs)))

    def _require_shape(self, wanted: Tensor, shape: Sequence[int] | None) -> None:
        """TensorFlow fails if an item does not have the shape that its list was given."""
        sizes = self._builder.flat.listed(wanted)
        require(sizes is not None and shape is not None)
        if sizes and shape is not None and self._builder.flat.declared_shape(wanted) != ():
            require(len(sizes) == len(shape))
            require(all(size in (-1, own) for size, own in zip(sizes, shape, strict=True)))

    def _arguments(self, body: Message, fixed: Collection[str]) -> list[Tensor]:
        """Gives a placeholder to each variable of the loop, but to a weight that it hands on."""
        found, signature = [], body.signature
        for slot, first in enumerate(self._loop.inputs):
            is_kept = body.ret[signature.output_arg[slot].name] == signature.input_arg[slot].name
            dtype, shape = self._flat.dtype(first), self._flat.declared_shape(first)
            require(dtype in (_FLOAT32, _INT32, _VARIANT) or first.node in fixed)
            if first.node in fixed or (is_kept and self._is_weight(first)):
                found.append(first)
            else:
                found.append(self._builder.placeholder(f"{self._loop.name}/{slot}", dtype, shape))
            self._outer[found[-1]] = first
        return found

    def _read_counter(self, own: Tensor, then: Tensor) -> None:
        before, step = self._node(then, "AddV2").inputs
        listed = self._builder.flat.listed
        require((before, listed(self._outer[own]), listed(step)) == (own, [0], [1]))
        self._counters.add(own)

    def _read_test(self, test: Tensor, kept: Collection[Tensor]) -> None:
        node = self._node(test, "Less", "LogicalAnd")
        if node.op == "LogicalAnd":
            for each in node.inputs:
                self._read_test(each, kept)
            return
        counter, bound = node.inputs
        require(counter in self._counters)
        if bound in kept:
            self._lengths[self._outer[bound]] = None
        else:
            length, *others = self._builder.flat.listed(bound) or [0]
            require(length > 0 and not others and self._length in (0, length))
            self._length = length

    def _read_write(self, slot: int, own: Tensor, then: Tensor) -> None:
        before, index, item = self._node(then, _WRITE).inputs
        shape, size = self._node(self._outer[own], "TensorListReserve").inputs
        flat = self._builder.flat
        require(before == own and flat.dtype(item) == _FLOAT32)
        self._require_shape(shape, flat.declared_shape(item))
        if index in self._counters:
            self._lengths[size] = None
        else:
            require((flat.listed(index), flat.listed(size)) == ([0], [1]))
        self._given[slot] = Result(item, "all" if index in self._counters else "last in a list")

    def _read_item(self, read: Node, kept: Collection[Tensor]) -> None:
        """Puts a placeholder in the node's place."""
        require(read.inputs[0] in kept and read.inputs[1] in self._counters)
        sequence, wanted = self._node(self._outer[read.inputs[0]], "TensorListFromTensor").inputs
        dtype, shape = self._flat.dtype(sequence), self._flat.declared_shape(sequence) or ()
        require(shape and dtype == read.outputs[0].dtype and dtype in (_FLOAT32, dtypes.BOOL.code))
        self._require_shape(wanted, shape[1:])
        self._items[self._builder.placeholder(read.name, dtype, shape[1:])] = sequence

    def _results(self) -> Iterator[tuple[Tensor, Result]]:
        """Nothing else may take a list, or a counter."""
        nodes, name = self._flat.nodes.values(), self._loop.name
        uses: list[tuple[Tensor, Node | None]] = [(x, None) for x in self._flat.fetches]
        for tensor, user in uses + [(x, node) for node in nodes for x in node.inputs]:
            if tensor.node != name:
                continue
            require(tensor.slot in self._given)
            result = self._given[tensor.slot]
            if result.steps == "last":
                yield tensor, result
            elif user and user.op == "TensorListStack":
                self._require_shape(
                    user.inputs[1], self._builder.flat.declared_shape(result.tensor)
                )
                count = (self._flat.declared_shape(next(iter(self._items.values()))) or [-1])[0]
                require(
                    user.attribute("num_elements").i in (-1, count if result.steps == "all" else 1)
                )
                yield Tensor(user.name), result
            else:
                raise UnknownError

    def _step(self) -> Flat:
        fetches = [*self._updates.values(), *(each.tensor for each in self._given.values())]
        nodes = self._builder.flat.between((), [*fetches, *self._states])
        fed = (Tensor(node.name) for node in nodes if node.op == "Placeholder")
        require(all(each in self._items or each in self._states for each in fed))
        handles = (self._flat.nodes[node.variable] for node in nodes if node.variable)
        return Flat({n.name: n for n in (*handles, *nodes)}, tuple(dict.fromkeys(fetches)), ())

    def _inputs(self, fixed: Collection[str]) -> tuple[Tensor, ...]:
        lists = (self._node(x, *OPS) for x in self._loop.inputs if is_list(self._flat.dtype(x)))
        taken = (x for node in (self._loop, *lists) for x in node.inputs)
        others = (
            x
            for x in taken
            if not (is_list(self._flat.dtype(x)) or x.node in fixed or self._is_weight(x))
        )
        needed = (*self._items.values(), *self._states.values(), *self._lengths)
        return tuple(dict.fromkeys((*needed, *others)))

    def read(
        self, functions: Mapping[str, Message], fixed: Collection[str], ops: Collection[str]
    ) -> Scan:
        loop, builder = self._loop, self._builder
        test, body = (functions[loop.attribute(each).func.name] for each in ("cond", "body"))
        arguments = self._arguments(body, fixed)
        updated = builder.inline(body, f"{loop.name}/body", arguments, {*ops, _READ, _WRITE}, fixed)
        pairs = list(zip(arguments, updated, strict=True))
        kept = {own for own, then in pairs if own == then}
        for own, then in pairs:
            if own != then and builder.flat.dtype(own) == _INT32:
                self._read_counter(own, then)
        for slot, (own, then) in enumerate(pairs):
            if builder.flat.dtype(own) == _FLOAT32 and own != self._outer[own]:
                self._states[own] = self._outer[own]
                if own != then:
                    self._updates[own], self._given[slot] = then, Result(then, "last")
            elif own != then and own not in self._counters:
                self._read_write(slot, own, then)
        made = [node for name, node in builder.nodes.items() if name not in self._flat.nodes]
        for node in (node for node in made if node.op == _READ):
            self._read_item(node, kept)
        (goes_on,) = builder.inline(
            test, f"{loop.name}/test", arguments, {"Less", "LogicalAnd"}, fixed
        )
        self._read_test(goes_on, kept)
        require(self._items and self._updates and (results := dict(self._results())))
        require(all(self._flat.declared_shape(each) == () for each in self._lengths))
        return Scan(
            self._step(),
            self._items,
            self._states,
            self._updates,
            results,
            tuple(self._lengths),
            self._length,
            self._inputs(fixed),
        )


def read(
    flat: Flat,
    loop: Node,
    functions: Mapping[str, Message],
    fixed: Collection[str],
    ops: Collection[str],
) -> Scan:
    """Raises UnknownError unless the loop is a scan whose steps have only the given ops.

    `fixed` names the variables that count as constants.
    """
    require(not loop.is_gated)
    return _Reader(flat, loop).read(functions, fixed, ops)


def find(
    flat: Flat, functions: Mapping[str, Message], fixed: Collection[str], ops: Collection[str]
) -> Iterator[Scan]:
    for loop in (node for node in flat.nodes.values() if node.op in LOOPS):
        with contextlib.suppress(UnknownError):
            yield read(flat, loop, functions, fixed, ops)
