"""Finds out whether a signature's run time can depend on its inputs' values, and not only sizes.

If it cannot, the time of earlier calls of the same size tells whether a call will be short.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from gateway._graph.graph import Graph, data_inputs, node_name, results_of
from gateway._graph.signatures import Signature
from gateway._graph.uses import Use
from gateway._tf.protos import Message

_BRANCHES = ("Case", "If", "StatelessCase", "StatelessIf")
# These inputs of these ops set the size of the result, or choose the work that follows.
_SETS_WORK = [
    (r"Empty|Fill|Random(Gamma|Poisson\w*|StandardNormal|Uniform\w*)|TruncatedNormal", (0,)),
    (r"Stateless(Random(Normal|Uniform)|TruncatedNormal)\w*|RaggedTensorToTensor", (0,)),
    ("|".join(_BRANCHES), (0,)),
    (r"BroadcastTo|\w*Bincount|MirrorPad|Multinomial|OneHot|Pad(V2)?|Resize\w+|Tile", (1,)),
    (r"I?RFFT(\dD)?|Slice|SparseToDense|Switch", (1, 2)),
    (r"LinSpace|ScatterNd|UnsortedSegment\w+", (2,)),
    (r"(Ragged)?Range", (0, 1, 2)),
]
_DECOMPRESSES = re.compile(r"Decode(AndCropJpeg|Compressed|Gif|Image|Jpeg|Png|WebP)|ReadFile")
_PARSES_NUMBERS = re.compile(r"Decode(CSV|PaddedRaw|Raw)|ParseTensor|StringToNumber")
_IGNORES_VALUES = ("OnesLike", "Rank", "Shape", "ShapeN", "Size", "ZerosLike")

_Place: TypeAlias = tuple[str, str]
"""This is a function, or "" for the top level, and a tensor in it."""


def _work_inputs(op: str) -> Sequence[int]:
    return next((places for ops, places in _SETS_WORK if re.fullmatch(ops, op)), ())


class _Origins:
    """Follows tensors back to where their values come from, through function calls."""

    def __init__(self, graph: Graph, signature: Signature) -> None:
        self._graph = graph
        top = graph.ancestors(signature.roots, signature.feeds)
        bodies = {name: results_of(graph.functions[name]) for name in graph.functions_under(top)}
        self.nodes = {(f, n.name): n for f, nodes in ({"": top} | bodies).items() for n in nodes}
        self._callers = defaultdict(list)
        for (scope, _), node in self.nodes.items():
            for name in graph.functions_of(node):
                self._callers[name].append((scope, data_inputs(node)[node.op in _BRANCHES :]))

    def only_asserts(self, node: Message) -> bool:
        branches = (self._graph.functions[name] for name in self._graph.functions_of(node))
        return any(
            {"Assert"} == {each.op for each in branch.node_def} - {"Const", "Identity", "NoOp"}
            for branch in branches
        )

    def parents(self, scope: str, tensor: str) -> Iterator[_Place]:
        node = self.nodes.get((scope, node_name(tensor)))
        if node is None and scope:
            names = [each.name for each in self._graph.functions[scope].signature.input_arg]
            place = names.index(node_name(tensor))
            for caller, inputs in self._callers[scope]:
                yield from ((caller, each) for each in inputs[place : place + 1])
        elif node and (called := self._graph.functions_of(node)):
            yield from ((f, each) for f in called for each in self._graph.functions[f].ret.values())
        elif node and node.op not in _IGNORES_VALUES:
            yield from ((scope, each) for each in data_inputs(node))


def _fed_numbers(signature: Signature) -> set[str]:
    """Leaves out row splits and sparse indices, since the number of values limits those."""
    found = set()
    for spec in (port.spec for port in signature.inputs):
        values = spec.tensors[spec.kind == "sparse"]
        found |= {*[values] * (spec.dtype != "string"), *spec.tensors[2:] * (spec.kind == "sparse")}
    return set(map(node_name, found))


def depends_on_values(graph: Graph, signature: Signature, uses: set[Use]) -> bool:
    ops = {use.op for use in uses}
    if any(map(_DECOMPRESSES.fullmatch, ops)):
        return True
    fed, setters = _fed_numbers(signature), {op: at for op in ops if (at := _work_inputs(op))}
    parsers = set(filter(_PARSES_NUMBERS.fullmatch, ops))
    if not setters or not (fed or parsers or any(op.startswith("Parse") for op in ops)):
        return False
    origins = _Origins(graph, signature)
    pending = [
        (scope, tensor)
        for (scope, _), node in origins.nodes.items()
        if node.op in setters and not origins.only_asserts(node)
        for place, tensor in enumerate(data_inputs(node))
        if place in setters[node.op]
    ]
    seen = set(pending)
    while pending:
        scope, tensor = pending.pop()
        node = origins.nodes.get((scope, node_name(tensor)))
        if node and (node.op in parsers or ":dense_values:" in tensor):
            return True
        if not scope and node_name(tensor) in fed:
            return True
        pending += (new := set(origins.parents(scope, tensor)) - seen)
        seen |= new
    return False
