"""Makes a copy of this CPython that runs from any folder, with no library of the machine's.

It has only what a load from Java, or a command from the jars, can use. In particular it has no
OpenSSL, which would read the settings of the machine and load its modules.
"""

import io
import os
import platform
import re
import sys
import sysconfig
import zipfile
from collections.abc import Iterator
from pathlib import Path

from gateway._java import environment
from gateway._ops import elf
from gateway._pack import contents, dependencies, jar
from gateway._pack.runtime import binaries, bytecode, origins
from gateway._pack.runtime.layer import Component, Content

_VERSION = sysconfig.get_python_version()
EXECUTABLE = "bin/python"
_STANDARD_LIBRARY = f"{sys.platlibdir}/python{_VERSION.replace('.', '')}.zip"
_EXTENSIONS = f"{sys.platlibdir}/python{_VERSION}/lib-dynload"

_UNUSED_SOURCE = re.compile(
    r"(.*/)?(tests?|__pycache__)/|.*-packages/|config-|_?sysconfigdata|sitecustomize|__phello__"
    r"|(_pyrepl|curses|dbm|distutils|email|ensurepip|http|idlelib|lib2to3"
    r"|pydoc_data|sqlite3|tkinter|turtledemo|unittest|venv|wsgiref|xml|xmlrpc)/"
    r"|(doctest|pydoc|ssl|turtle|\w*(mail|ftp|imap|nntp|pop|smtp|telnet)\w*lib)\.py"
)
_UNUSED_EXTENSION = re.compile(
    r"_?(test|xx)|_(codecs_|ctypes_test|decimal|elementtree|interp|lsprof|multibyte|posixshmem"
    r"|remote|zoneinfo)|(oss)?audio|pyexpat"
)
_WANTED_LIBRARY = re.compile(r"lib(bz2|ffi|lzma|python[\d.]+|z)\.so.*")


def libpython_fact() -> str:
    """Bytecode and extensions fit only a runtime whose listing has the same line."""
    return f"libpython lib/{os.path.basename(environment.libpython())}"


def facts() -> list[str]:
    return [
        f"executable {EXECUTABLE}",
        libpython_fact(),
        f"path {_STANDARD_LIBRARY}",
        f"path {_EXTENSIONS}",
    ]


def _standard_library(folder: Path) -> Content:
    """Zips it, so that it is one file to unpack and to check."""
    found = {str(path.relative_to(folder)): path for path in folder.rglob("*.py")}
    sources = {name: path for name, path in found.items() if not _UNUSED_SOURCE.match(name)}
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, code in bytecode.compiled(sources).items():
            archive.writestr(jar.entry(name, zipfile.ZIP_STORED), code)
    return [output.getvalue()]


def private(library: str) -> str:
    """Renames a library, which we or the application would else mistake for the machine's."""
    return library.replace(".so", "-gateway.so", 1)


def _beyond_c(path: Path) -> list[str]:
    return [name for name in elf.needed(str(path)) if not binaries.is_c_runtime(name)]


def _extensions(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.glob("*.so")):
        is_used = not _UNUSED_EXTENSION.match(path.name)
        if is_used and all(map(_WANTED_LIBRARY.fullmatch, _beyond_c(path))):
            yield path


def _binaries() -> dict[str, Path]:
    folder = Path(os.__file__).parent
    libpython = Path(environment.libpython())
    return {
        EXECUTABLE: Path(sys._base_executable).resolve(),  # type: ignore[attr-defined]
        f"lib/{libpython.name}": libpython,
        **{f"{_EXTENSIONS}/{path.name}": path for path in _extensions(folder / "lib-dynload")},
    }


def linked() -> dict[str, Path]:
    """Finds the libraries that CPython brings along, by their usual names."""
    libpython = Path(environment.libpython())
    return {
        name: Path(path).resolve()
        for each in _binaries().values()
        if set(_beyond_c(each)) - {libpython.name}
        for name, path in dependencies.locations(str(each)).items()
        if name != libpython.name and not binaries.is_c_runtime(name)
    }


def components() -> list[Component]:
    """Returns CPython, and each library that it brings along."""
    folder, own, libraries = Path(os.__file__).parent, _binaries(), linked()
    renamed = {name: private(name) for name in libraries}
    is_conda = Path(sys.base_prefix, "conda-meta").is_dir()
    prefix = os.fsencode(sys.base_prefix) if is_conda else b""

    def moved(name: str, path: Path) -> Content:
        search = f"$ORIGIN/{os.path.relpath('lib', os.path.dirname(name))}"
        return binaries.relocated(str(path), binaries.without_prefix(path, prefix), renamed, search)

    files = {name: moved(name, path) for name, path in own.items()}
    files[_STANDARD_LIBRARY] = _standard_library(folder)
    licenses = contents.license_texts(folder.iterdir())
    found = [Component("CPython", platform.python_version(), files, licenses, list(own.values()))]
    for name, path in sorted(libraries.items()):
        origin, target = origins.of(path), f"lib/{renamed[name]}"
        library = {target: moved(target, path)}
        found.append(Component(origin.name, origin.version, library, origin.licenses, [path]))
    return found
