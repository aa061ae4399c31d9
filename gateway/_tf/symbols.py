"""Calls the few C++ functions of TensorFlow that we need and its C API lacks, by mangled name.

Nobody promises these names, so this module is the only one that spells them.
"""

import contextlib
import ctypes
import functools
import mmap
import os
import re
from collections.abc import Iterator
from typing import Any

from gateway._tf import dtypes
from gateway._tf.wheel import Wheel

LOG_LEVEL_VARIABLE = "TF_CPP_MIN_LOG_LEVEL"


def _function(wheel: Wheel, name: str) -> Any:
    try:
        return ctypes.CDLL(str(wheel.framework))[name]
    except AttributeError:
        raise wheel.unexpected(f"{wheel.framework.name} has no function {name}") from None


def uses_onednn(wheel: Wheel) -> bool:
    """Says whether oneDNN is on. TensorFlow decides once, by its variable or by the processor."""
    ask = _function(wheel, "_ZN10tensorflow12IsMKLEnabledEv")
    ask.restype = ctypes.c_bool
    return bool(ask())


@functools.cache
def _absl_namespace(wheel: Wheel) -> str:
    """Reads Abseil's mangled namespace from the library, since it changes with the release."""
    with (
        wheel.framework.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        found = re.search(rb"_ZN4absl12lts_\d{8}", data)
        return found[0].decode() if found else "_ZN4absl"


def spend_dtype_warning(wheel: Wheel) -> None:
    """Has TensorFlow log, unseen, its one error that oneDNN lacks a dtype and Eigen is used.

    It comes for any int64 op of some kinds, on a good run, and a user can do nothing about it.
    """
    warn = _function(wheel, "_ZN10tensorflow26DataTypeUnsupportedWarningERKNS_8DataTypeE")
    with keeping_log_level(wheel, at_least=3):
        warn(ctypes.byref(ctypes.c_int(dtypes.INT64.code)))


@contextlib.contextmanager
def keeping_log_level(wheel: Wheel, at_least: int = 0) -> Iterator[None]:
    """Restores the whole process's log level after the block.

    During it, `at_least` hides INFO lines (1), warnings (2) and errors (3), unless the user wants
    all lines.
    """
    absl = _absl_namespace(wheel)
    level = _function(wheel, f"{absl}11MinLogLevelEv")()
    set_level = _function(wheel, f"{absl}14SetMinLogLevelENS0_18LogSeverityAtLeastE")
    if at_least > level and os.environ.get(LOG_LEVEL_VARIABLE) != "0":
        set_level(at_least)
    try:
        yield
    finally:
        set_level(level)
