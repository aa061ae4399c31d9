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
    """Returns the jars of the Spark that the module is compiled against, and our two."""
    return Classpaths(*gradle.classpaths("spark"))


def javac(output, source):
    entries = os.pathsep.join(map(str, [*classpaths().ours, *classpaths().spark]))
    run("javac", "--release", "17", "-proc:none", "-cp", entries, "-d", output, source)
    return output


def jars(*more):
    """Lists our jars, and any more, in the form that Spark's --jars takes."""
    return ",".join(map(str, [*classpaths().ours, *more]))
