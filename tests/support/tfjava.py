"""Compiles and runs one source against the real TensorFlow Java, or against gateway-tfjava."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from support import gradle
from support.paths import TOOLS
from support.processes import java_command, run


class Classpaths(NamedTuple):
    real: tuple[Path, ...]
    ours: tuple[Path, ...]


FLAGS = (
    f"-Dgateway.python={sys.executable}",
    f"-Dorg.bytedeco.javacpp.cachedir={TOOLS / 'javacpp'}",  # where the real one unpacks 700 MB
)


def classpaths():
    """Returns each side's whole classpath. Gradle fetches the one, and builds the other."""
    return Classpaths(*gradle.classpaths("tfjava"))


def tribuo():
    """Returns Tribuo's jars, without TensorFlow Java. The first is its TensorFlow module."""
    return gradle.printed("tfjava", "tribuoClasspath")[-1]


def javac(classpath, output, *sources, **options):
    entries = os.pathsep.join(map(str, classpath))
    return run("javac", "--release", "17", "-cp", entries, "-d", output, *sources, **options)


def java(classpath, main, *arguments, flags=(), **options):
    """Runs a class on exactly that classpath, without even the core jar added."""
    return run(*java_command(main, *arguments, jar=classpath, flags=[*FLAGS, *flags]), **options)
