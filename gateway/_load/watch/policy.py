"""Decides which version to load next. It looks at nothing but its arguments."""

from collections.abc import Mapping
from typing import TypeAlias

Stamp: TypeAlias = frozenset[tuple[str, int, int]]
"""A stamp has the path, size and modification time of each file of a version."""


def next_version(
    now: Mapping[int, Stamp],
    before: Mapping[int, Stamp],
    failed: Mapping[int, Stamp],
    serving: tuple[int, Stamp],
) -> int | None:
    """Returns the newest that has stopped changing and has not failed, unless that is served.

    Older versions count only once the served one's folder has gone.
    """
    served, served_stamp = serving
    for number in sorted(now, reverse=True):
        is_ready = now[number] == before.get(number) and now[number] != failed.get(number)
        if number == served:
            return number if is_ready and now[number] != served_stamp else None
        if is_ready:
            return number
    return None
