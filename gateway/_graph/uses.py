"""Sums up which ops a call may run, and how.

Signatures share most of their nodes and functions, so each of those is read only once.
"""

import functools
import operator
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from gateway._graph.graph import Graph, node_name, results_of
from gateway._tf.protos import Message

_BRANCHES = frozenset({"Case", "If", "StatelessCase", "StatelessIf"})
_SWITCHES = frozenset({"RefSwitch", "Switch"})


class Use(NamedTuple):
    """Stands for all the nodes of a call that are alike."""

    op: str
    types: tuple[tuple[str, int], ...]
    """These are its attributes that are dtypes, sorted by name."""
    seeded: bool
    certain: bool = True
    """This is false inside a branch."""
    compiled: bool = False
    """This says that XLA runs it, in place of a kernel."""
    platforms: tuple[str, ...] = ()
    """An XlaCallModule runs on these alone, if it names any."""


class _Entry(NamedTuple):
    """Stands for a way into a function, with a context as `Use` has."""

    function: str
    certain: bool
    compiled: bool


class _Loop(NamedTuple):
    """Stands for the edge that closes a TensorFlow 1 loop. Without those, a graph has no cycle."""

    source: str


_Fact: TypeAlias = Use | _Entry | _Loop


def _is_compiled(node_or_function: Message) -> bool:
    attributes = node_or_function.attr
    return "_XlaMustCompile" in attributes and attributes["_XlaMustCompile"].b


class Uses:
    """Answers for one graph, which must not change meanwhile."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._bits: dict[_Fact, int] = {}
        self._masks: dict[frozenset[str], dict[str, int]] = {}
        self._bodies: dict[str, set[Use | _Entry]] = {}

    def _read(self, node: Message) -> tuple[Use | _Entry, ...]:
        if node.op == "Const":  # most nodes, and their attributes are the largest
            return ()
        attributes, functions = node.attr, self._graph.functions
        types = sorted((key, dtype) for key in attributes if (dtype := attributes[key].type))
        seeded = any(key in attributes and attributes[key].i for key in ("seed", "seed2"))
        entries = (
            _Entry(name, node.op not in _BRANCHES, any(map(_is_compiled, (node, functions[name]))))
            for name in self._graph.functions_of(node)
        )
        if node.op in functions:
            return (*entries,)
        listed = attributes["platforms"].list.s if "platforms" in attributes else ()
        platforms = tuple(name.decode(errors="replace") for name in listed)
        return Use(node.op, (*types,), seeded, platforms=platforms), *entries

    def _mask(self, root: str, masks: dict[str, int]) -> int:
        """Returns a bit for each fact about a top-level node or its ancestors, and keeps theirs."""
        nodes = self._graph.nodes
        pending: list[tuple[str, list[str] | None]] = [(root, None)]
        while pending:
            name, parents = pending.pop()
            if parents is not None:
                for parent in parents:
                    masks[name] |= masks.get(parent, 0)
            elif name not in masks and name in nodes:
                node = nodes[name]
                facts: list[_Fact] = [*self._read(node)]
                parents = list(map(node_name, node.input))
                if node.op.endswith("NextIteration"):
                    facts, parents = [*facts, *map(_Loop, parents)], []
                masks[name] = sum({self._bits.setdefault(f, 1 << len(self._bits)) for f in facts})
                pending += [(name, parents), *((parent, None) for parent in parents)]
        return masks.get(root, 0)

    def _at_top(self, roots: Iterable[str], fed: Iterable[str]) -> set[Use | _Entry]:
        # Feeding a node that has inputs cuts the graph, so what is known holds for that cut alone.
        nodes = self._graph.nodes
        cut = frozenset(n for n in map(node_name, fed) if n in nodes and nodes[n].input)
        masks = self._masks.setdefault(cut, dict.fromkeys(cut, 0))
        found: set[_Fact] = set()
        names = list(map(node_name, roots))
        while names:
            mask = functools.reduce(operator.or_, (self._mask(name, masks) for name in names))
            new = {fact for fact, bit in self._bits.items() if bit & mask} - found
            found |= new
            names = [fact.source for fact in new if isinstance(fact, _Loop)]
        return {fact for fact in found if not isinstance(fact, _Loop)}

    def _in(self, function: str) -> set[Use | _Entry]:
        if function not in self._bodies:
            nodes = results_of(self._graph.functions[function])
            self._bodies[function] = {fact for node in nodes for fact in self._read(node)}
        return self._bodies[function]

    def of(self, roots: Iterable[str], fed: Iterable[str] = ()) -> set[Use]:
        """Sums up what `roots` need, in the functions that they call too, short of `fed`."""
        return self._with_functions(self._at_top(roots, fed))

    def of_node(self, node: Message) -> set[Use]:
        """Sums up one node, and the functions that it calls."""
        return self._with_functions(set(self._read(node)))

    def _with_functions(self, top: set[Use | _Entry]) -> set[Use]:
        # TensorFlow 1 branches with Switch, and which nodes that skips is not worth working out.
        pending = [(top, _SWITCHES.isdisjoint(f.op for f in top if isinstance(f, Use)), False)]
        found, entered = set(), set()
        while pending:
            facts, certain, compiled = pending.pop()
            for own in facts:
                fact = own._replace(
                    certain=certain and own.certain, compiled=compiled or own.compiled
                )
                if isinstance(fact, Use):
                    found.add(fact)
                elif fact not in entered:
                    entered.add(fact)
                    pending.append((self._in(fact.function), fact.certain, fact.compiled))
        return found
