"""Attaches JPype to the JVM that this interpreter runs in, and gives Java the host function."""

import contextlib
import gc
import sys
from collections.abc import Iterator
from typing import Any

from gateway._java import host
from gateway._tf import linking


@contextlib.contextmanager
def _as_guest() -> Iterator[None]:
    """Undoes what JPype does to a process that it believes to be its own."""
    import locale

    callbacks, settings = list(gc.callbacks), locale.setlocale(locale.LC_ALL)
    # JPype imports numpy if it can, which would start BLAS threads that nothing here uses.
    hidden = sys.modules.setdefault("numpy", None) is None  # type: ignore[arg-type]
    try:
        yield
    finally:
        if hidden:
            del sys.modules["numpy"]
        gc.callbacks[:] = callbacks  # JPype's calls System.gc() whenever the process has grown
        locale.setlocale(locale.LC_ALL, settings)


def connect(embed_library: str) -> None:
    """Runs once, on the start-up thread of native/embed, and leaves the host on that thread.

    JPype can only create a JVM. It is pointed at the embed library, which poses as libjvm and gives
    it the one that is running.
    """
    if "jpype" not in sys.modules or not sys.modules["jpype"].isJVMStarted():
        linking.leave_global_scope_alone()
        with _as_guest():
            import jpype.config

            jpype.config.onexit = False
            jpype.startJVM(embed_library, classpath=[], interrupt=True)
    import jpype

    def apply(request: Any) -> Any:
        return jpype.JArray(jpype.JByte)(host.serve(bytes(request)))

    # Only JDK interfaces will do: a proxy for one of ours would keep its class loader alive.
    thread = jpype.JClass("java.lang.Thread")
    interfaces = [jpype.JClass("java.util.function.Function"), thread.UncaughtExceptionHandler]
    thread.currentThread().setUncaughtExceptionHandler(
        jpype.JProxy(interfaces, dict={"apply": apply})
    )
