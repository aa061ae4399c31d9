"""Defines the one error that every failure is reported as, and its status codes."""

import enum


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


class GatewayError(Exception):
    """Reports a failed load or call. Java's GatewayException has the same message and code."""

    def __init__(self, message: str, code: StatusCode = StatusCode.INVALID_ARGUMENT) -> None:
        super().__init__(message)
        self.code = code


class SupersededError(Exception):
    """Says that a watched model has moved on from the version that a call named. Nothing ran."""


def from_native(message: bytes, code: int) -> Exception:
    """Makes the exception that `_native` raises for an error of the core.

    The message comes as bytes, since TensorFlow may quote a caller's binary data in it.
    """
    if code < 0:
        return SupersededError()
    return GatewayError(message.decode(errors="replace"), StatusCode(code))
