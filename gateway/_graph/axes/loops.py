"""Finds what holds for a loop's variables in every round, and for either result of a branch."""

from collections.abc import Hashable
from dataclasses import replace

from gateway._graph.axes import sizes, values
from gateway._graph.axes.layout import Dim, MixingError, Rows
from gateway._graph.axes.sizes import NO_MARKS, Item, Kind, Marks, Size
from gateway._graph.axes.values import Elements, Mixed, Splits, Sweep, Tensor, TensorList, Value

_DIFFERS = "gives the rows another axis in another branch or round"


def counter(loop: Hashable) -> Size:
    """Returns the number of rounds that the loop has made."""
    return sizes.unknown(Item(loop))


def cursor(loop: Hashable, rows: Rows) -> Size:
    return sizes.unknown(Sweep(loop, rows), Kind.CURSOR)


def sweep_of(index: Size) -> Sweep | None:
    """Says over which axis an index runs, if it is the cursor of a loop."""
    symbol = sizes.only_symbol(index)
    return symbol.key if symbol and isinstance(symbol.key, Sweep) else None


def _either_size(one: Size, other: Size, key: Hashable, marks: Marks) -> Size:
    if one == other:
        return one
    if not sizes.is_shared(one) or not sizes.is_shared(other):
        raise MixingError("takes a size from the rows that changes with the branch or round")
    return sizes.unknown(key, marks=marks | sizes.marks_of((one, other)))


def _either_dim(one: Dim, other: Dim, key: Hashable, marks: Marks) -> Dim:
    if not isinstance(one, Rows) and not isinstance(other, Rows):
        return _either_size(one, other, key, marks)
    if one != other:
        raise MixingError(_DIFFERS)
    return one


def either_tensor(one: Tensor, other: Tensor, key: Hashable, marks: Marks = NO_MARKS) -> Tensor:
    marks |= one.marks | other.marks
    if one.dims is None or other.dims is None or len(one.dims) != len(other.dims):
        if values.is_shared(one) and values.is_shared(other):
            return Tensor(None, marks=marks)
        raise MixingError(_DIFFERS)
    pairs = enumerate(zip(one.dims, other.dims, strict=True))
    dims = tuple(_either_dim(a, b, (key, "axis", at), marks) for at, (a, b) in pairs)
    if one.elements is not None and other.elements is not None and one.dims == other.dims:
        both = enumerate(zip(one.elements, other.elements, strict=True))
        found = tuple(_either_size(a, b, (key, at), marks) for at, (a, b) in both)
        return Tensor(dims, Elements(found), marks=sizes.marks_of(found))
    if one.is_plain and other.is_plain:
        return Tensor(dims, marks=marks)
    if one.content != other.content:
        raise MixingError(_DIFFERS)
    return Tensor(dims, one.content, marks=marks)


def either(one: Value, other: Value, key: Hashable, marks: Marks = NO_MARKS) -> Value:
    """Returns what is known of a value that is one of these, by a choice that has those marks."""
    if one is other:
        return one
    if isinstance(one, Mixed):
        return replace(one, fact=None)
    if isinstance(other, Mixed):
        return replace(other, fact=None)
    if isinstance(one, Tensor) and isinstance(other, Tensor):
        return either_tensor(one, other, key, marks)
    marks |= one.marks | other.marks
    if isinstance(one, TensorList) and isinstance(other, TensorList):
        first, second = one.item or other.item, other.item or one.item
        item = first and second and either_tensor(first, second, key)
        return TensorList(_either_dim(one.length, other.length, key, marks), item, marks=marks)
    if isinstance(one, Splits) and isinstance(other, Splits) and _facts(one) == _facts(other):
        return Splits(one.segments, one.target, marks=marks)
    raise MixingError(_DIFFERS)


def _facts(value: Value | None) -> object:
    match value:
        case Tensor():
            return value.dims, value.content, value.marks
        case TensorList():
            return value.length, _facts(value.item), value.marks
        case Splits():
            return value.segments, value.target, value.marks
    return type(value)


class Carried:
    """Follows one variable of a loop. It begins with a guess, which `widen` corrects."""

    def __init__(self, op: str, node: str, loop: Hashable, initial: Value) -> None:
        self._op, self._node, self._loop, self.initial = op, node, loop, initial
        self._counts = isinstance(initial, Tensor) and (initial.dims, initial.elements) == (
            (),
            (0,),
        )
        self.value = values.scalar(counter(loop)) if self._counts else initial
        self._cursor: Tensor | None = None

    def _is_next_count(self, after: Value) -> bool:
        known = (each.elements for each in (self.value, self._cursor) if isinstance(each, Tensor))
        counts = [(each[0] + 1,) for each in known if each]
        return isinstance(after, Tensor) and after.elements in counts

    def widen(self, after: Value) -> bool:
        """Takes the variable's value after a round, and says whether the guess was too narrow."""
        if self._counts:
            self._counts = self._is_next_count(after)
            self.value = self.value if self._counts else self.initial
            return not self._counts
        if after is self.value:
            return False
        try:
            wider = either(self.value, after, self)
        except MixingError as error:
            wider = Mixed(self._op, self._node, str(error))
        if self.value is not self.initial and _facts(wider) == _facts(self.value):
            return False
        self.value = wider
        return True

    def _under(self, condition: Mixed) -> Value:
        """How often the loop goes round depends on the batch."""
        if self.value is self.initial or isinstance(self.value, Mixed):
            return self.value
        if not self._sweep(condition):
            return replace(condition, fact=None)
        if isinstance(self.value, TensorList) and isinstance(self.value.length, Rows):
            return self.value
        return Mixed(self._op, self._node, "carries a value from each row to the next")

    def _sweep(self, condition: Value) -> Sweep | None:
        fact = condition.fact if isinstance(condition, Mixed) else None
        return fact if isinstance(fact, Sweep) and fact.loop == self._loop else None

    def in_body(self, condition: Value) -> Value:
        if self._counts and (sweep := self._sweep(condition)):
            index = (cursor(*sweep),)
            if not self._cursor or self._cursor.elements != index:
                self._cursor = values.scalar(*index)
            return self._cursor
        return self._under(condition) if isinstance(condition, Mixed) else self.value

    def at_end(self, condition: Value) -> Value:
        if self._counts and (sweep := self._sweep(condition)):
            return values.scalar(sweep.rows.size)
        if isinstance(condition, Mixed):
            return self._under(condition)
        if self.value is self.initial or not condition.marks:
            return self.value
        return either(self.initial, self.value, (self, 0), condition.marks)
