"""Makes a session's ConfigProto, and remembers the process-wide thread pools that one has fixed."""

import contextlib
import os
import threading
from collections.abc import Iterator, Mapping
from typing import Any, Protocol, TypeAlias

from google.protobuf.message import DecodeError

from gateway._errors import GatewayError, StatusCode
from gateway._tf import protos
from gateway._tf.protos import Message


class _Serializable(Protocol):
    """Matches TensorFlow's own ConfigProto, whose class is not the one in our pool."""

    def SerializeToString(self) -> bytes: ...


Config: TypeAlias = bytes | Mapping[str, Any] | _Serializable

_INTRA = "intra_op_parallelism_threads"
_INTER = "inter_op_parallelism_threads"
_VARIABLES = {_INTRA: "TF_NUM_INTRAOP_THREADS", _INTER: "TF_NUM_INTEROP_THREADS"}
MOST_THREADS = 4096

_lock = threading.Lock()
_pool_sizes: dict[str, int] = {}


def _parse_fields(given: Mapping[str, Any], config: Message) -> None:
    from google.protobuf import json_format  # slow to import, and seldom needed

    try:
        json_format.ParseDict(dict(given), config)
    except json_format.ParseError as error:
        raise ValueError(error) from None


def parse(given: Config) -> Message:
    """Reads a user's config, and refuses thread counts on which TensorFlow would abort."""
    config = protos.message("ConfigProto")()
    try:
        if isinstance(given, Mapping):
            _parse_fields(given, config)
        else:
            config.ParseFromString(given if isinstance(given, bytes) else given.SerializeToString())
    except (AttributeError, DecodeError, ValueError) as error:
        raise GatewayError(
            f"The config is not a ConfigProto: {error}\nGive one, its serialized bytes or, in "
            "Python, a dict of its fields."
        ) from None
    counts = [(_INTRA, getattr(config, _INTRA)), (_INTER, max(getattr(config, _INTER), 0))]
    counts += [("num_threads", pool.num_threads) for pool in config.session_inter_op_thread_pool]
    for field, count in counts:
        if not 0 <= count <= MOST_THREADS:
            raise GatewayError(
                f"The config sets {field} to {count}. Give 1 to {MOST_THREADS}, or 0 for the "
                "default."
            )
    return config


def for_session(asked: Message, *, has_gpu: bool) -> bytes:
    """Returns the user's config merged over our defaults, serialized."""
    # Soft placement lets nodes that are pinned to a GPU run without one.
    config = protos.message("ConfigProto")(allow_soft_placement=True)
    if not has_gpu:
        config.device_count["GPU"] = 0  # looking for one would log an error
    config.MergeFrom(asked)
    if wants_caller_thread(asked):
        # The plan grants it call by call. Here it would disable every timeout, and leave the
        # process's pool with one thread.
        config.ClearField(_INTER)
    return bytes(config.SerializeToString())


def wants_caller_thread(asked: Message) -> bool:
    return bool(getattr(asked, _INTER) < 0)


def needs_pool(asked: Message) -> bool:
    """Says whether XLA is on, whose compiler wants more stack than a caller may have."""
    return bool(asked.graph_options.optimizer_options.global_jit_level > 0)


def caller_thread_options(asked: Message) -> bytes:
    """Returns RunOptions for the caller's thread, or for the pool if the config has a timeout.

    TensorFlow ignores a timeout on the caller's thread.
    """
    pool = 0 if asked.operation_timeout_in_ms > 0 else -1
    return bytes(protos.message("RunOptions")(inter_op_thread_pool=pool).SerializeToString())


def intra_op_pool() -> int | None:
    """Returns the size of the intra-op pool, once a session has fixed it."""
    return _pool_sizes.get(_INTRA)


def _default_size(field: str) -> int:
    text = os.environ.get(_VARIABLES[field], "")
    return (int(text) if text.isdecimal() else 0) or len(os.sched_getaffinity(0))


@contextlib.contextmanager
def fixing_pools(serialized: bytes) -> Iterator[None]:
    """Goes around the making of a session.

    The first session to use a process-wide pool fixes its size. TensorFlow ignores what later ones
    ask for, so a different size is refused here.
    """
    config = protos.message("ConfigProto").FromString(serialized)
    has_own = config.use_per_session_threads or config.session_inter_op_thread_pool
    asked = {field: getattr(config, field) for field in ([_INTRA] if has_own else _VARIABLES)}
    with contextlib.ExitStack() as held:
        held.enter_context(_lock)
        for field, size in asked.items():
            if size and _pool_sizes.get(field, size) != size:
                other = ", or set use_per_session_threads" if field == _INTER else ""
                raise GatewayError(
                    f"The config sets {field} to {size}, but an earlier model fixed that pool at "
                    f"{_pool_sizes[field]} for the whole process. Give the same size to the first "
                    f"model that is loaded, or leave it out{other}.",
                    StatusCode.FAILED_PRECONDITION,
                )
        # Only a session that chooses a size must be made before any other.
        chooses = any(size and field not in _pool_sizes for field, size in asked.items())
        for field, size in asked.items():
            _pool_sizes.setdefault(field, size or _default_size(field))
        if not chooses:
            held.close()
        yield
