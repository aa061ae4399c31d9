"""Says what runs where in a tuned model, for `gateway inspect` and `gateway tune`."""

import itertools
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator

from gateway._backends.settings import Settings, Tuned
from gateway._graph.flat.variables import LOOPS

_BACKENDS = {
    "tensorflow": "on TensorFlow",
    "frozen": "on TensorFlow, with frozen variables",
    "engine": "on OpenVINO and TensorFlow",
    "rows": "on the row backend and TensorFlow",
}
_RUNNERS = {
    (False, False): "OpenVINO could run",
    (True, False): "OpenVINO runs",
    (False, True): "The row backend runs",
    (True, True): "OpenVINO and the row backend run",
}


def _listing(head: str, counts: Iterable[tuple[str, int]]) -> Iterator[str]:
    ops = ", ".join(op + f"\N{NO-BREAK SPACE}x{count}" * (count > 1) for op, count in counts)
    lines = textwrap.wrap(f"{head}: {ops}", 100, initial_indent="  ", subsequent_indent="    ")
    return (line.replace("\N{NO-BREAK SPACE}", " ") for line in lines)


def _signature(key: str, tuned: Tuned) -> Iterator[str]:
    yield f'\nSignature "{key}" runs'
    for step, after in itertools.zip_longest(tuned.backends, tuned.backends[1:]):
        low = f" from {step.from_size:,}" * bool(step.from_size)
        high = f" below {after.from_size:,}" if after else ""
        yield f"  {_BACKENDS[step.backend]}" + f",{low}{high} input elements" * bool(low or high)
    backends = {step.backend for step in tuned.backends}
    runs = _RUNNERS["engine" in backends, "rows" in backends]
    for number, cut in enumerate(tuned.partitions, 1):
        if not cut.ops.keys().isdisjoint(LOOPS):
            yield f"  Partition {number} is a loop, which the gateway can run itself."
            continue
        sizes = " or ".join(map(str, cut.sizes)) * ("engine" in backends)
        quickest = f", quickest at size {sizes}" * bool(sizes)
        yield from _listing(f"{runs} partition {number}{quickest}", cut.ops.items())
        if cut.packing:
            yield "    It skips padding."
        elif cut.computes_padding:
            yield f"    It computes padding, since {cut.computes_padding}."
    by_reason = defaultdict(list)
    for kept in tuned.kept:
        by_reason[kept.reason].append((kept.op, kept.count))
    for reason, counts in by_reason.items():
        if counts == [("", 0)]:
            yield f"  It cannot be split or frozen, since {reason}."
        else:
            yield from _listing(f"TensorFlow keeps an op where {reason}", counts)


def describe(settings: Settings) -> Iterator[str]:
    if settings.engine_threads:
        yield f"\nTuned with OpenVINO's threads to a call: {settings.engine_threads}"
    if checked := settings.checked:
        versions = ", ".join(map(" ".join, checked.versions.items()))
        yield f"Checked on {versions}. Calls that each load checks again: {checked.calls}"
    for key, tuned in settings.signatures.items():
        yield from _signature(key, tuned)
