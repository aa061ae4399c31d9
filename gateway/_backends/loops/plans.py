"""Plans a partition that is one scan, from the plans that other backends make for its step."""

import math
from collections.abc import Iterable, Mapping

from gateway._backends import grappler
from gateway._backends.backend import Backend, Target
from gateway._backends.loops import scans
from gateway._backends.loops.scans import Scan
from gateway._backends.partitions import Partition
from gateway._backends.plan import Loop, LoopOutput, PartitionPlan
from gateway._backends.rows import steps
from gateway._backends.settings import Cut, CutInput
from gateway._graph.flat.building import UnknownError, require
from gateway._graph.flat.nodes import Node, Tensor
from gateway._tf import processors
from gateway._tf.arguments import Part

_MOST_WEIGHTS = 1 << 19
"""Each thread of the row backend reads all the weights in each step. OpenVINO divides them."""


class _Planner:
    """Keeps the shapes and limits of the inputs of one step."""

    def __init__(self, partition: Partition, scan: Scan) -> None:
        self._scan = scan
        outer = dict(zip(partition.inputs, partition.cut.inputs, strict=True))
        self._stated = {
            own: CutInput(str(own), outer[x].shape[own in scan.items :], outer[x].limit)
            for own, x in (*scan.items.items(), *scan.states.items())
        }

    def _partition(self, inputs: Iterable[CutInput], outputs: Iterable[Tensor]) -> Partition:
        return Partition.of(self._scan.step, Cut(tuple(inputs), tuple(map(str, outputs))))

    def _takes_an_item(self, node: Node) -> bool:
        """Says whether it multiplies an item by weights, and so need not wait for its step."""
        if node.op != "MatMul" or node.inputs[0] not in self._scan.items:
            return False
        step, shape = self._scan.step, self._stated[node.inputs[0]].shape
        is_fixed = not any(each.op == "Placeholder" for each in step.between((), node.inputs[1:]))
        width = (step.declared_shape(Tensor(node.name)) or (-1,))[-1]
        return is_fixed and not node.attribute("transpose_a").b and min(shape[-1], width) > 0

    def ahead(self) -> Partition | None:
        """Takes those products out of the step, for all steps at once. Each weight is read once."""
        step, items = self._scan.step, dict[str, CutInput]()
        products = list(filter(self._takes_an_item, step.nodes.values()))
        for node in products:
            own, item = Tensor(node.name), self._stated[node.inputs[0]]
            rows = items.get(item.tensor, CutInput("", (-1 - len(items),), 0)).shape[0]
            items[item.tensor] = CutInput(item.tensor, (rows, item.shape[1]), item.limit)
            width = (step.declared_shape(own) or ())[-1]
            self._stated[own] = CutInput(str(own), (item.shape[0], width), item.limit)
        return (
            self._partition(items.values(), (Tensor(x.name) for x in products)) if items else None
        )

    def step(self) -> Partition:
        """It takes the sequences that it needs, and then all the states."""
        scan = self._scan
        nodes = scan.step.between(self._stated, scan.step.fetches)
        used = {*scan.step.fetches, *(tensor for node in nodes for tensor in node.inputs)}
        items = [own for own in self._stated if own in used and own not in scan.states]
        inputs = map(self._stated.__getitem__, [*items, *scan.states])
        return self._partition(inputs, scan.step.fetches)


def _row_shapes(plan: PartitionPlan, partition: Partition) -> dict[Tensor, tuple[int, ...]]:
    last = plan.steps[-len(partition.outputs) :]
    return {tensor: each.shape for tensor, each in zip(partition.outputs, last, strict=True)}


def _by_rows(
    ahead: Partition | None, step: Partition, scan: Scan, variables: Mapping[str, Part]
) -> tuple[PartitionPlan | None, PartitionPlan]:
    """The core copies each row of a product, or of a new state, into the step's inputs."""
    plan = steps.for_rows(step, variables)
    first = steps.for_rows(ahead, variables) if ahead else None
    given = _row_shapes(plan, step)
    copied = {own: given[then] for own, then in scan.updates.items()}
    copied |= _row_shapes(first, ahead) if first and ahead else {}
    taken = {own: each.shape[1:] for own, each in zip(step.inputs, plan.inputs, strict=True)}
    require(copied.items() <= taken.items())
    return first, plan


def _weights(plan: PartitionPlan) -> int:
    found = (plan.steps[x.operands[1] - len(plan.inputs)] for x in plan.steps if x.op == "MatMul")
    return sum(math.prod(each.shape) for each in found)


def plan(
    partition: Partition, variables: Mapping[str, Part], target: Target, heavy: Backend | None
) -> PartitionPlan:
    """`heavy` runs the steps that the row backend cannot, or that are too large for it."""
    (loop,) = partition.loops
    ops = heavy.ops if heavy else steps.OPS
    scan = scans.read(partition.flat, loop, target.functions, variables, ops)
    require(not grappler.find(scan.step))
    planner = _Planner(partition, scan)
    ahead, step = planner.ahead(), planner.step()
    try:
        plans = _by_rows(ahead, step, scan, variables)
        require(_weights(plans[1]) <= _MOST_WEIGHTS or not heavy)
    except UnknownError:
        if heavy is None or heavy.wrong_nodes(scan.step):
            raise
        plans = (
            heavy.plan(ahead, variables, target) if ahead else None,
            heavy.plan(step, variables, target),
        )
    places = {own: partition.inputs.index(x) for own, x in {**scan.items, **scan.states}.items()}
    products = enumerate(ahead.outputs if ahead else (), len(partition.inputs))
    places |= {own: place for place, own in products}
    results = map(scan.results.__getitem__, partition.outputs)
    updates = map(scan.updates.get, scan.states)
    planned = Loop(
        sequences=tuple(places[own] for own in scan.items),
        lengths=tuple(map(partition.inputs.index, scan.lengths)),
        length=scan.length,
        ahead=plans[0],
        ahead_inputs=tuple(places[own] for own in (ahead.inputs if ahead else ())),
        step=plans[1],
        step_inputs=tuple(places[own] for own in step.inputs),
        updates=tuple(step.outputs.index(each) if each else None for each in updates),
        outputs=tuple(LoopOutput(step.outputs.index(x.tensor), x.steps) for x in results),
        threads=min(target.threads or processors.count(), processors.count()),
    )
    return PartitionPlan("loop", partition.stated_inputs, partition.output_types, loop=planned)
