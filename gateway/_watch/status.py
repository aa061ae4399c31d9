"""Defines what a watch tells its operator. ModelStatus.java and RolloutEvent.java are the twins."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from gateway._load.plan import UNTUNED
from gateway._public import public


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


@public
@dataclass(frozen=True, kw_only=True)
class ModelStatus:
    """Says what a model serves, and what its watch is doing. It does not change afterwards."""

    is_serving: bool = True
    """This is false only between versions, under `unload_first`."""
    version: int | None
    """This is the number of the version folder that is served, if there is one."""
    since: datetime
    """It has served that version, or none, since then."""
    pinned: int | None = None
    loading: int | None = None
    """This version is being loaded, warmed or checked."""
    rejected: Mapping[int, str] = field(default_factory=dict)
    """This has the reason for each version that is still as it was when it was rejected."""
    last_read: datetime | None = None
    """The folder was last read then. It is None unless the model is watched."""
    problem: str | None = None
    """This says what keeps the watch from following its folder, if anything does."""
    swaps: int = 0
    rejections: int = 0
    backends: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each signature, these run its calls, from the smallest inputs to the largest. The names
    are "tensorflow", "frozen", "openvino" and "rows"."""
    precisions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each signature, its calls are computed in these, from the smallest inputs to the largest.
    The names are "float32", which is the model's own, "bfloat16", "int8" and "int8_dynamic"."""
    fallback: str | None = None
    """This says why the model does not follow all of its tuning, if that is so."""

    def _lines(self) -> Iterator[str]:
        served = "the model" if self.version is None else f"version {self.version}"
        yield f"Serving {served if self.is_serving else 'nothing'} since {_shown(self.since)}"
        for key, names in self.backends.items():
            precisions = self.precisions.get(key, UNTUNED.precisions)
            reduced = f" in {', '.join(precisions)}" * (precisions != UNTUNED.precisions)
            if names != UNTUNED.backends:
                yield f'Signature "{key}" runs on {", ".join(names)}{reduced}'
        if self.fallback:
            yield f"Not tuned in full: {self.fallback}"
        if self.pinned is not None:
            yield f"Pinned to version {self.pinned}"
        if self.loading is not None:
            yield f"Loading version {self.loading}"
        for number, reason in self.rejected.items():
            yield f"Rejected version {number}: {reason}"
        if self.problem:
            yield f"Problem: {self.problem}"
        if self.last_read:
            yield f"The folder was last read at {_shown(self.last_read)}"

    def __str__(self) -> str:
        return "\n".join(self._lines())


def _shown(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S} UTC"


@public
@dataclass(frozen=True)
class RolloutEvent:
    """Tells a listener that a watch has swapped a version in, or has rejected one."""

    kind: Literal["swapped", "rejected"]
    version: int
    previous: int | None
    """This version was served before the event."""
    reason: str | None = None
    """This says why it was rejected."""
