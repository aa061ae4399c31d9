"""Presents the core's counters for a signature. Metrics.java does the same for Java."""

import itertools
from collections.abc import Sequence

from gateway._errors import GatewayError


class Metrics:
    """Holds one reading of a signature's counters, which does not change afterwards.

    Times are those of the calls that succeeded, from the inputs entering the native core to the
    outputs being ready. Warm-up is not counted.
    """

    def __init__(self, words: Sequence[int], version: int | None) -> None:
        self._words = words  # as native/core/serving/meter.h lays them out
        self._version = version

    @property
    def calls(self) -> int:
        """Counts the calls, with those that failed."""
        return self.errors + sum(self._words[3::2])

    @property
    def errors(self) -> int:
        return self._words[0]

    @property
    def total_seconds(self) -> float:
        return self._words[1] / 1e9

    @property
    def version(self) -> int | None:
        """This is the version that was being served when this was read."""
        return self._version

    def quantile(self, fraction: float) -> float:
        """Returns the seconds that this fraction of the calls stayed within: 0.5 gives the median.

        It is rounded up by an eighth at most, and is zero if there were no calls.
        """
        if not 0 < fraction <= 1:
            raise GatewayError("A quantile is above 0 and at most 1, such as 0.99.")
        wanted = fraction * (self.calls - self.errors)
        buckets = zip(self._words[2::2], itertools.accumulate(self._words[3::2]), strict=True)
        return next(bound / 1e9 for bound, seen in buckets if seen >= wanted) if wanted else 0.0

    def since(self, earlier: "Metrics") -> "Metrics":
        """Returns a reading of only the calls since an earlier reading of the same signature."""
        words = [now - then for now, then in zip(self._words, earlier._words, strict=True)]
        words[2::2] = self._words[2::2]
        return Metrics(words, self._version)

    def __repr__(self) -> str:
        return (
            f"<gateway.Metrics {self.calls} calls, {self.errors} errors, "
            f"median {self.quantile(0.5):.3g} s>"
        )
