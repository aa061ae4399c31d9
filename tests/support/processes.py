"""Runs Python, Java and the gateway command in processes of their own."""

import functools
import glob
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

from gateway._java.environment import core_jar
from support.paths import BUILD, TESTS, fingerprint, is_current, locked, mark_current

TIMEOUT = 300
_NOT_INHERITED = (
    "TF_",
    "GATEWAY_PYTHON",
    "PYTHONPATH",
    "PYTHONDONTWRITEBYTECODE",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "JAVA_TOOL",
)


def environment(**changes):
    """A user's environment. None removes a variable."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)}
    env = env | {"GATEWAY_CACHE_DIR": BUILD / "cache"} | changes
    return {name: str(value) for name, value in env.items() if value is not None}


def run(*command, env=None, check=True, timeout=TIMEOUT, **options):
    done = subprocess.run(
        [str(part) for part in command],
        env=environment(**(env or {})),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=timeout,
        check=False,
        **options,
    )
    assert not check or done.returncode == 0, f"{done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def python(code, *arguments, executable=sys.executable, **options):
    return run(executable, "-P", "-c", textwrap.dedent(code), *arguments, **options)


def gateway(*arguments, **options):
    return run(Path(sys.executable).with_name("gateway"), *arguments, **options)


@functools.cache
def jdks():
    """The `java` of each installed JDK from 17 on, by its version."""
    found = {}
    homes = [
        Path(shutil.which("java")).resolve().parents[1],
        *map(Path, glob.glob("/usr/lib/jvm/*")),
    ]
    for home in homes:
        if (home / "bin/javac").exists() and (home / "release").exists():
            version = int(re.search(r'JAVA_VERSION="(\d+)', (home / "release").read_text())[1])
            if version >= 17:
                found.setdefault(version, home / "bin/java")
    return found


def java_command(main, *arguments, classpath=(), flags=(), jdk=None, jar=None):
    version = jdk or next(iter(jdks()))
    native_access = ["--enable-native-access=ALL-UNNAMED"] if version >= 24 else []
    entries = os.pathsep.join(map(str, [*([core_jar()] if jar is None else jar), *classpath]))
    return [jdks()[version], *native_access, *flags, "-cp", entries, main, *arguments]


def java(main, *arguments, classpath=(), flags=(), jdk=None, jar=None, **options):
    """Plain `java`, with the core jar (or those in `jar`) and the programs in tests/java."""
    classpath = [*classpath, programs()]
    command = java_command(main, *arguments, classpath=classpath, flags=flags, jdk=jdk, jar=jar)
    return run(*command, **options)


def javac(output, *sources, classpath=()):
    entries = os.pathsep.join(map(str, [core_jar(), *classpath]))
    flags = ["--release", "17", "-encoding", "UTF-8", "-Xlint:all", "-Werror"]
    run("javac", *flags, "-cp", entries, "-d", output, *sources)
    return output


@functools.cache
def programs():
    sources = sorted((TESTS / "java").glob("*.java"))
    folder, stamp = BUILD / "test-classes", fingerprint(core_jar(), *sources)
    with locked("test-classes"):
        if not is_current(folder, stamp):
            mark_current(javac(folder, *sources), stamp)
    return folder
