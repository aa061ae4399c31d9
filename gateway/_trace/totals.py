"""Adds up a timeline by stage, by op type and by op name, and lays that out as text."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from gateway._trace.timeline import Span, Stage, Timeline

_ROWS = 10


@dataclass(frozen=True)
class Row:
    """Gives the nanoseconds that some ops took together."""

    name: str
    op: str
    mark: str
    count: int
    time: int


def _covered(spans: Sequence[Span]) -> int:
    total = reached = 0
    for span in sorted(spans, key=lambda span: span.start):
        total += max(span.end - max(span.start, reached), 0)
        reached = max(reached, span.end)
    return total


def by_stage(timeline: Timeline) -> dict[str, int]:
    """Divides the call's time, with that of its run split by whether any op was running."""
    times = dict.fromkeys(get_args(Stage), 0)
    for span in timeline.stages:
        times[span.name] += span.time
    running, delivering = times.pop("running"), times.pop("converting outputs")
    in_ops = min(_covered(timeline.ops), running)
    return times | {
        "ops": in_ops,
        "between ops, with most of the cost of tracing": running - in_ops,
        "converting outputs": delivering,
    }


def _rows(ops: Sequence[Span], name: Callable[[Span], str]) -> list[Row]:
    counts, times = Counter[tuple[str, str, str]](), Counter[tuple[str, str, str]]()
    for op in ops:
        counts[key := (name(op), op.op, op.mark)] += 1
        times[key] += op.time
    return [Row(*key, counts[key], time) for key, time in times.most_common()]


def by_type(timeline: Timeline) -> list[Row]:
    return _rows(timeline.ops, lambda op: op.op)


def shown(nanoseconds: float) -> str:
    for unit, size in (("s", 1e9), ("ms", 1e6)):
        if nanoseconds >= size:
            return f"{nanoseconds / size:.2f} {unit}"
    return f"{nanoseconds / 1e3:.1f} us"


def _line(time: int, whole: int, rest: str) -> str:
    return f"  {shown(time):>10} {time / max(whole, 1):>4.0%}  {rest}"


def _table(title: str, rows: Sequence[Row]) -> Iterator[str]:
    """Lists the slowest rows, and every one that is marked."""
    whole = sum(row.time for row in rows)
    yield f"\n{title}"
    for row in [*rows[:_ROWS], *[row for row in rows[_ROWS:] if row.mark][:_ROWS]]:
        notes = f" ({row.op})" * (row.op != row.name) + f" x{row.count:,}" * (row.count > 1)
        yield _line(row.time, whole, row.name + notes + f"  [{row.mark}]" * bool(row.mark))


def lines(timeline: Timeline) -> Iterator[str]:
    yield f"{timeline.title} took {shown(timeline.time)}, traced"
    yield from (_line(time, timeline.time, name) for name, time in by_stage(timeline).items())
    yield from _table("Ops by type", by_type(timeline))
    yield from _table("Ops by name", _rows(timeline.ops, lambda op: op.name))
