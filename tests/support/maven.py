"""Builds a user's Maven project against the published jars, in a repository of the tests' own."""

import functools
import shutil

from support.paths import ROOT, TOOLS
from support.processes import run
from support.tools import missing

REPOSITORY = TOOLS / "m2"
FLAG = f"-Dmaven.repo.local={REPOSITORY}"


@functools.cache
def publish():
    shutil.rmtree(REPOSITORY / "savedmodel", ignore_errors=True)
    run("make", "publish-local", f"GRADLE_FLAGS={FLAG}", cwd=ROOT, timeout=900)
    return REPOSITORY


def package(project):
    if not shutil.which("mvn"):
        missing("Maven is not installed")
    publish()
    run("mvn", "--batch-mode", "--quiet", FLAG, "package", cwd=project, timeout=900)
