"""Starts a JVM inside a Python process, and hands it loaded models."""

import faulthandler
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from gateway._errors import GatewayError, StatusCode
from gateway._java import environment, wire

if TYPE_CHECKING:
    from gateway._api.model import Model

__all__ = ["export", "start"]

_RUNNING_PROPERTY = "savedmodel.gateway.running"  # Installation.java reads it


def _start(options: Iterable[str], classpath: list[str]) -> None:
    import jpype

    # It shares SIGSEGV with the JVM, which dies if the handler is ever switched off after it.
    faulthandler.disable()
    # -Xrs leaves SIGINT and SIGTERM to Python, and `interrupt` keeps JPype's hands off them too.
    # JPype drops the native access flag before JDK 21.
    flags = ["-Xrs", "--enable-native-access=ALL-UNNAMED", *options]
    try:
        jpype.startJVM(*flags, classpath=classpath, interrupt=True)
    except (jpype.JVMNotFoundException, OSError, RuntimeError) as error:
        raise GatewayError(
            f"The JVM did not start: {error}\nSet JAVA_HOME to a JDK, 17 or later, and check the "
            "options given.",
            StatusCode.FAILED_PRECONDITION,
        ) from error


def _announce() -> None:
    """Tells Java that its Python is this one."""
    import jpype

    description = f"{environment.build()}\n{environment.describe(running=True).hex()}"
    jpype.JClass("java.lang.System").setProperty(_RUNNING_PROPERTY, description)


def start(classpath: Iterable[str | os.PathLike[str]] = (), *, options: Iterable[str] = ()) -> None:
    """Starts a JVM through JPype, with the core jar and `classpath`. Signals stay Python's.

    Args:
        classpath: Jars and folders. If a JVM is running already, they are added to it.
        options: Flags for a new JVM, such as "-Xmx2g".
    """
    import jpype

    given = [classpath] if isinstance(classpath, str | os.PathLike) else classpath
    entries = [environment.core_jar(), *map(os.path.abspath, given)]
    if not jpype.isJVMStarted():
        _start(options, entries)
    elif list(options):
        raise GatewayError(
            "A JVM is running already, so it cannot take options. Give them to the first start.",
            StatusCode.FAILED_PRECONDITION,
        )
    else:
        for entry in entries:
            jpype.addClassPath(entry)
    _announce()


def export(model: "Model") -> Any:
    """Returns the same session, as a Java `savedmodel.gateway.SavedModelBundle`.

    Each side closes its own reference, and the model is freed when both have. It starts a JVM
    if none is running.
    """
    import jpype

    from gateway._java import describe, watches
    from gateway._load.plan import Version

    start()
    bundle = jpype.JClass("savedmodel.gateway.SavedModelBundle").class_
    adopt = bundle.getDeclaredMethod("adopt", jpype.JArray(jpype.JByte))
    adopt.setAccessible(True)
    ref = model._versions.ref.another()
    source = model._versions.source
    message = wire.encode(
        describe.of_model(ref.id, source)
        if isinstance(source, Version)
        else watches.share(ref.id, source)
    )
    try:
        adopted = adopt.invoke(None, [jpype.JArray(jpype.JByte)(message)])
    except jpype.JClass("java.lang.reflect.InvocationTargetException") as error:
        ref.close()
        raise GatewayError(
            str(error.getCause().getMessage()), StatusCode.FAILED_PRECONDITION
        ) from None
    ref.hand_over()
    return adopted
