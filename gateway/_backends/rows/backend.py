"""Defines the row backend, which is built into the core."""

from collections.abc import Mapping

from gateway._backends import grappler
from gateway._backends.backend import Target
from gateway._backends.loops import plans
from gateway._backends.partitions import Partition
from gateway._backends.plan import PartitionPlan
from gateway._backends.rows import steps
from gateway._graph.flat.nodes import Flat
from gateway._tf.arguments import Part


class Rows:
    """Computes one row at a time on the calling thread, with almost no cost per call."""

    ops = frozenset(steps.OPS)

    def wrong_nodes(self, flat: Flat) -> Mapping[str, str]:
        return grappler.find(flat)

    def plan(
        self, partition: Partition, variables: Mapping[str, Part], target: Target
    ) -> PartitionPlan:
        if partition.loops:
            return plans.plan(partition, variables, target, None)
        return steps.for_rows(partition, variables)
