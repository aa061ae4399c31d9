"""Decides what happens when a load cannot follow a model's tuning: a warning, or an error."""

from gateway import _log
from gateway._errors import GatewayError, Reason, StatusCode

TUNE_AGAIN = "Tune it again, on this kind of machine."
IN_FLOAT32 = "in float32"
UNTUNED = "on TensorFlow without its tuning"


class Fallbacks:
    """Collects the ways in which one load departs from its model's tuning."""

    def __init__(self, name: str, *, are_allowed: bool) -> None:
        self._name, self._are_allowed = name, are_allowed
        self.reasons: list[str] = []

    def add_quietly(self, why: str, how: str = UNTUNED) -> None:
        """`why` has whole sentences, with the cure. `how` says how the model runs instead."""
        if not self._are_allowed:
            raise GatewayError(
                f'Model "{self._name}" is required to run tuned, but would run {how}. {why}',
                StatusCode.FAILED_PRECONDITION,
                Reason.NOT_TUNED,
            )
        self.reasons.append(why)

    def add(self, why: str, how: str = UNTUNED) -> None:
        self.add_quietly(why, how)
        _log.log("WARNING", f'Model "{self._name}" runs {how}, and may be slower. {why}')
