"""Checks at load that batching changes no answer, with the real requests that a model has.

The core makes the same check of the first batches that it serves, and then of a sample.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.message import DecodeError

from gateway import _log, _native
from gateway._errors import GatewayError
from gateway._load import warmup
from gateway._load.arguments import Argument, dense
from gateway._load.plan import Plan
from gateway._load.scheduling import batching
from gateway._load.tuned import calls, checks
from gateway._load.tuned.calls import Call
from gateway._load.warmup import records, requests

_MOST_REQUESTS = 8  # for each signature


def _recorded(hold: _native.Hold, plan: Plan, uses_warm_up: bool) -> Iterator[Call]:
    folder = Path(plan.directory)
    if uses_warm_up and (folder / warmup.FILE).exists():
        for record in records.read(folder / warmup.FILE):
            for request in requests.of_record(record):
                key = plan.signatures[hold.signature(0, request.signature)].key
                yield Call(key, {name: dense(part) for name, part in request.inputs.items()})
    # Most models have no such file, and a damaged one has been warned of.
    with contextlib.suppress(DecodeError, GatewayError, OSError):
        yield from (call for call, _ in checks.read(folder))


def vet(hold: _native.Hold, plan: Plan, *, uses_warm_up: bool) -> None:
    """Warns of each signature that runs unbatched, and raises if none is left."""
    found: dict[int, list[list[Argument]]] = {
        route: [] for route, signature in enumerate(plan.signatures) if signature.batches
    }
    for call in _recorded(hold, plan, uses_warm_up):
        with contextlib.suppress(GatewayError):  # it may be for another meta graph
            route, arguments = calls.prepared(hold, plan, call)
            if route in found and len(found[route]) < _MOST_REQUESTS:
                found[route].append(arguments)
    obstacles = batching.obstacles(plan)
    for route, recorded in found.items():
        if reason := hold.vet(route, recorded):
            obstacles[plan.signatures[route].key] = reason
    batching.require_a_signature(plan, obstacles)
    for key, reason in obstacles.items():
        _log.log("WARNING", f'Model "{plan.name}" runs its signature "{key}" unbatched: {reason}')
