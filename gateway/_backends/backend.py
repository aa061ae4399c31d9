"""Defines what a backend must provide."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from gateway._backends.partitions import Partition
from gateway._backends.plan import PartitionPlan
from gateway._graph.flat.nodes import Flat
from gateway._tf.arguments import Part
from gateway._tf.protos import Message


class Target(NamedTuple):
    """Says what a partition is compiled for."""

    producer: int
    """The GraphDef version of the model."""
    threads: int
    """The threads that one call may use, or 0 for all processors."""
    functions: Mapping[str, Message]
    """The model's functions, among which are the bodies of its loops."""


class Backend(Protocol):
    """Owns the ops that it supports, its rewrites, and the plan that the core compiles."""

    @property
    def ops(self) -> frozenset[str]: ...

    def wrong_nodes(self, flat: Flat) -> Mapping[str, str]:
        """Maps each node that has a supported op, but would get a wrong result, to the reason."""

    def plan(
        self, partition: Partition, variables: Mapping[str, Part], target: Target
    ) -> PartitionPlan:
        """Opens any library that it needs. Raises ValueError if it cannot run the partition."""
