"""Applies to a partition the rewrites that its graph and its settings allow."""

from collections.abc import Mapping

from gateway._backends import plan
from gateway._backends.partitions import Partition
from gateway._backends.skipping import packing, unread
from gateway._backends.skipping.seeds import Seeds
from gateway._graph.axes.layout import MixingError
from gateway._graph.positions.shapes import Shapes, size_of
from gateway._tf.arguments import Part


def rewrite(
    partition: Partition, variables: Mapping[str, Part]
) -> tuple[Partition, plan.Packing | None]:
    """Raises ValueError if its settings have a packing that the graph does not show to be safe."""
    if asked := partition.cut.packing:
        try:
            seeds = Seeds(partition, asked)
            narrowed = unread.skip(partition, seeds.shapes_in(partition, variables))
            return packing.pack(narrowed, variables, seeds)
        except MixingError as error:
            raise ValueError(str(error)) from None
        except LookupError:
            raise ValueError("its graph cannot be followed") from None
    if all(node.op != "StridedSlice" for node in partition.nodes):
        return partition, None
    stated = (tuple(map(size_of, each.shape)) for each in partition.cut.inputs)
    inputs = dict(zip(partition.inputs, stated, strict=True))
    return unread.skip(partition, Shapes(partition.nodes, inputs, variables)), None
