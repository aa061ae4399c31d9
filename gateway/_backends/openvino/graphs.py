"""Writes a partition as a GraphDef for OpenVINO to compile."""

from collections.abc import Mapping
from dataclasses import replace

from msgspec import structs

from gateway._backends.openvino import gelu
from gateway._backends.openvino.forms import Forms
from gateway._backends.partitions import Partition
from gateway._backends.plan import PartitionPlan
from gateway._graph.flat import writing
from gateway._graph.flat.nodes import Tensor
from gateway._graph.graph import ancestors_in
from gateway._tf import protos
from gateway._tf.arguments import Part
from gateway._tf.protos import Message

MOST_SIZES = 4
"""The most fixed sizes that a partition is compiled for. Each one makes a load slower."""


def _drop_unused(graph: Message) -> None:
    """OpenVINO takes every node that no other uses for an output."""
    nodes = {node.name: node for node in graph.node}
    edges = [name for name in nodes if name.startswith(("input_", "output_"))]
    used = {node.name for node in ancestors_in(nodes, edges)}
    for place in reversed([at for at, name in enumerate(nodes) if name not in used]):
        del graph.node[place]


def _written(
    partition: Partition, values: Mapping[str, Part], producer: int, properties: Mapping[str, str]
) -> PartitionPlan:
    """Names nodes by their order, so that signatures which are alike give the same plan."""
    flat, graph = partition.flat, protos.message("GraphDef")()
    graph.versions.producer = producer
    names = {}
    for index, (tensor, stated) in enumerate(
        zip(partition.inputs, partition.cut.inputs, strict=True)
    ):
        names[tensor] = f"input_{index}"
        node = writing.add(graph.node, "Placeholder", names[tensor], dtype=flat.dtype(tensor))
        node.attr["shape"].shape.SetInParent()
        for size in stated.shape:
            node.attr["shape"].shape.dim.add(size=max(size, -1))
    forms = Forms(graph, flat, partition.nodes, values)
    for index, node in enumerate(partition.nodes):
        taken = [] if node.is_constant else [names[tensor] for tensor in node.inputs]
        forms.add(node, name := f"node_{index}", taken)
        for slot in range(len(node.outputs)):
            names[Tensor(node.name, slot)] = f"{name}:{slot}"
    for index, tensor in enumerate(partition.outputs):
        forms.add_output(index, names[tensor], flat.dtype(tensor))
    forms.guards.finish()
    gelu.rewrite(graph)
    _drop_unused(graph)
    written = graph.SerializeToString(deterministic=True)
    return PartitionPlan(
        "openvino",
        partition.stated_inputs,
        partition.output_types,
        written,
        properties=tuple(properties.items()),
    )


def _at_size(partition: Partition, size: int) -> Partition:
    inputs = tuple(
        structs.replace(each, shape=tuple(size if axis < 0 else axis for axis in each.shape))
        for each in partition.cut.inputs
    )
    return replace(partition, cut=structs.replace(partition.cut, inputs=inputs))


def plan_for(
    partition: Partition, values: Mapping[str, Part], producer: int, properties: Mapping[str, str]
) -> PartitionPlan:
    partitions = [
        partition,
        *(_at_size(partition, size) for size in partition.cut.sizes[:MOST_SIZES]),
    ]
    plan, *fixed = (_written(each, values, producer, properties) for each in partitions)
    return replace(plan, fixed=tuple(fixed))
