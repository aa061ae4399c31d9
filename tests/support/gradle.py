"""Runs Gradle on this checkout, or on a user's project."""

import functools
import os
import shutil
from pathlib import Path

from support.paths import ROOT, locked
from support.processes import run


def _gradle(project, *arguments, **options):
    return run(ROOT / "gradle/run", "--quiet", *arguments, cwd=project, timeout=900, **options)


@functools.cache
def printed(module, task):
    """Runs a task of a module under java/, and reads each line that it prints as a classpath."""
    with locked(module):
        lines = _gradle(ROOT, f":gateway-{module}:{task}").stdout.splitlines()
    return tuple(tuple(map(Path, line.split(os.pathsep))) for line in lines)


def classpaths(module):
    """Builds a module under java/, and returns its counterpart's jars and then its own."""
    return printed(module, "classpaths")[-2:]


def build(project, script, *arguments, **options):
    """Runs a build script, with the checkout's properties so that one daemon serves both."""
    shutil.copy(ROOT / "gradle.properties", project)
    (project / "settings.gradle").touch()
    (project / "build.gradle").write_text(script)
    return _gradle(project, *arguments, **options)
