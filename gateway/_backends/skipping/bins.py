"""Writes the nodes that move a tensor between rows and bins.

The core fills the bins anew for each call, and describes them in more inputs of the partition.
native/core/backends/bins.h says what each of those holds.
"""

import functools

from gateway._backends.editing import Editor
from gateway._graph.axes.layout import MixingError
from gateway._graph.flat.nodes import Tensor
from gateway._graph.positions import factors
from gateway._graph.positions.factors import Factor, Geometry, Layout, Role
from gateway._graph.positions.shapes import size_of
from gateway._tf import dtypes

_INT32, _FLOAT32 = dtypes.INT32.code, dtypes.FLOAT32.code
_BINS, _WIDTH = -(2**31), 1 - 2**31  # open sizes that no input of the model has


def _roles(found: list[Factor]) -> list[Factor]:
    roles: list[Factor] = [each for each in found if isinstance(each, Role)]
    if Role.ROW in roles[1:]:
        raise MixingError("a tensor has its positions before its rows")
    return roles


class Bins:
    """Adds to one partition, whose rows and positions are stated as in a `CutInput`."""

    def __init__(self, editor: Editor, stated: tuple[int, int]) -> None:
        self._editor, self._rows = editor, Geometry(*map(size_of, stated))
        self.geometry = Geometry(size_of(_BINS), size_of(_WIDTH))
        self._kinds = {
            "tokens": (_INT32, (_BINS, _WIDTH)),
            "positions": (_INT32, (_BINS, _WIDTH)),
            "places": (_INT32, stated),
            "apart": (_FLOAT32, (_BINS, _WIDTH, _WIDTH)),
        }
        self.inputs: dict[str, Tensor] = {}
        """These are the inputs that it has added, in order."""
        self._input("tokens")
        self._index = functools.cache(self._write_index)
        self.apart = functools.cache(self._write_apart)

    def _input(self, name: str) -> Tensor:
        if name not in self.inputs:
            self.inputs[name] = self._editor.add_input(*self._kinds[name])
        return self.inputs[name]

    def _write_index(self, *roles: Factor) -> Tensor:
        """Numbers what each place of a bin, or each pair of places, takes from the rows."""
        first = self._input("tokens" if Role.ROW in roles else "positions")
        if roles.count(Role.POSITION) == 1:
            return first
        editor, (bins, width) = self._editor, self.geometry
        length = editor.sizes([self._rows.length])
        starts = editor.add("Mul", None, editor.reshape(first, (bins, width, 1)), length, T=_INT32)
        second = editor.reshape(self._input("positions"), (bins, 1, width))
        return editor.add("AddV2", (bins, width, width), starts, second, T=_INT32)

    def _transposed(
        self, tensor: Tensor, found: list[Factor], order: list[int], sizes: Geometry
    ) -> Tensor:
        if order == sorted(order):
            return tensor
        editor, shape = self._editor, tuple(sizes.size([each]) for each in found)
        inputs = editor.reshape(tensor, shape), editor.sizes(order)
        moved = tuple(shape[at] for at in order)
        return editor.add("Transpose", moved, *inputs, T=editor.dtype(tensor))

    def _moved(
        self, tensor: Tensor, index: Tensor, layout: Layout, old: Geometry, new: Geometry
    ) -> Tensor:
        """Gathers whole tokens, for which the rows and positions must come first."""

        def roles_first(found: list[Factor]) -> list[int]:
            return sorted(range(len(found)), key=lambda at: isinstance(found[at], int))

        editor, taken = self._editor, list(factors.merged(factors.flat(layout)))
        if Role.ROW not in taken:
            layout = ((Role.ROW,), *layout[1:])
        given = list(factors.merged(factors.flat(layout)))
        width = old.size(each for each in taken if isinstance(each, int))
        tensor = self._transposed(tensor, taken, roles_first(taken), old)
        tensor = editor.reshape(tensor, (old.size(_roles(taken)), width))
        tensor = editor.gather(tensor, index, (*(new.size([x]) for x in _roles(given)), width))
        order = roles_first(given)
        back = list(map(order.index, range(len(order))))
        tensor = self._transposed(tensor, [given[at] for at in order], back, new)
        return editor.reshape(tensor, new.shape(layout))

    def pack(self, tensor: Tensor, layout: Layout) -> Tensor:
        """A tensor that has no rows gets the bins on its first axis, which has size 1."""
        index = self._index(*_roles(factors.flat(layout)))
        return self._moved(tensor, index, layout, self._rows, self.geometry)

    def unpack(self, tensor: Tensor, layout: Layout) -> Tensor:
        return self._moved(tensor, self._input("places"), layout, self.geometry, self._rows)

    def _write_apart(self, layout: Layout) -> Tensor:
        """Gives minus infinity for each pair of places of different rows, and else zero."""
        editor, sizes, apart = self._editor, self.geometry, self._input("apart")
        layout = tuple(axis if factors.has_roles(axis) else () for axis in layout)
        found = factors.flat(layout)
        if found != _roles(found):  # the heads share an axis with the rows
            shape = tuple(sizes.size([each]) for each in found)
            narrow = tuple(1 if isinstance(each, int) else sizes.size([each]) for each in found)
            inputs = editor.reshape(apart, narrow), editor.sizes(shape)
            apart = editor.add("BroadcastTo", shape, *inputs, T=_FLOAT32)
        return editor.reshape(apart, sizes.shape(layout))
