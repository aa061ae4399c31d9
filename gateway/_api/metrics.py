"""Presents the core's counters for a signature. Metrics.java does the same for Java."""

import itertools
from collections.abc import Sequence

from gateway._errors import GatewayError, StatusCode
from gateway._public import public

_IN_FLIGHT, _ERRORS, _TIME, _REFUSALS, _QUEUE_TIME, _BATCHES, _BATCH_ROWS, _BY_CODE = range(8)
_BUCKETS = _BY_CODE + len(StatusCode)
_BOUNDS, _COUNTS = slice(_BUCKETS, None, 2), slice(_BUCKETS + 1, None, 2)


@public
class Metrics:
    """Holds one reading of a signature's counters, which does not change afterwards.

    Times are those of the calls that succeeded, from the inputs entering the native core to the
    outputs being ready, with their wait. Warm-up is not counted.
    """

    def __init__(self, words: Sequence[int], version: int | None) -> None:
        self._words = words  # as native/core/scheduling/meter.h lays them out
        self._version = version

    @property
    def calls(self) -> int:
        """Counts the calls, with those that failed."""
        return self.errors + sum(self._words[_COUNTS])

    @property
    def errors(self) -> int:
        return self._words[_ERRORS]

    @property
    def errors_by_code(self) -> dict[StatusCode, int]:
        """Counts the errors for each status code that has any."""
        counts = zip(StatusCode, self._words[_BY_CODE:_BUCKETS], strict=True)
        return {code: count for code, count in counts if count}

    @property
    def total_seconds(self) -> float:
        return self._words[_TIME] / 1e9

    @property
    def in_flight(self) -> int:
        """Counts the calls that had begun and not ended when this was read."""
        return self._words[_IN_FLIGHT]

    @property
    def refusals(self) -> int:
        """Counts the errors of calls turned away by the bound, or for a deadline out of reach."""
        return self._words[_REFUSALS]

    @property
    def queue_seconds(self) -> float:
        """This is the time that the calls which ran had waited for a slot, together."""
        return self._words[_QUEUE_TIME] / 1e9

    @property
    def batches(self) -> int:
        """Counts the batches, with those of one call. It is zero without batching."""
        return self._words[_BATCHES]

    @property
    def mean_batch_size(self) -> float:
        """This is the mean number of rows in a batch, or zero if there was none."""
        return self._words[_BATCH_ROWS] / max(self.batches, 1)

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
        buckets = zip(self._words[_BOUNDS], itertools.accumulate(self._words[_COUNTS]), strict=True)
        return next(bound / 1e9 for bound, seen in buckets if seen >= wanted) if wanted else 0.0

    def since(self, earlier: "Metrics") -> "Metrics":
        """Returns a reading of only the calls since an earlier reading of the same signature."""
        words = [now - then for now, then in zip(self._words, earlier._words, strict=True)]
        words[_IN_FLIGHT], words[_BOUNDS] = self.in_flight, self._words[_BOUNDS]
        return Metrics(words, self._version)

    def __repr__(self) -> str:
        return (
            f"<gateway.Metrics {self.calls} calls, {self.errors} errors, "
            f"median {self.quantile(0.5):.3g} s>"
        )
