"""Defines the OpenVINO backend. Settings files call it "engine"."""

from collections.abc import Mapping
from dataclasses import replace

from gateway._backends import grappler
from gateway._backends.backend import Target
from gateway._backends.loops import plans
from gateway._backends.openvino import faults, graphs, library, simplifying
from gateway._backends.openvino.ops import OPS
from gateway._backends.partitions import Partition
from gateway._backends.plan import PartitionPlan
from gateway._backends.skipping import rewriting
from gateway._graph.flat.nodes import Flat
from gateway._tf import kernel_caches
from gateway._tf.arguments import Part


def properties_for(partition: Partition, target: Target) -> dict[str, str]:
    """Opens OpenVINO, and returns its settings for the partition in float32."""
    if installed := library.find():
        installed.open()
    return library.properties(target.threads) | kernel_caches.for_openvino(partition.cut.ops)


class OpenVino:
    """Gives a partition to OpenVINO's CPU plugin, which computes in float32."""

    ops = OPS

    def wrong_nodes(self, flat: Flat) -> Mapping[str, str]:
        return faults.find(flat) | grappler.find(flat)

    def plan(
        self, partition: Partition, variables: Mapping[str, Part], target: Target
    ) -> PartitionPlan:
        if partition.loops:
            return plans.plan(partition, variables, target, self)
        properties = properties_for(partition, target)
        partition, packed = rewriting.rewrite(partition, variables)
        plan = graphs.plan_for(
            simplifying.simplify(partition), variables, target.producer, properties
        )
        return replace(plan, packing=packed)
