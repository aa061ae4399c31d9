"""What belongs to the process: the one TensorFlow build, and the ops registered in it."""

import contextlib
import ctypes
import functools
import mmap
import os
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gateway import _native
from gateway._errors import GatewayError, StatusCode
from gateway._tf import linking, protos, wheel

_LOG_LEVEL = "TF_CPP_MIN_LOG_LEVEL"

started_by_java = False
"""Whether this interpreter is a guest in a JVM's process."""


@dataclass(frozen=True)
class Stats:
    """What the native core holds now, for Python and Java together."""

    models: int
    handles: int
    """TensorFlow objects: sessions, graphs, tensors and the like."""
    native_bytes: int
    """The saved size of each live model's graph and variables, plus input tensors."""


def stats() -> Stats:
    """What the native core holds now. All is zero once every model has been closed."""
    return Stats(*_native.stats())


def mapped_files() -> set[str]:
    """The real paths of the files that are mapped into this process."""
    lines = os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()
    return {line[line.index("/") :] for line in lines if "/" in line}


def _refuse_another_tensorflow(wheel: wheel.Wheel) -> None:
    """Two copies register the same things in each other, which aborts the process."""
    ours = os.path.realpath(wheel.framework)
    for path in mapped_files():
        if os.path.basename(path).startswith("libtensorflow_framework.so") and path != ours:
            raise GatewayError(
                f"Another TensorFlow is already loaded in this process: {path}. Two cannot share "
                "a process. If it is TensorFlow Java's, remove org.tensorflow:tensorflow-core-* "
                "from the classpath, or run the gateway in a JVM of its own.",
                StatusCode.FAILED_PRECONDITION,
            )


class Runtime:
    def __init__(self, wheel: wheel.Wheel) -> None:
        self.wheel = wheel
        self.lock = threading.RLock()
        """Held from deciding that a library is needed until it is loaded."""
        self._registered: set[str] = set()
        self._stateful: dict[str, bool] = {}
        self._kernels: dict[str, protos.Message] = {}
        _refuse_another_tensorflow(wheel)
        # Level 1 hides INFO and keeps warnings. A level that the user has set stands.
        quiet = os.environ.setdefault(_LOG_LEVEL, "1") != "0"
        # Older releases keep the stream that `stderr` points to, and close it at exit.
        _native.open_runtime(str(wheel.library), quiet and wheel.release >= "2.21")

    @functools.cached_property
    def has_gpu(self) -> bool:
        return any(os.path.exists(device) for device in ("/dev/nvidiactl", "/dev/dxg"))

    def has_op(self, op: str) -> bool:
        # Only a yes is remembered: `import tensorflow_text` registers ops behind our back.
        if op not in self._registered and _native.op_definition(op) is not None:
            self._registered.add(op)
        return op in self._registered

    def is_stateful(self, op: str) -> bool:
        if op not in self._stateful:
            definition = protos.message("OpDef").FromString(_native.op_definition(op) or b"")
            self._stateful[op] = definition.is_stateful
        return self._stateful[op]

    def uses_onednn(self) -> bool:
        """TensorFlow decides once, by its variable or else by the processor."""
        ask = ctypes.CDLL(str(self.wheel.framework))["_ZN10tensorflow12IsMKLEnabledEv"]
        ask.restype = ctypes.c_bool
        return bool(ask())

    def kernels(self, op: str, *, fresh: bool = False) -> protos.Message:
        """The op's KernelDefs. A look-up scans TensorFlow's whole registry, so it is kept."""
        if fresh or op not in self._kernels:
            self._kernels[op] = protos.message("KernelList").FromString(_native.op_kernels(op))
        return self._kernels[op].kernel

    def load_library(self, path: str) -> tuple[str, ...]:
        """Loading is for ever, and a second copy of an op breaks every later session."""
        if started_by_java:
            path = linking.behind_tensorflow(self.wheel, path)
        else:
            linking.share_symbols(self.wheel)
        with self.keeping_log_level():
            listed = protos.message("OpList").FromString(_native.load_op_library(path))
        return tuple(sorted(op.name for op in listed.op))

    @functools.cached_property
    def _absl_namespace(self) -> str:
        """As mangled. It changes with the release, so it is read from the library's symbols."""
        with (
            self.wheel.framework.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            found = re.search(rb"_ZN4absl12lts_\d{8}", data)
            return found[0].decode() if found else "_ZN4absl"

    @contextlib.contextmanager
    def keeping_log_level(self, at_least: int = 0) -> Iterator[None]:
        """A library that links absl's log flags, as ydf-tf's does, resets the level on loading.

        In the block, `at_least` hides INFO lines (1) or warnings too (2), unless all are wanted.
        """
        framework = ctypes.CDLL(str(self.wheel.framework))
        level = framework[f"{self._absl_namespace}11MinLogLevelEv"]()
        set_level = framework[f"{self._absl_namespace}14SetMinLogLevelENS0_18LogSeverityAtLeastE"]
        if at_least > level and os.environ.get(_LOG_LEVEL) != "0":
            set_level(at_least)
        try:
            yield
        finally:
            set_level(level)


_lock = threading.Lock()
_runtime: Runtime | None = None


def runtime() -> Runtime:
    """Opens TensorFlow on first use."""
    global _runtime
    _native.refuse_if_forked()  # before a lock that the fork may have left held
    with _lock:
        if _runtime is None:
            _runtime = Runtime(wheel.find())
        return _runtime
