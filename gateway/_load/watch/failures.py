"""Words the failures of a watch, in a form that it can keep."""

from gateway._errors import GatewayError, StatusCode


class Refused(GatewayError):
    """Says that a gate has turned a version away. That holds for as long as its files do."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, StatusCode.FAILED_PRECONDITION)

    @classmethod
    def by_check(cls, said: str) -> "Refused":
        return cls(f"The model failed its check: {said}")


def closed() -> GatewayError:
    return GatewayError(
        "The model is closed. Load it again to call it.", StatusCode.FAILED_PRECONDITION
    )


def as_failure(error: BaseException) -> GatewayError:
    """Returns an error with no traceback, which would keep a parsed model in memory."""
    if isinstance(error, Refused):
        return Refused(str(error))
    if isinstance(error, GatewayError):
        return GatewayError(str(error), error.code)
    is_exhausted = isinstance(error, MemoryError)
    return GatewayError(
        repr(error), StatusCode.RESOURCE_EXHAUSTED if is_exhausted else StatusCode.INTERNAL
    )
