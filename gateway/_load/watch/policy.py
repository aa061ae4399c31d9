"""Decides which version to load next, and when to try a failed one again.

It looks at nothing but its arguments.
"""

import math
from collections.abc import Collection, Mapping

from gateway._errors import StatusCode

_LASTING = (
    StatusCode.DATA_LOSS,
    StatusCode.INVALID_ARGUMENT,
    StatusCode.OUT_OF_RANGE,
    StatusCode.UNIMPLEMENTED,
)
_LONGEST_PAUSE = 60.0


def next_version(present: Collection[int], ready: Collection[int], served: int) -> int | None:
    """Returns the newest that is ready to be loaded, unless a newer one is served and present."""
    newest = max(ready, default=None)
    return None if newest is None or (newest < served and served in present) else newest


def before(
    served: int, present: Collection[int], former: Mapping[int, object], failed: Collection[int]
) -> int | None:
    """Returns the older version that was served last, else the newest older one that may load."""
    older = {number for number in present if number < served and number not in failed}
    return next((n for n in reversed(list(former)) if n in older), max(older, default=None))


def may_pass(code: StatusCode) -> bool:
    """Says whether a load that failed so may succeed later, with the same files."""
    return code not in _LASTING


def pause(failures: int, interval: float, took: float) -> float:
    """Returns the seconds until the next try, which double with each failure in a row."""
    doubled = math.ldexp(min(max(interval, took), 1e9), min(failures, 32))
    return min(doubled, max(_LONGEST_PAUSE, 10 * took))
