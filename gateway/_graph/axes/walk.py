"""Visits the nodes that a signature runs, through its functions, branches and loops."""

import functools
import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from gateway._graph.axes import loops, values
from gateway._graph.axes.apply import apply
from gateway._graph.axes.bodies import MERGES, Body, Node, Source
from gateway._graph.axes.layout import MixingError
from gateway._graph.axes.loops import Carried
from gateway._graph.axes.sizes import NO_MARKS
from gateway._graph.axes.step import Step
from gateway._graph.axes.values import Fact, Mixed, Tensor, Value
from gateway._graph.graph import Graph, callee

MOST_VISITS = 2_000_000
_MOST_DEPTH = 64
_SKIPPED = Mixed("Switch", "", "is in a branch that is never taken", Fact.SKIPPED)

Guards = frozenset[Value]
"""These conditions decide whether a node runs. Those that are shared and unmarked are left out."""


class TooLargeError(Exception):
    """Says that the graph has too many nodes, or calls that are nested too deeply."""


@dataclass
class _Scope:
    """Holds the values of the top level, or of one call of a function."""

    prefix: str
    outputs: dict[str, Sequence[Value] | Mapping[int, Value]]
    guards: Guards = frozenset()
    is_fetchable: bool = True
    depth: int = 0
    gates: dict[str, Guards] = field(default_factory=dict)
    """These are the further guards of the nodes that follow a Switch."""
    carried: dict[str, tuple[Carried, Source]] = field(default_factory=dict)
    """These are the variables of TensorFlow 1 loops, by their Merge, with their next values."""
    visited: dict[str, list[Value]] = field(default_factory=dict)

    def __getitem__(self, source: Source) -> Value:
        return self.outputs[source[0]][source[1]]


def _choice(condition: Value) -> int | None:
    found = condition.elements if isinstance(condition, Tensor) else None
    return found[0] if found and len(found) == 1 and isinstance(found[0], int) else None


def _as_condition(step: Step, value: Value) -> Value:
    is_understood = isinstance(value, Mixed) or values.is_shared(value)
    return value if is_understood else step.mixed("takes one decision for all the rows")


def _guards(condition: Value) -> Guards:
    return frozenset([condition] if isinstance(condition, Mixed) or condition.marks else [])


def _one_of(step: Step, slot: int, results: Sequence[Value], guards: Iterable[Value]) -> Value:
    """Returns what is known of the result of whichever branch is taken."""
    if all(each is results[0] for each in results):
        return results[0]
    marks = NO_MARKS
    for guard in guards:
        if isinstance(guard, Mixed):
            return replace(guard, fact=None)
        marks |= guard.marks
    try:
        key = step.name, slot
        return functools.reduce(lambda a, b: loops.either(a, b, key, marks), results)
    except MixingError as error:
        return step.mixed(str(error))


class Walker:
    """Follows values through one graph. `asserted` collects the conditions of its assertions."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._bodies: dict[str, tuple[Body, list[Source]]] = {}
        self._visits = 0
        self.asserted: dict[str, list[Value]] = {}

    def run(
        self,
        fed: Mapping[str, Mapping[int, Value]],
        fetches: Sequence[str],
        targets: Collection[str],
    ) -> list[Value]:
        """`fed` has the outputs of the top-level nodes that do not run."""
        self.asserted = {}
        body = Body(self._graph.nodes, self._graph.functions, [*fetches, *targets], fed)
        return self._results(body, list(map(body.source, fetches)), _Scope("", dict(fed)))

    def _results(self, body: Body, results: Sequence[Source], scope: _Scope) -> list[Value]:
        while True:
            for node in body.order:
                self._visit(node, scope)
            changed = [name for name, (v, after) in scope.carried.items() if v.widen(scope[after])]
            if not changed:
                break
            for name in changed:
                del scope.visited[name]
        return [
            next((g for g in scope.gates.get(source[0], ()) if isinstance(g, Mixed)), scope[source])
            for source in results
        ]

    def _call(self, name: str, arguments: Sequence[Value], inner: _Scope) -> list[Value]:
        function = self._graph.functions[name]
        names = [argument.name for argument in function.signature.input_arg]
        if name not in self._bodies:
            nodes = {node.name: node for node in function.node_def}
            returned = [function.ret[each.name] for each in function.signature.output_arg]
            roots = [*returned, *function.control_ret.values()]
            body = Body(nodes, self._graph.functions, roots, names)
            self._bodies[name] = body, list(map(body.source, returned))
        inner.outputs.update((key, [value]) for key, value in zip(names, arguments, strict=True))
        return self._results(*self._bodies[name], inner)

    def _visit(self, node: Node, scope: _Scope) -> None:
        self._visits += 1
        if self._visits > MOST_VISITS or scope.depth > _MOST_DEPTH:
            raise TooLargeError
        inputs = [scope[source] for source in node.inputs]
        gates: Guards = frozenset()
        if scope.gates:
            parents = itertools.chain((name for name, _ in node.inputs), node.controls)
            gates = gates.union(*(scope.gates.get(name, ()) for name in parents))
        # Only a TensorFlow 1 loop brings a node up again, and most inputs have not changed by then.
        if scope.visited.get(node.name) == (seen := [*inputs, *gates]):
            return
        scope.visited[node.name] = seen
        step = Step(node.definition, scope.prefix + node.name, inputs, scope.is_fetchable)
        if step.op in MERGES:
            outputs, gates = self._merge(step, node, scope, gates)
        elif _SKIPPED in seen:
            outputs, gates = [_SKIPPED] * node.outputs, frozenset([_SKIPPED])
        elif step.op in ("Switch", "RefSwitch"):
            outputs, gates = self._switch(step, node, scope, gates)
        else:
            outputs = self._outputs(step, node.outputs, scope, scope.guards | gates)
        scope.outputs[node.name] = outputs
        if gates or node.name in scope.gates:
            scope.gates[node.name] = gates

    def _merge(
        self, step: Step, node: Node, scope: _Scope, gates: Guards
    ) -> tuple[Sequence[Value], Guards]:
        if not (live := [each for each in step.inputs if each is not _SKIPPED]):
            return [_SKIPPED] * 2, frozenset([_SKIPPED])
        which, gates = step.mixed("gives the number of the branch that ran"), gates - {_SKIPPED}
        if node.back:
            known = scope.carried.get(node.name)
            if not known or known[0].initial is not live[0]:
                loop = scope.prefix, node.frame
                scope.carried[node.name] = Carried(step.op, step.name, loop, live[0]), node.back
            return [scope.carried[node.name][0].value, which], gates
        result = _one_of(step, 0, live, gates)
        return [result, which], frozenset() if isinstance(result, Mixed) else gates

    def _switch(
        self, step: Step, node: Node, scope: _Scope, gates: Guards
    ) -> tuple[Sequence[Value], Guards]:
        value, condition = step.inputs[0], _as_condition(step, step.inputs[1])
        if node.inputs[0][0] in scope.carried:
            carried, _ = scope.carried[node.inputs[0][0]]
            return [carried.at_end(condition), carried.in_body(condition)], gates
        if (choice := _choice(condition)) is not None:
            return ([_SKIPPED, value] if choice else [value, _SKIPPED]), gates
        return [value, value], gates | _guards(condition)

    def _outputs(self, step: Step, count: int, scope: _Scope, guards: Guards) -> Sequence[Value]:
        if step.op == "Assert":
            self._assert(step, guards)
            return []
        inner = functools.partial(self._inner, step, scope)
        if name := step.op if step.op in self._graph.functions else callee(step.node):
            return self._call(name, step.inputs, inner(guards, scope.is_fetchable))
        if step.op in ("If", "StatelessIf", "Case", "StatelessCase"):
            condition, *arguments = step.inputs
            condition = _as_condition(step, condition)
            results = [
                self._call(name, arguments, inner(guards | _guards(condition), False, name))
                for name in _branches(step, _choice(condition))
            ]
            by_slot = enumerate(zip(*results, strict=True))
            return [_one_of(step, slot, each, [condition]) for slot, each in by_slot]
        if step.op in ("While", "StatelessWhile"):
            return self._loop(step, scope, guards)
        return apply(step, count)

    @staticmethod
    def _inner(
        step: Step, scope: _Scope, guards: Guards, fetchable: bool, part: str = ""
    ) -> _Scope:
        prefix = f"{step.name}/{part}/" if part else f"{step.name}/"
        return _Scope(prefix, {}, guards, fetchable, scope.depth + 1)

    def _loop(self, step: Step, scope: _Scope, guards: Guards) -> Sequence[Value]:
        def call(part: str, arguments: Sequence[Value]) -> list[Value]:
            inner = self._inner(step, scope, guards, False, part)
            return self._call(step.attribute(part).func.name, arguments, inner)

        carried = [Carried(step.op, step.name, step.name, each) for each in step.inputs]
        while True:
            (condition,) = call("cond", [each.value for each in carried])
            condition = _as_condition(step, condition)
            after = call("body", [each.in_body(condition) for each in carried])
            if not sum(each.widen(value) for each, value in zip(carried, after, strict=True)):
                return [each.at_end(condition) for each in carried]

    def _assert(self, step: Step, guards: Guards) -> None:
        """A call that fails an assertion alone must fail it in a batch too."""
        condition = _as_condition(step, step.inputs[0])
        is_sound = isinstance(condition, Mixed) and condition.fact in (Fact.EVERY, Fact.STRUCTURE)
        is_sound = is_sound or bool(_choice(condition))
        others = [guard for guard in guards if guard is not condition]
        self.asserted[step.name] = [
            Tensor((), marks=condition.marks) if is_sound else condition,
            *others,
        ]


def _branches(step: Step, choice: int | None) -> list[str]:
    if step.op.endswith("If"):
        names = [step.attribute(f"{side}_branch").func.name for side in ("else", "then")]
        return names if choice is None else [names[bool(choice)]]
    names = [each.name for each in step.attribute("branches").list.func]
    return names if choice is None else [names[choice if 0 <= choice < len(names) else -1]]
