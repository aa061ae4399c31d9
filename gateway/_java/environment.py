"""Finds the parts of this installation. Java runs `report` in a child process to learn them."""

import importlib.util
import os
import sys
import sysconfig
from importlib.machinery import ModuleSpec

from gateway._errors import GatewayError, StatusCode
from gateway._java import wire

JDK_CURE = "Install a JDK, 17 or later, and put it on the PATH or in JAVA_HOME."

# Raise this, here and in Build.java, when a jar and a Python from before and after a change
# can no longer work together. Builds from different commits may have the same version.
_INTERFACE = 9


def _folder_of(module: str, cure: str) -> str:
    spec: ModuleSpec | None = importlib.util.find_spec(module)
    if spec is None or spec.origin is None:
        raise GatewayError(f"{module} is not installed. {cure}", StatusCode.FAILED_PRECONDITION)
    return os.path.dirname(os.path.abspath(spec.origin))


def library_folder() -> str:
    """Returns the folder that holds the native libraries and the jar."""
    cure = "Install savedmodel-gateway with pip: its source folder alone is not enough."
    return os.path.join(_folder_of("gateway._native", cure), "_lib")


def core_jar() -> str:
    return os.path.join(library_folder(), "gateway-core.jar")


def version() -> str:
    with open(os.path.join(library_folder(), "version.txt"), encoding="utf-8") as file:
        return file.read().strip()


def build() -> str:
    """Names this build. A jar works only with a Python or a runtime jar of the same."""
    return f"{version()} (interface {_INTERFACE})"


def jpype_jar() -> str:
    site = os.path.dirname(_folder_of("jpype", "Install it with: pip install JPype1"))
    return os.path.join(site, "org.jpype.jar")


def java() -> str:
    import shutil

    home = os.environ.get("JAVA_HOME")
    found = shutil.which("java", path=os.path.join(home, "bin") if home else None)
    if found is None:
        where = f"in JAVA_HOME ({home})" if home else "on the PATH"
        raise GatewayError(f"There is no `java` {where}. {JDK_CURE}")
    return os.path.abspath(found)


def libpython() -> str:
    """Finds libpython by testing for the file, since conda's and Debian's sysconfig misstate it."""
    name = f"libpython{sysconfig.get_config_var('LDVERSION')}.so.1.0"
    # A relocated Python still names the folder that it was built in.
    folders = dict.fromkeys(
        [os.path.join(sys.base_prefix, "lib"), sysconfig.get_config_var("LIBDIR")]
    )
    paths = [os.path.join(folder, name) for folder in folders]
    for path in paths:
        if os.path.isfile(path):
            return path
    raise GatewayError(
        f"it has no shared libpython, which Java needs (looked for {', '.join(paths)}). On Debian "
        f"or Ubuntu: apt install libpython{sysconfig.get_python_version()}. Otherwise use a Python "
        "that was built with --enable-shared, as conda's and pyenv's are.",
        StatusCode.FAILED_PRECONDITION,
    )


def describe(*, running: bool) -> bytes:
    """Describes this installation for Installation.java, which has checked its build."""
    fields = {
        "executable": sys.executable,
        "library_folder": library_folder(),
        "libpython": "" if running else libpython(),
        "jpype_jar": jpype_jar(),
        "path": [os.path.abspath(entry) for entry in sys.path if entry],
    }
    return wire.encode(fields)


def report() -> str:
    try:
        return describe(running=False).hex()
    except GatewayError as error:
        sys.exit(str(error))
