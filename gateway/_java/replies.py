"""Turns the outcome of a request into a reply, since an exception would reach Java without text."""

import traceback
from collections.abc import Callable

from gateway import _log
from gateway._errors import GatewayError, StatusCode
from gateway._java.wire import Record

originals: dict[str, str] = {}
"""This has the user's path for each library that Java has sent here. Errors name that path."""


def _outcome(work: Callable[[], Record]) -> Record:
    try:
        return work()
    except GatewayError as error:
        failure = error
    except Exception:
        failure = GatewayError(traceback.format_exc(), StatusCode.INTERNAL)
    message = str(failure)
    for path, label in list(originals.items()):
        message = message.replace(path, label)
    return {"error": {"code": failure.code.name, "reason": failure.reason.name, "message": message}}


def reply(work: Callable[[], Record]) -> Record:
    """Returns what `work` does, or its error, with the lines that it logged for Java's logger."""
    with _log.collected() as lines:
        outcome = _outcome(work)
    return outcome | {"log": [{"level": level, "message": message} for level, message in lines]}
