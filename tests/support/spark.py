"""Builds gateway-spark, and compiles programs against it."""

import os
from pathlib import Path
from typing import NamedTuple

from support import gradle
from support.processes import run

LOOPBACK = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost"}


class Classpaths(NamedTuple):
    spark: tuple[Path, ...]
    ours: tuple[Path, ...]


def classpaths():
    """The Spark that the module is compiled against, which Gradle fetches, and our two jars."""
    return Classpaths(*gradle.classpaths("spark"))


def javac(output, source):
    entries = os.pathsep.join(map(str, [*classpaths().ours, *classpaths().spark]))
    run("javac", "--release", "17", "-proc:none", "-cp", entries, "-d", output, source)
    return output


def jars(*more):
    """For --jars."""
    return ",".join(map(str, [*classpaths().ours, *more]))
