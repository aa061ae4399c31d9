"""Decides which calls a batch may join, from the verdict on each signature's rows."""

import itertools
from collections.abc import Collection
from dataclasses import replace

from gateway import _log, _native
from gateway._backends.copies import Copies
from gateway._backends.plan import Extension
from gateway._errors import GatewayError, Reason, StatusCode
from gateway._graph.axes import verdict
from gateway._graph.axes.verdict import Independence, Verdict
from gateway._graph.graph import Graph
from gateway._graph.specs import SignaturePlan
from gateway._load.plan import Joining, Plan
from gateway._load.scheduling import lengths, trial

_HOW_TO_VOUCH = (
    "If you know that no row affects another, load it with assumeIndependentRows() or "
    "assume_independent_rows=True."
)


def _ruled_out(signature: SignaturePlan) -> str:
    """Says why its calls cannot be joined, whatever its ops do with the rows."""
    if found := verdict.ruled_out(signature):
        return found.reason
    return "it prints or writes a file" * signature.reaches_out


def _of(signature: SignaturePlan, graph: Graph, copies: Copies | None) -> Joining:
    found = verdict.of(graph, signature)
    if found.independence is Independence.NOT_SHOWN:
        return Joining(found.reason)
    if not found.paddings:
        return Joining()
    if copies and (added := lengths.add(copies, graph, signature, found.paddings)):
        return Joining(lengths=added)
    return Joining(f"{found.reason}, and that length cannot be read before a call")


def for_own_batches(graph: Graph, signature: SignaturePlan, outputs: Collection[str]) -> Verdict:
    """Judges some outputs, or else all, for a caller that joins rows itself.

    Only the core can group calls by padded length, so that verdict stands only where it would.
    """
    found = verdict.of(graph, signature, outputs)
    if not found.paddings:
        return found
    obstacle = _ruled_out(signature) or _of(signature, graph, Copies(graph.producer)).obstacle
    return verdict.not_shown(obstacle) if obstacle else found


def planned(
    plan: Plan, graph: Graph, *, is_vouched: bool
) -> tuple[tuple[Joining, ...], Extension | None]:
    """Raises if no graph with these signatures could be batched."""
    ruled_out = {each.key: reason for each in plan.signatures if (reason := _ruled_out(each))}
    if len(ruled_out) == len(plan.signatures):
        listed = "".join(f'\n  "{key}": {reason}.' for key, reason in ruled_out.items())
        raise GatewayError(
            f'Model "{plan.name}" has no signature that can be batched.{listed}\nLoad it without '
            "batching, or export a signature that gives one independent row for each row of its "
            "inputs.",
            StatusCode.FAILED_PRECONDITION,
            Reason.NOT_BATCHABLE,
        )
    copies = Copies(graph.producer, "gateway/lengths")

    def joining(signature: SignaturePlan) -> Joining:
        if signature.key in ruled_out:
            return Joining(f"{ruled_out[signature.key]}.")
        if is_vouched:
            return Joining(needs_trial=verdict.of(graph, signature) != verdict.INDEPENDENT)
        found = _of(signature, graph, copies if plan.allows_new_nodes else None)
        return Joining(f"{found.obstacle}. {_HOW_TO_VOUCH}") if found.obstacle else found

    joinings = tuple(map(joining, plan.signatures))
    if not any(each.lengths for each in joinings):
        return joinings, None
    return joinings, Extension(copies.graph.SerializeToString(), tuple(copies.taken))


def tried(ref: _native.ModelRef, plan: Plan, *, uses_warm_up: bool) -> Plan:
    """Makes the trials that are still due, and returns the plan with their outcomes."""

    def outcome(route: int, joining: Joining) -> Joining:
        if not joining.needs_trial:
            return joining
        flaw = trial.run(ref, plan, route, uses_warm_up=uses_warm_up)
        return Joining(flaw and f"its rows were assumed to be independent, but in a trial {flaw}.")

    return replace(plan, joinings=tuple(itertools.starmap(outcome, enumerate(plan.joinings))))


def start(ref: _native.ModelRef, plan: Plan, *, uses_warm_up: bool) -> None:
    """Tells the core what it may join, and warns of each signature that runs unbatched."""
    if plan.measuring:
        ref.add_nodes(plan.measuring)
    joinings = tried(ref, plan, uses_warm_up=uses_warm_up).joinings
    for route, (signature, joining) in enumerate(zip(plan.signatures, joinings, strict=True)):
        if joining.obstacle:
            unbatched = f'Model "{plan.name}" runs its signature "{signature.key}" unbatched'
            _log.log("WARNING", f"{unbatched}: {joining.obstacle}")
        else:
            ref.allow_batching(route, joining.lengths)
