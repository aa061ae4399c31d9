"""Computes with sizes that are not known until a call, such as the number of rows."""

import enum
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Literal, NamedTuple, TypeAlias


class Padding(NamedTuple):
    """Names a tensor that shows a length which the graph takes from the longest row."""

    op: str
    node: str
    """This is named by the calls that lead to it, as in "call/inner_call/SparseToDense"."""
    slot: int
    measure: Literal["shape", "dense_shape", "value", "rows"]
    """The length is in the tensor's shape after the first axis, in its values after the first, in
    its only value, or in how many rows it lacks."""


class Item(NamedTuple):
    """Stands for the row that a loop over the rows has reached."""

    loop: Hashable


Marks: TypeAlias = frozenset[Padding | Item]
"""This lists what a value depends on, though its shape does not show it."""
NO_MARKS: Marks = frozenset()


class Kind(enum.IntEnum):
    """Says what a symbol stands for."""

    SHARED = enum.auto()
    """It is a number that is the same for a batch and for each of its calls."""
    COUNT = enum.auto()
    """It counts things that each belong to one call, such as tokens, in the calls' order."""
    SCATTERED = enum.auto()
    """It is such a count, but the things of one call may lie apart."""
    POOLED = enum.auto()
    """It counts things that calls may have in common, such as distinct ids."""
    CURSOR = enum.auto()
    """It is the index of a loop over the rows."""


class Symbol(NamedTuple):
    """Stands for one unknown number. Those with equal keys are equal."""

    key: Hashable
    kind: Kind = Kind.SHARED
    marks: Marks = NO_MARKS


_Term: TypeAlias = frozenset[tuple[Symbol, int]]  # each symbol of a product, with its power
_ONE: _Term = frozenset()


class Polynomial:
    """Is a sum of products of symbols. Arithmetic gives a plain int where no symbol is left."""

    __slots__ = ("_hash", "kind", "marks", "symbols", "terms")

    def __init__(self, terms: Mapping[_Term, int]) -> None:
        self.terms = terms
        self.symbols = {symbol for term in terms for symbol, _ in term}
        self.kind = max(symbol.kind for symbol in self.symbols)
        self.marks: Marks = NO_MARKS.union(*(symbol.marks for symbol in self.symbols))
        self._hash = hash(frozenset(terms.items()))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __add__(self, other: "Size") -> "Size":
        terms = dict(self.terms)
        for term, factor in _terms(other).items():
            terms[term] = terms.get(term, 0) + factor
        return _size(terms)

    def __mul__(self, other: "Size") -> "Size":
        if other == 1:
            return self
        terms: dict[_Term, int] = {}
        for own, first in self.terms.items():
            for theirs, second in _terms(other).items():
                term = frozenset((Counter(dict(own)) + Counter(dict(theirs))).items())
                terms[term] = terms.get(term, 0) + first * second
        return _size(terms)

    def __sub__(self, other: "Size") -> "Size":
        return self + other * -1

    def __rsub__(self, other: int) -> "Size":
        return self * -1 + other

    __radd__ = __add__
    __rmul__ = __mul__


Size: TypeAlias = int | Polynomial


def _terms(size: Size) -> Mapping[_Term, int]:
    return {_ONE: size} if isinstance(size, int) else size.terms


def _size(terms: Mapping[_Term, int]) -> Size:
    kept = {term: factor for term, factor in terms.items() if factor}
    return Polynomial(kept) if kept.keys() - {_ONE} else kept.get(_ONE, 0)


def unknown(key: Hashable, kind: Kind = Kind.SHARED, marks: Marks = NO_MARKS) -> Polynomial:
    return Polynomial({frozenset({(Symbol(key, kind, marks), 1)}): 1})


BATCH = unknown("rows", Kind.COUNT)
"""This is the number of rows, which is never zero."""


def is_shared(size: Size) -> bool:
    return isinstance(size, int) or size.kind is Kind.SHARED


def marks_of(sizes: Iterable[Size]) -> Marks:
    return NO_MARKS.union(*(size.marks for size in sizes if not isinstance(size, int)))


def derived(how: str, *operands: Size) -> Polynomial:
    """Returns the result of some other arithmetic on shared sizes."""
    return unknown((how, *operands), marks=marks_of(operands))


def product(sizes: Iterable[Size]) -> Size:
    return math.prod(sizes)


def only_symbol(size: Size) -> Symbol | None:
    """Returns the symbol that the size is equal to, if there is one."""
    if isinstance(size, int) or len(size.symbols) > 1:
        return None
    (symbol,) = size.symbols
    return symbol if size == unknown(*symbol) else None


def quotient(size: Size, by: Size) -> Size | None:
    """Returns None unless the division is exact, whatever the symbols stand for."""
    if by == 1 or size == by:
        return size if by == 1 else 1
    if by == 0 or len(_terms(by)) > 1:
        return None
    ((divisor, number),) = _terms(by).items()
    terms = {}
    for term, factor in _terms(size).items():
        powers = Counter(dict(term))
        powers.subtract(dict(divisor))
        if factor % number or min(powers.values(), default=0) < 0:
            return None
        terms[frozenset((+powers).items())] = factor // number
    return _size(terms)


def count_in(size: Size) -> Polynomial | None:
    """Returns the count of which the size is a shared multiple, if there is one."""
    found = [] if isinstance(size, int) else [s for s in size.symbols if s.kind > Kind.SHARED]
    if len(found) != 1 or found[0].kind is Kind.CURSOR:
        return None
    each = quotient(size, count := unknown(*found[0]))
    return count if each is not None and is_shared(each) else None


def least(size: Size) -> float:
    """Bounds a size from below. A shared symbol may be any number."""
    total = 0
    for term, factor in _terms(size).items():
        if term and (factor < 0 or any(symbol.kind is Kind.SHARED for symbol, _ in term)):
            return -math.inf
        total += factor * all(symbol in BATCH.symbols for symbol, _ in term)
    return total
