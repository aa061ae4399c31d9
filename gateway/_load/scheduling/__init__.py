"""Decides how a model's calls are bounded and batched. The core's scheduler follows that."""

import numbers
from dataclasses import replace

from gateway._errors import GatewayError
from gateway._graph.graph import Graph
from gateway._load.options import Options
from gateway._load.plan import Plan

MOST = 2**31 - 1


def whole(value: object, what: str) -> int:
    """Returns a count that the user has given, or refuses it."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < 1:
        raise GatewayError(f"{what} must be a whole number, 1 or more, and is {value!r}.")
    return min(int(value), MOST)


def planned(plan: Plan, graph: Graph, options: Options, threads: int) -> Plan:
    """One run has that many threads, or all the processors if that is zero."""
    if options.max_pending is not None:
        plan = replace(plan, max_pending=whole(options.max_pending, "The bound on pending calls"))
    if options.batching not in (True, False):
        raise GatewayError(
            f"batching is True or False, not {options.batching!r}. Give a size as max_batch_size."
        )
    if options.batching:
        from gateway._load.scheduling import batching

        return batching.planned(plan, graph, options, threads)
    if options.max_batch_size or options.batch_delay or options.batch_padding:
        raise GatewayError("The options of a batch have no effect alone. Add batching=True.")
    return plan
