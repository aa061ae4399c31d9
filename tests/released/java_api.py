"""This module records the public API of a jar, and finds with japicmp what a later jar breaks."""

import functools
import re
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from released import HERE
from support.paths import ROOT, locked
from support.processes import run

_QUICK_START = "-XX:TieredStopAtLevel=1"


class Module(NamedTuple):
    jar: Path
    classpath: str
    """The jar was compiled against these, which hold the supertypes that are not its own."""


def published(checkout):
    """Returns the folders under java/ whose jars users depend on."""
    scripts = sorted(checkout.glob("java/*/build.gradle"))
    return [each.parent.name for each in scripts if "publishing.gradle" in each.read_text()]


def gradle(checkout, *tasks):
    with locked("released"):
        run(ROOT / "gradle/run", "--quiet", *tasks, cwd=checkout, timeout=900)


@functools.cache
def _built():
    """Returns the checkout, once Gradle has built its jars and listed their classpaths."""
    tasks = [f":gateway-{name}:apiClasspaths" for name in published(ROOT)]
    gradle(ROOT, ":japicmpClasspath", *tasks)
    return ROOT


def _japicmp():
    return (_built() / "build/japicmpClasspath.txt").read_text()


def current(name):
    """Returns the module in java/NAME, built from the checkout."""
    jar, classpath = (_built() / f"java/{name}/build/apiClasspaths.txt").read_text().split("\n")
    return Module(Path(jar), classpath)


def write_stubs(jar, output):
    run("java", _QUICK_START, "-cp", _japicmp(), HERE / "Stubs.java", jar, output)
    return output


def _report(old, new):
    """Returns japicmp's XML. Supertypes from other jars are today's on both sides."""
    classpath = new.classpath or new.jar
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.xml")
        jars = ["--old", old, "--new", new.jar]
        classpaths = ["--old-classpath", classpath, "--new-classpath", classpath]
        command = ["java", _QUICK_START, "-cp", _japicmp(), "japicmp.JApiCmp"]
        run(*command, *jars, *classpaths, "--xml-file", report)
        return ElementTree.parse(report).getroot()


def _changes(element, path):
    """Yields the incompatible changes of an element of the report, and those inside it."""
    if element.tag in ("method", "constructor"):
        types = ", ".join(each.get("type") for each in element.findall("parameters/parameter"))
        path += f"#{element.get('name')}({types})"
    elif element.tag == "field":
        path += f"#{element.get('name')}"
    for change in element.findall("compatibilityChanges/compatibilityChange"):
        kinds = [kind for kind in ("source", "binary") if change.get(f"{kind}Compatible") != "true"]
        if kinds:
            yield f"{path}: {change.get('type')} ({' and '.join(kinds)})"
    if element.get("changeStatus") != "REMOVED":  # That its parts went with it is no news.
        for child in element:
            yield from _changes(child, path)


def _is_internal(name):
    return ".internal." in f"{name}."


def _module(jar):
    """Returns a jar's module name and exported packages. An automatic module exports them all."""
    text = run("jar", f"-J{_QUICK_START}", "--describe-module", "--file", jar).stdout
    name, rest = re.search(r"(?m)^([\w.]+)(?:@\S+)? (automatic|jar:.*)$", text).groups()
    if rest != "automatic":
        return name, set(re.findall(r"(?m)^exports (\S+)", text))
    with zipfile.ZipFile(jar) as opened:
        classes = [Path(each) for each in opened.namelist() if each.endswith(".class")]
    return name, {".".join(each.parent.parts) for each in classes}


def _module_changes(old, new):
    """Yields what japicmp does not compare, and a program on the module path relies on."""
    (was, exported), (now, still_exported) = _module(old), _module(new)
    if was != now:
        yield f"module {was}: it is now named {now}"
    for package in sorted(exported - still_exported):
        if not _is_internal(package):
            yield f"module {was}: it no longer exports {package}"


def breaks(old, new):
    """Returns a line for each source or binary break from the jar `old` to the module `new`."""
    found = list(_module_changes(old, new.jar))
    for each in _report(old, new).findall("classes/class"):
        name = each.get("fullyQualifiedName")
        if each.get("changeStatus") != "NEW" and not _is_internal(name):
            found += _changes(each, name)
    return found
