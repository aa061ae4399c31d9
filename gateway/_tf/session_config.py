"""Makes a session's ConfigProto."""

from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias

from google.protobuf.message import DecodeError

from gateway._errors import GatewayError
from gateway._tf import protos
from gateway._tf.protos import Message


class _Serializable(Protocol):
    """Matches TensorFlow's own ConfigProto, whose class is not the one in our pool."""

    def SerializeToString(self) -> bytes: ...


Config: TypeAlias = bytes | Mapping[str, Any] | _Serializable

INTRA = "intra_op_parallelism_threads"
INTER = "inter_op_parallelism_threads"
MOST_THREADS = 4096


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
    counts = [(INTRA, getattr(config, INTRA)), (INTER, max(getattr(config, INTER), 0))]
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
        config.ClearField(INTER)
    return bytes(config.SerializeToString())


def wants_caller_thread(asked: Message) -> bool:
    return bool(getattr(asked, INTER) < 0)


def needs_pool(asked: Message) -> bool:
    """Says whether XLA is on, whose compiler wants more stack than a caller may have."""
    return bool(asked.graph_options.optimizer_options.global_jit_level > 0)


def caller_thread_options(asked: Message) -> bytes:
    """Returns RunOptions for the caller's thread, or for the pool if the config has a timeout.

    TensorFlow ignores a timeout on the caller's thread.
    """
    pool = 0 if asked.operation_timeout_in_ms > 0 else -1
    return bytes(protos.message("RunOptions")(inter_op_thread_pool=pool).SerializeToString())
