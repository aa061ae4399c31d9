"""Rewrites a partition to compute only the real tokens, with several rows side by side in a bin.

The layers run on bins in place of rows, and attention is kept from crossing between the rows of a
bin. What comes before the first matrix product, and what pools the positions, still sees rows.
"""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from gateway._backends import plan
from gateway._backends.editing import Editor
from gateway._backends.partitions import Partition
from gateway._backends.skipping.bins import Bins
from gateway._backends.skipping.seeds import Seeds
from gateway._graph.axes.layout import MixingError
from gateway._graph.axes.rules import elementwise
from gateway._graph.flat.nodes import Node, Tensor
from gateway._graph.positions import factors, labels
from gateway._graph.positions.factors import Geometry, Layout, Role
from gateway._graph.positions.masks import Masks
from gateway._tf import dtypes
from gateway._tf.arguments import Part

_FLOAT32 = dtypes.FLOAT32.code
_KEEP_ZEROS = {"Identity", "Mul", "StopGradient", "Transpose", *labels.RESHAPES}


class _Form(NamedTuple):
    """Names a tensor in rows or, if it has a layout, in bins."""

    tensor: Tensor
    layout: Layout = ()


class _Packer:
    """Writes each node for rows, for bins or for both, as the nodes after it need."""

    def __init__(self, partition: Partition, variables: Mapping[str, Part], seeds: Seeds) -> None:
        self._partition, self._nodes = partition, partition.flat.nodes
        self._shapes = seeds.shapes_in(partition, variables)
        self.masks = Masks(self._shapes, seeds.geometry, seeds.known)
        self.masks.follow(partition.nodes, variables)
        self._known = self.masks.known
        for tensor in filter(self._known.__contains__, partition.outputs):  # the rest are shapes
            rows, *rest = self._known[tensor].layout or [()]
            if rows != (Role.ROW,) or any(map(factors.has_roles, rest)):
                raise MixingError(f'"{tensor.node}" does not give one result for each row')
        self._editor = Editor(partition, "packed")
        self.bins = Bins(self._editor, seeds.stated)
        self._in_bins: set[str] = set()
        self._attention: set[str] = set()
        """These are in bins, and are zero for each pair of places of different rows."""
        for node in filter(self._fits_bins, partition.nodes):
            self._in_bins.add(node.name)
            keeps_zeros = node.op in _KEEP_ZEROS and not self._attention.isdisjoint(node.parents)
            if keeps_zeros or self._is_attention(node):
                self._attention.add(node.name)
        self._made = {_Form(tensor): tensor for tensor in partition.inputs}
        self._biases: dict[tuple[str, Tensor, Tensor], Tensor] = {}

    def _fits_bins(self, node: Node) -> bool:
        own = self._known.get(Tensor(node.name))
        if not (own and own.is_deep and own.has_rows and own.positions) or node.op in labels.SIZED:
            return False
        places = self.masks.operands[node.name]
        if not all(self._operand(node, place) for place in places):
            return False
        if node.name not in self.masks.combining or self._is_attention(node):
            return True
        # Only the zeros of attention keep the rows of a bin apart.
        weights = (node.inputs[place].node for place in self.masks.combining[node.name])
        return node.op in labels.PRODUCTS and not self._attention.isdisjoint(weights)

    def _is_attention(self, node: Node) -> bool:
        is_over_keys = node.op == "Softmax" and node.name in self.masks.combining
        return is_over_keys and self._known[Tensor(node.name)].positions == 2

    def _operand(self, node: Node, place: int) -> _Form | None:
        """Says how a node in bins takes an input, or returns None if it cannot."""
        tensor, layout = node.inputs[place], self.masks.operands[node.name].get(place, ())
        if not any(map(factors.has_roles, layout)):
            return _Form(tensor)
        if not factors.count(layout, Role.POSITION):
            return None
        if factors.count(layout, Role.ROW):
            return _Form(tensor, layout)
        # It is the same for all rows, but will not be for all bins.
        result = self._known[Tensor(node.name)].layout
        layout = ((),) * (len(result) - len(layout)) + layout
        can_grow = (result[0], layout[0]) == ((Role.ROW,), ()) and node.op in elementwise.OPS
        return _Form(tensor, layout) if can_grow else None

    def _is_unpacked(self, tensor: Tensor) -> bool:
        """Padding then gets the values of some real token, so nothing may rely on its own."""
        own = self._known.get(tensor)
        if not own or tensor.node not in self._in_bins or own.positions != 1:
            return False
        return own.table[(False,)].covers(own.table[(True,)])

    def _sources(self, form: _Form) -> list[_Form]:
        tensor, node = form.tensor, self._nodes[form.tensor.node]
        if form.layout and node.name not in self._in_bins:
            return [_Form(tensor)]
        if not form.layout and self._is_unpacked(tensor):
            return [_Form(tensor, self._known[tensor].layout)]
        if node.is_constant or node.op == "Shape" or tensor in self._partition.inputs:
            return []
        places = range(1 if self._is_reshape(node) else len(node.inputs))
        if not form.layout:
            return [_Form(node.inputs[place]) for place in places]
        return [found for place in places if (found := self._operand(node, place))]

    def _is_reshape(self, node: Node) -> bool:
        return node.op in labels.RESHAPES and Tensor(node.name) in self._known

    def _kept_apart(self, scores: _Form) -> Tensor:
        """Hides the other rows of a bin. As part of the model's own mask, that costs no more."""
        node, apart = self._nodes[scores.tensor.node], self.bins.apart(scores.layout)
        shape, products = self.bins.geometry.shape(scores.layout), self._made[scores]
        deep = [tensor in self._known and self._known[tensor].is_deep for tensor in node.inputs]
        if node.op in ("Add", "AddV2", "Sub") and deep == [True, False]:
            products, mask = (self._made[each] for each in self._sources(scores))
            if (key := (node.op, apart, mask)) not in self._biases:
                self._biases[key] = self._editor.add(node.op, None, apart, mask, T=_FLOAT32)
            apart = self._biases[key]
        return self._editor.add("AddV2", shape, products, apart, T=_FLOAT32)

    def _written(self, form: _Form) -> Tensor:
        tensor, node, sources = form.tensor, self._nodes[form.tensor.node], self._sources(form)
        inputs = [self._made[each] for each in sources]
        if sources and sources[0].tensor == tensor:
            move = self.bins.pack if form.layout else self.bins.unpack
            return move(inputs[0], form.layout or sources[0].layout)
        if not sources:
            return self._editor.shape(node, self._shapes) if node.op == "Shape" else tensor
        slots = (Tensor(node.name, slot) for slot in range(len(node.outputs)))
        shapes = [
            self.bins.geometry.shape(self._known[x].layout) if form.layout else self._shapes[x]
            for x in slots
            if x in self._known or tensor not in self._known
        ]
        if self._is_reshape(node):
            return self._editor.reshape(inputs[0], shapes[0])
        if form.layout and self._is_attention(node):
            inputs = [self._kept_apart(sources[0])]
        name = self._editor.copy(node, inputs, shapes).node
        for slot in range(len(shapes)):  # so that a Split is written once
            other = Tensor(node.name, slot)
            self._made[_Form(other, form.layout and self._known[other].layout)] = Tensor(name, slot)
        return Tensor(name, tensor.slot)

    def rewritten(self) -> Partition:
        outputs = list(map(_Form, self._partition.outputs))
        pending = list(outputs)
        while pending:
            form = pending[-1]
            if form in self._made:
                pending.pop()
            elif missing := [each for each in self._sources(form) if each not in self._made]:
                pending += missing
            else:
                self._made[form] = self._written(form)
        return self._editor.finish(self._made[form] for form in outputs)

    def work(self) -> Counter[int]:
        """Counts the multiplications in bins: by 1 those for a token, and by 2 those for a pair."""
        found = Counter[int]()
        for node in self._partition.nodes:
            if node.name in self._in_bins and node.op in labels.PRODUCTS:
                rows, layouts = (
                    labels.of(node, self._shapes).operands,
                    self.masks.operands[node.name],
                )
                pairs = (pair for at in rows for pair in zip(rows[at], layouts[at], strict=True))
                axes = {label: axis for label, axis in pairs if axis}.values()
                count = Geometry(1, 1).size(factors.flat(axes))
                assert isinstance(count, int)
                found[factors.count(axes, Role.POSITION)] += count
        return found


def pack(
    partition: Partition, variables: Mapping[str, Part], seeds: Seeds
) -> tuple[Partition, plan.Packing]:
    """Raises MixingError unless the graph shows that padding cannot reach an output."""
    packer = _Packer(partition, variables, seeds)
    packed, work = packer.rewritten(), packer.work()
    return packed, plan.Packing(
        inputs=seeds.planned,
        indices=tuple(packer.bins.inputs),
        reads_first=packer.masks.reads_first,
        token_work=work[1],
        pair_work=work[2],
    )
