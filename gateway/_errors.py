"""Defines the one error that every failure is reported as, and its status codes."""

import enum

from gateway._public import public


@public
class StatusCode(enum.IntEnum):
    """Says what kind of failure it was. These are TensorFlow's status codes."""

    CANCELLED = 1
    UNKNOWN = 2
    INVALID_ARGUMENT = 3
    DEADLINE_EXCEEDED = 4
    NOT_FOUND = 5
    ALREADY_EXISTS = 6
    PERMISSION_DENIED = 7
    RESOURCE_EXHAUSTED = 8
    FAILED_PRECONDITION = 9
    ABORTED = 10
    OUT_OF_RANGE = 11
    UNIMPLEMENTED = 12
    INTERNAL = 13
    UNAVAILABLE = 14
    DATA_LOSS = 15
    UNAUTHENTICATED = 16


@public
class Reason(enum.Enum):
    """Names the failures that a program may want to handle, whatever their status code."""

    OTHER = enum.auto()
    WARM_UP_FAILED = enum.auto()
    CHECK_FAILED = enum.auto()
    INCOMPATIBLE_VERSION = enum.auto()
    NOT_TUNED = enum.auto()
    NOT_BATCHABLE = enum.auto()


@public
class GatewayError(Exception):
    """Reports a failed load or call. Java's GatewayException has the same message and fields."""

    def __init__(
        self,
        message: str,
        code: StatusCode = StatusCode.INVALID_ARGUMENT,
        reason: Reason = Reason.OTHER,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.reason = reason


def check_failed(said: str) -> GatewayError:
    message = f"The model failed its check: {said}"
    return GatewayError(message, StatusCode.FAILED_PRECONDITION, Reason.CHECK_FAILED)


def closed() -> GatewayError:
    message = "The model is closed. Load it again to call it."
    return GatewayError(message, StatusCode.FAILED_PRECONDITION)


def from_native(message: bytes, code: int) -> Exception:
    """Makes the exception that `_native` raises for an error of the core.

    The message comes as bytes, since TensorFlow may quote a caller's binary data in it.
    """
    return GatewayError(message.decode(errors="replace"), StatusCode(code))
