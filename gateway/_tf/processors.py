"""Counts the processors that this process may use. Every pool is sized from that."""

import contextlib
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_OWN = Path("/proc/self")


def _lines(name: str) -> list[str]:
    """Only a line feed ends a line. A path may hold a carriage return."""
    return list(filter(None, os.fsdecode((_OWN / name).read_bytes()).split("\n")))


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda found: chr(int(found[1], 8)), field)


def _groups() -> Iterator[Path]:
    """Yields the folders of this process's control groups for CPU time, and of those above them."""
    lines = (line.split(":", 2) for line in _lines("cgroup"))
    own = {controller: path for _, listed, path in lines for controller in listed.split(",")}
    for line in _lines("mountinfo"):
        # Some file systems, such as 9p under WSL, leave the spaces in their options unescaped.
        place, _, system = line.partition(" - ")
        root, mount = map(_unescaped, place.split(" ")[3:5])
        kind, options = system.partition(" ")[0], system.rpartition(" ")[2]
        is_first_kind = kind == "cgroup" and "cpu" in options.split(",")
        if is_first_kind or kind == "cgroup2":
            path = PurePosixPath(own.get("cpu" if is_first_kind else "", root))
            # A container often has its own group at the top of the mount.
            inner = path.relative_to(root) if path.is_relative_to(root) else PurePosixPath()
            yield from (Path(mount, each) for each in (inner, *inner.parents))


def _quotas() -> Iterator[float]:
    for group in _groups():
        for files in ("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"):
            with contextlib.suppress(OSError):
                quota, period = " ".join((group / name).read_text() for name in files).split()
                if quota.isdecimal():  # no limit is "max" or -1
                    yield int(quota) / int(period)


def count() -> int:
    """Returns those of its affinity or, if that is less, its container's quota, rounded up."""
    limits: list[float] = [len(os.sched_getaffinity(0))]
    with contextlib.suppress(OSError):  # a kernel may have no control groups
        limits += _quotas()
    return math.ceil(min(limits))
