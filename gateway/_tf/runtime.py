"""Looks after what belongs to the process: the one TensorFlow build, and its ops."""

import functools
import os
import threading
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from gateway import _native
from gateway._errors import GatewayError, StatusCode
from gateway._public import public
from gateway._tf import kernel_caches, linking, protos, symbols, wheel


@public
@dataclass(frozen=True)
class Stats:
    """Counts what is alive in the native core, for Python and Java together."""

    models: int
    handles: int
    """This counts TensorFlow's objects: sessions, graphs, tensors and the like."""
    native_bytes: int
    """This is the saved size of each live model's graph and variables, plus input tensors."""


def stats() -> Stats:
    """Counts what is alive in the native core. All is zero once every model has been closed."""
    return Stats(*_native.stats())


def mapped_files() -> set[str]:
    """Returns the real paths of the files that are mapped into this process."""
    lines = os.fsdecode(Path("/proc/self/maps").read_bytes()).split("\n")
    return {line[line.index("/") :] for line in lines if "/" in line}


def _refuse_another_tensorflow(wheel: wheel.Wheel) -> None:
    """Two copies register the same things in each other, which aborts the process."""
    ours = os.path.realpath(wheel.framework)
    for path in mapped_files():
        if os.path.basename(path).startswith("libtensorflow_framework.so") and path != ours:
            raise GatewayError(
                f"Another TensorFlow is already loaded in this process: {path}. Two cannot share "
                "a process. If it is TensorFlow Java's, remove org.tensorflow:tensorflow-core-* "
                "from the classpath, or run the models in another process, with "
                "-Dgateway.process=child.",
                StatusCode.FAILED_PRECONDITION,
            )


class Runtime:
    """Stands for the TensorFlow that is open in this process.

    There is one, which `runtime` returns and nobody closes. Any thread may use it.
    """

    def __init__(self, wheel: wheel.Wheel) -> None:
        self.wheel = wheel
        self.lock = threading.RLock()
        """A thread holds this from deciding that a library is needed until it is loaded."""
        self._definitions: dict[str, protos.Message] = {}
        self._kernels: dict[str, protos.Message] = {}
        _refuse_another_tensorflow(wheel)
        # Level 1 hides INFO and keeps warnings. A level that the user has set stands.
        quiet = os.environ.setdefault(symbols.LOG_LEVEL_VARIABLE, "1") != "0"
        # Older releases keep the stream that `stderr` points to, and close it at exit.
        hushes = quiet and wheel.release >= "2.21"
        _native.open_runtime(str(wheel.library), hushes)
        self.uses_onednn = symbols.uses_onednn(wheel)
        kernel_caches.limit_onednns_own()
        if self.uses_onednn and hushes:
            symbols.spend_dtype_warning(wheel)

    @functools.cached_property
    def has_gpu(self) -> bool:
        return any(os.path.exists(device) for device in ("/dev/nvidiactl", "/dev/dxg"))

    def has_op(self, op: str) -> bool:
        return bool(self.definition(op).name)

    def definition(self, op: str) -> protos.Message:
        """Returns the OpDef of an op, which is empty if the op is not registered. It is shared."""
        found = self._definitions.get(op)
        # An absence is not remembered: `import tensorflow_text` registers ops behind our back.
        if found is None or not found.name:
            found = protos.message("OpDef").FromString(_native.op_definition(op) or b"")
            self._definitions[op] = found
        return found

    def kernels(self, op: str, *, fresh: bool = False) -> protos.Message:
        """Returns the op's KernelDefs. They are kept, as a look-up scans the whole registry."""
        if fresh or op not in self._kernels:
            self._kernels[op] = protos.message("KernelList").FromString(_native.op_kernels(op))
        return self._kernels[op].kernel

    def load_library(self, path: str) -> tuple[str, ...]:
        """Loads an op library, and returns the names of its ops.

        Loading is for ever, and a second copy of an op breaks every later session.
        """
        path = linking.prepare(self.wheel, path)
        # A library that links absl's log flags, as ydf-tf's does, resets the level on loading.
        with self.keeping_log_level():
            listed = protos.message("OpList").FromString(_native.load_op_library(path))
        return tuple(sorted(op.name for op in listed.op))

    def keeping_log_level(self, at_least: int = 0) -> AbstractContextManager[None]:
        return symbols.keeping_log_level(self.wheel, at_least)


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
