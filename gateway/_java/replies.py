"""Turns the outcome of a request into a reply, since an exception would reach Java without text."""

import traceback
from collections.abc import Callable

from gateway import _log
from gateway._errors import GatewayError, StatusCode
from gateway._java.wire import Record


class CopyNeeded(BaseException):
    """Ends a request, to ask Java for the files of an op pack and then to repeat the request.

    It is no Exception because nothing has failed: a watch must not reject the version for it.
    """


def _outcome(work: Callable[[], Record]) -> Record:
    try:
        return work()
    except CopyNeeded as need:
        return {"copy_needed": need.args[0]}
    except GatewayError as error:
        return {"error": {"code": error.code, "message": str(error)}}
    except Exception:
        return {"error": {"code": StatusCode.INTERNAL, "message": traceback.format_exc()}}


def reply(work: Callable[[], Record]) -> Record:
    """Returns what `work` does, or its error, with the lines that it logged for Java's logger."""
    with _log.collected() as lines:
        outcome = _outcome(work)
    return outcome | {"log": [{"level": level, "message": message} for level, message in lines]}
