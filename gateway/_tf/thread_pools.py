"""Sizes a session's thread pools, and remembers the sizes of TensorFlow's two process-wide ones.

Whatever first uses one of those fixes its size, and TensorFlow ignores what is asked for later.
"""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator

from gateway import _log
from gateway._errors import GatewayError, StatusCode
from gateway._tf import processors, protos
from gateway._tf.session_config import INTER, INTRA

_VARIABLES = {INTRA: "TF_NUM_INTRAOP_THREADS", INTER: "TF_NUM_INTEROP_THREADS"}
_UNKNOWN = -1
_MOST_POOLED = 4  # signatures that are given threads for all their slots
_FOR_BRANCHES = 8  # threads, for a model that needs its pool only to run branches at once

_lock = threading.Lock()
_ours: dict[str, int] = {}


def _size_in_environment(field: str) -> int:
    text = os.environ.get(_VARIABLES[field], "")
    return int(text) if text.isdecimal() else 0


def _default_size(field: str) -> int:
    """Returns the size that TensorFlow would choose, which knows nothing of a quota."""
    return _size_in_environment(field) or len(os.sched_getaffinity(0))


def _give_own_pool(config: protos.Message, pooled: int) -> None:
    """Spares a model the process's inter-op pool, which one loop for each processor would fill.

    A size that the user has chosen for that pool stands.
    """
    if config.session_inter_op_thread_pool or getattr(config, INTER) or _size_in_environment(INTER):
        return
    count = max(processors.count(), 2)
    config.use_per_session_threads = True
    # A loop keeps its thread. One more than the loops that run at once is left to stop them with.
    size = count * min(pooled, _MOST_POOLED) + 1 if pooled else min(count, _FOR_BRANCHES)
    setattr(config, INTER, size)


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
def fixing(serialized_config: bytes, *, pooled: int) -> Iterator[bytes]:
    """Goes around the making of a session, and yields its config with the sizes filled in.

    No size that it asks for is silently ignored: one other than an earlier model's is refused, and
    one other than Python's is warned of. `pooled` counts the signatures that need the pool.
    """
    config = protos.message("ConfigProto").FromString(serialized_config)
    _give_own_pool(config, pooled)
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
        is_open = asked.get(INTRA) == 0 and INTRA not in _ours and not _size_in_environment(INTRA)
        if is_open and (count := processors.count()) < _default_size(INTRA):
            asked[INTRA] = count
            setattr(config, INTRA, count)
        # Only a session that chooses a size must be made before any other.
        chooses = any(size and field not in _ours for field, size in asked.items())
        for field, size in asked.items():
            _ours.setdefault(field, size or _default_size(field))
        if not chooses:
            held.close()
        yield bytes(config.SerializeToString())
