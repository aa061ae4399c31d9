"""Remembers the sizes of TensorFlow's two process-wide thread pools.

Whatever first uses a pool fixes its size, and TensorFlow ignores what is asked for later.
"""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator

from gateway import _log
from gateway._errors import GatewayError, StatusCode
from gateway._tf import protos
from gateway._tf.session_config import INTER, INTRA

_VARIABLES = {INTRA: "TF_NUM_INTRAOP_THREADS", INTER: "TF_NUM_INTEROP_THREADS"}
_UNKNOWN = -1

_lock = threading.Lock()
_ours: dict[str, int] = {}


def _default_size(field: str) -> int:
    text = os.environ.get(_VARIABLES[field], "")
    return (int(text) if text.isdecimal() else 0) or len(os.sched_getaffinity(0))


def _fixed_by_python() -> dict[str, int]:
    """Returns the pools that TensorFlow's own Python began before any model of ours did.

    Only its private state tells. It keeps no record of the sizes that a Session asked for.
    """
    found = {}
    sessions = sys.modules.get("tensorflow.python.client.session")
    if sessions and sessions._python_session_create_counter.get_cell().value():
        found = dict.fromkeys(_VARIABLES, _UNKNOWN)
    eager = sys.modules.get("tensorflow.python.eager.context")
    if (context := eager and eager.context_safe()) and context._context_handle is not None:
        found.setdefault(INTRA, context.intra_op_parallelism_threads or _default_size(INTRA))
    return {field: size for field, size in found.items() if field not in _ours}


def intra_op_size() -> int | None:
    """Returns the size of the intra-op pool once it is fixed, which is negative if unknown."""
    return (_ours | _fixed_by_python()).get(INTRA)


def _warn(field: str, asked: int, size: int) -> None:
    cure = (
        f"call tf.config.threading.set_{field}({asked}) before TensorFlow's first op"
        if size != _UNKNOWN
        else "give that size to the first tf.compat.v1.Session"
    )
    _log.log(
        "WARNING",
        f"The config sets {field} to {asked}, which has no effect: TensorFlow's Python has already "
        f"fixed that pool{f' at {size}' if size != _UNKNOWN else ''} for the whole process. Load "
        f"the model first, or {cure}.",
    )


@contextlib.contextmanager
def fixing(serialized_config: bytes) -> Iterator[None]:
    """Goes around the making of a session, so that no size which it asks for is silently ignored.

    It refuses a size other than an earlier model's, and warns of one other than Python's.
    """
    config = protos.message("ConfigProto").FromString(serialized_config)
    has_own = config.use_per_session_threads or config.session_inter_op_thread_pool
    asked = {field: getattr(config, field) for field in ([INTRA] if has_own else _VARIABLES)}
    with contextlib.ExitStack() as held:
        held.enter_context(_lock)
        for field, size in _fixed_by_python().items():
            if (wanted := asked.pop(field, 0)) and wanted != size:
                _warn(field, wanted, size)
        for field, size in asked.items():
            if size and _ours.get(field, size) != size:
                other = ", or set use_per_session_threads" if field == INTER else ""
                raise GatewayError(
                    f"The config sets {field} to {size}, but an earlier model fixed that pool at "
                    f"{_ours[field]} for the whole process. Give the same size to the first "
                    f"model that is loaded, or leave it out{other}.",
                    StatusCode.FAILED_PRECONDITION,
                )
        # Only a session that chooses a size must be made before any other.
        chooses = any(size and field not in _ours for field, size in asked.items())
        for field, size in asked.items():
            _ours.setdefault(field, size or _default_size(field))
        if not chooses:
            held.close()
        yield
