"""Checks each part that the gateway needs on this machine, for `gateway doctor`."""

import platform
import re
import subprocess
import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator

from gateway._errors import GatewayError
from gateway._java import environment
from gateway._tf import wheel


def _python() -> Iterator[str]:
    yield f"{platform.python_version()} at {sys.executable}"


def _libpython() -> Iterator[str]:
    yield environment.libpython()


def _gateway() -> Iterator[str]:
    yield f"{environment.version()}, with {environment.core_jar()}"


def _tensorflow() -> Iterator[str]:
    from gateway._tf.runtime import runtime

    yield f"{runtime().wheel.version} at {wheel.find().folder}"


def _op_libraries() -> Iterator[str]:
    from gateway._files import cache
    from gateway._ops import advice, index

    libraries = index.installed()
    working = [library for library in libraries if not library.error]
    for owner, count in Counter(library.distribution for library in working).items():
        ops = sum(len(library.ops) for library in working if library.distribution == owner)
        yield f"{owner}: {ops} ops in {count} {'library' if count == 1 else 'libraries'}"
    found = cache.find()
    if found and any(found.trusts(file) for file in found.folder.glob("*.index")):
        yield f"indexed in {found.folder}"
    else:
        yield f"probed at every start: set {cache.FOLDER_VARIABLE} to a writable folder"
    if broken := {x.distribution: x for x in reversed(libraries) if x.error}:
        raise GatewayError("\n".join(map(advice.cannot_load, broken.values())))


def _java(*arguments: str) -> tuple[str, subprocess.CompletedProcess[str]]:
    java = environment.java()
    done = subprocess.run(
        [java, *arguments], capture_output=True, text=True, errors="replace", check=False
    )
    return java, done


def _jdk() -> Iterator[str]:
    java, done = _java("-version")
    found = re.search(r'version "((\d+)[^"]*)"', done.stderr)
    if found is None or int(found[2]) < 17:
        raise GatewayError(
            f"{java} is {found[1] if found else 'not working'}. {environment.JDK_CURE}"
        )
    yield f"{found[1]} at {java}"
    if int(found[2]) >= 24:
        yield "it warns about native code unless given --enable-native-access=ALL-UNNAMED"


def _start_from_java() -> Iterator[str]:
    python, jar = f"-Dgateway.python={sys.executable}", environment.core_jar()
    _, done = _java(python, "-cp", jar, "savedmodel.gateway.internal.host.Doctor")
    if done.returncode != 0:
        raise GatewayError(done.stderr.strip() or f"Java ended with status {done.returncode}.")
    yield f"a JVM started Python and TensorFlow {done.stdout.strip()}"


_CHECKS = {
    "Python": _python,
    "libpython": _libpython,
    "gateway": _gateway,
    "TensorFlow": _tensorflow,
    "op libraries": _op_libraries,
    "JDK": _jdk,
    "from Java": _start_from_java,
}


def report(show: Callable[[str], None]) -> bool:
    """Shows the outcome of each check as it ends, and returns whether all is well."""
    healthy = True
    for name, check in _CHECKS.items():
        verdict, lines = "ok", []
        try:
            for line in check():
                lines.append(line)
        except GatewayError as error:
            verdict, healthy = "PROBLEM", False
            lines.append(str(error))
        head = f"{verdict:8}{name:14}"
        show(head + textwrap.indent("\n".join(lines), " " * len(head)).lstrip())
    return healthy
