"""Puts what a binding, the core and TensorFlow have each timed of one call on one timeline."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from gateway._graph import tables
from gateway._tf import protos

PART = "engine part"
DECLINED = "engine part that declined"
TABLE = "table rebuilt on each call"
Stage: TypeAlias = Literal["converting inputs", "waiting", "running", "converting outputs"]

_CONVERT, _RUN, _SESSION, _PART, _PART_DECLINED, _AWAIT_VERSION = range(6)  # as in session/trace.h
_PART_OP = "GatewayPart"
# These only run other nodes, which are timed too.
_CONTAINERS = re.compile(
    r"(Stateful)?PartitionedCall|(Stateless)?(While|If|Case)|For|BatchFunction"
)
_UNASKED = re.compile("^_SOURCE$|gateway/cancel_")  # that node waits for as long as the run lasts
_FALLBACK = re.compile(r"(gateway/copy_\d+/part_\d+)/on_tensorflow")
_COPY = re.compile(r"^gateway/copy_\d+/nodes/")
_LABEL = re.compile(r" = ([\w>]+)\(")


@dataclass(frozen=True)
class Taken:
    """Holds what a binding has of one traced call. Times are in nanoseconds since 1970."""

    title: str
    start: int
    end: int
    spans: Sequence[int]
    metadata: bytes
    """These two are the core's."""


@dataclass(frozen=True, slots=True)
class Span:
    """Stands for a stretch of the call, in nanoseconds from its start."""

    name: str
    start: int
    end: int
    op: str = ""
    mark: str = ""
    thread: int = 0

    @property
    def time(self) -> int:
        return self.end - self.start


@dataclass(frozen=True)
class Timeline:
    """Says what happened when, in one call."""

    title: str
    time: int
    stages: Sequence[Span]
    """These follow each other without a gap, and each is named by a `Stage`."""
    sessions: Sequence[Span]
    ops: Sequence[Span]
    """These may overlap, on several threads."""


def _ops(metadata: bytes, origin: int) -> Iterator[Span]:
    devices = protos.message("RunMetadata").FromString(metadata).step_stats.dev_stats
    nodes = [node for device in devices for node in device.node_stats]
    declined = {found[1] for node in nodes if (found := _FALLBACK.match(node.node_name))}
    for node in nodes:
        label = _LABEL.search(node.timeline_label)
        op = label[1] if label else "unknown"
        if _UNASKED.search(node.node_name) or _CONTAINERS.fullmatch(op):
            continue
        mark = TABLE if tables.INITIALISER.fullmatch(op) else ""
        if op == _PART_OP:
            mark = DECLINED if node.node_name in declined else PART
        start = node.all_start_nanos - origin
        times = start + node.op_start_rel_nanos, start + node.op_end_rel_nanos
        yield Span(_COPY.sub("", node.node_name), *times, op, mark, node.thread_id)


def of(taken: Taken) -> Timeline:
    origin, spans = taken.start, taken.spans
    timed = [
        (spans[i], spans[i + 1] - origin, spans[i + 2] - origin) for i in range(0, len(spans), 3)
    ]
    last = {kind: (start, end) for kind, start, end in timed}
    (_, converted), (began, ended), end = last[_CONVERT], last[_RUN], taken.end - origin
    _, waited = last.get(_AWAIT_VERSION, (0, 0))
    stages: list[tuple[Stage, int, int]] = [
        ("waiting", 0, waited),
        ("converting inputs", waited, converted),
        ("waiting", converted, began),
        ("running", began, ended),
        ("converting outputs", ended, end),
    ]
    finals = [
        Span("the final partition", start, stop, _PART_OP, PART if kind == _PART else DECLINED)
        for kind, start, stop in timed
        if kind in (_PART, _PART_DECLINED)
    ]
    return Timeline(
        taken.title,
        end,
        [Span(*stage) for stage in stages if stage[2] > stage[1]],
        [Span("TensorFlow", start, stop) for kind, start, stop in timed if kind == _SESSION],
        [*_ops(taken.metadata, origin), *finals],
    )
