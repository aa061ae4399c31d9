"""Sums up which ops a call may run, and how.

Signatures share most of their nodes and functions, so each of those is read only once.
"""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from gateway._load.read.graph import Graph, node_name, results_of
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


class _Entry(NamedTuple):
    """Stands for a way into a function, with a context as `Use` has."""

    function: str
    certain: bool
    compiled: bool


_Facts: TypeAlias = frozenset[Use | _Entry]


def _is_compiled(node_or_function: Message) -> bool:
    attributes = node_or_function.attr
    return "_XlaMustCompile" in attributes and attributes["_XlaMustCompile"].b


class Uses:
    """Answers for one graph, which must not change meanwhile."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._top: dict[str, tuple[_Facts, list[str]]] = {}
        self._alike: dict[_Facts, _Facts] = {}  # one object for equal sets is quick to compare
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
        return (*entries,) if node.op in functions else (Use(node.op, (*types,), seeded), *entries)

    def _at_top(self, roots: Iterable[str], fed: Iterable[str]) -> set[Use | _Entry]:
        nodes, known, kinds = self._graph.nodes, self._top, set()
        seen = set(map(node_name, fed))
        pending = list(map(node_name, roots))
        while pending:
            if (name := pending.pop()) in seen or name not in nodes:
                continue
            seen.add(name)
            if name not in known:
                facts = frozenset(self._read(nodes[name]))
                known[name] = (
                    self._alike.setdefault(facts, facts),
                    [*map(node_name, nodes[name].input)],
                )
            facts, parents = known[name]
            kinds.add(facts)
            pending += parents
        return set().union(*kinds)

    def _in(self, function: str) -> set[Use | _Entry]:
        if function not in self._bodies:
            nodes = results_of(self._graph.functions[function])
            self._bodies[function] = {fact for node in nodes for fact in self._read(node)}
        return self._bodies[function]

    def of(self, roots: Iterable[str], fed: Iterable[str] = ()) -> set[Use]:
        """Sums up what `roots` need, in the functions that they call too, short of `fed`."""
        top = self._at_top(roots, fed)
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
