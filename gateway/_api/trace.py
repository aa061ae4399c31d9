"""Presents the trace of one call. Trace.java does the same for Java."""

import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING

from gateway._errors import GatewayError, StatusCode
from gateway._public import public
from gateway._trace import events, timeline, totals

if TYPE_CHECKING:
    from gateway._api.signature import Result


@public
class Trace:
    """Says where the time of one call went. It prints as a table, and outlives its model."""

    def __init__(self, result: "Result", taken: timeline.Taken) -> None:
        self._result, self._taken = result, taken

    @functools.cached_property
    def _timeline(self) -> timeline.Timeline:
        return timeline.of(self._taken)

    @property
    def result(self) -> "Result":
        return self._result

    def to_json(self) -> str:
        """Returns it in the Trace Event Format, which Perfetto opens."""
        return events.dump(self._timeline)

    def save(self, file: str | os.PathLike[str]) -> None:
        """Writes that JSON to a file."""
        try:
            Path(file).write_text(self.to_json(), encoding="ascii")
        except OSError as error:
            raise GatewayError(
                f'The trace cannot be written to "{file}": {error.strerror}. Name another file.',
                StatusCode.UNAVAILABLE,
            ) from None

    def __str__(self) -> str:
        return "\n".join(totals.lines(self._timeline))
