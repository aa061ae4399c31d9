"""Writes a timeline as the Trace Event Format's JSON, which Perfetto opens."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from gateway._trace.timeline import Span, Timeline


def _slice(span: Span, category: str, track: int) -> dict[str, Any]:
    times = {"ts": span.start / 1000, "dur": span.time / 1000}
    event = {"name": span.op or span.name, "cat": category, "ph": "X", "pid": 1, "tid": track}
    details = {"name": span.name} | ({"mark": span.mark} if span.mark else {})
    return event | times | ({"args": details} if span.op else {})


def _named(what: str, track: int, name: str) -> dict[str, Any]:
    return {"name": f"{what}_name", "ph": "M", "pid": 1, "tid": track, "args": {"name": name}}


def _op_events(ops: Sequence[Span]) -> Iterator[dict[str, Any]]:
    """A viewer drops slices that overlap on one track, as ops that wait do, so those get others."""
    tracks: dict[int, list[int]] = {}
    free_from = [0, 0]
    for op in sorted(ops, key=lambda op: op.start):
        own = tracks.setdefault(op.thread, [])
        track = next((each for each in own if free_from[each] <= op.start), None)
        if track is None:
            own.append(track := len(free_from))
            free_from.append(0)
            yield _named("thread", track, f"ops on thread {list(tracks).index(op.thread) + 1}")
        free_from[track] = op.end
        yield _slice(op, "op", track)


def dump(timeline: Timeline) -> str:
    events = [
        _named("process", 1, timeline.title),
        _named("thread", 1, "the call"),
        _slice(Span(timeline.title, 0, timeline.time), "call", 1),
        *(_slice(span, "stage", 1) for span in (*timeline.stages, *timeline.sessions)),
        *_op_events(timeline.ops),
    ]
    return json.dumps({"traceEvents": events, "displayTimeUnit": "ns"})
