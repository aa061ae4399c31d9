"""Says what runs where in a tuned model, for `gateway inspect` and `gateway tune`."""

import itertools
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from gateway._backends.openvino import instructions
from gateway._backends.settings import Settings, Step, Tuned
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


def _steps(steps: Sequence[Step]) -> Iterator[str]:
    for step, after in itertools.zip_longest(steps, steps[1:]):
        low = f" from {step.from_size:,}" * bool(step.from_size)
        high = f" below {after.from_size:,}" if after else ""
        where = _BACKENDS[step.backend] + f", in {step.precision}" * (step.precision != "float32")
        yield f"  {where}" + f",{low}{high} input elements" * bool(low or high)


def _signature(key: str, tuned: Tuned, settings: Settings) -> Iterator[str]:
    yield f'\nSignature "{key}" runs'
    if tuned.reduced and not any(
        instructions.lacking(x.instructions) for x in settings.precisions.values()
    ):
        yield from _steps(tuned.reduced)
        yield "  or in float32, on a machine that cannot do that,"
    elif tuned.reduced:
        yield "  in float32 on this machine,"
    yield from _steps(tuned.backends)
    backends = {step.backend for step in (*tuned.backends, *tuned.reduced)}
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
    if settings.signatures and not settings.precisions:
        yield "Precision float32"
    for precision, reduced in settings.precisions.items():
        needs = " and ".join(instructions.NAMES.get(each, each) for each in reduced.instructions)
        has = "lacks" if instructions.lacking(reduced.instructions) else "has"
        yield (
            f"\nPrecision {precision}, in {reduced.layers - reduced.float32_layers} of "
            f"{reduced.layers} layers. It needs {needs}, which this machine {has}."
        )
        yield from (f"  {each}" for each in reduced.accuracy)
    for key, tuned in settings.signatures.items():
        yield from _signature(key, tuned, settings)
