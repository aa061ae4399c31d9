"""Runs programs in a root that has only Java, and on file systems that are small or noexec."""

import functools
import glob
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from support import environments, packs
from support.processes import jdks, run

USER = 54321
C_RUNTIME = re.compile(r"ld-linux.*|lib(c|m|dl|rt|pthread|util|gcc_s|stdc\+\+)\.so.*")


@functools.cache
def bubblewrap():
    return shutil.which("bwrap") or environments.conda("bubblewrap", "bubblewrap") / "bin/bwrap"


@functools.cache
def jre(jdk=None, modules="java.base"):
    version = jdk or min(jdks())
    home = jdks()[version].parents[1]

    def link(folder):
        run(home / "bin/jlink", f"--add-modules={modules}", "--output", folder / "jre")

    return packs.cached(f"jre-{version}-{modules}", [home / "release"], link) / "jre"


def linked_to(*programs):
    found = run("ldd", *programs).stdout
    return set(re.findall(r"(/\S+) \(0x", found))


@functools.cache
def _system_files(home):
    """What that Java links to, and the rest of the C and C++ runtimes."""
    found = linked_to(home / "bin/java", *home.glob("lib/**/*.so"))
    found = {path for path in found if not Path(path).resolve().is_relative_to(home)}
    folder = next(Path(path).parent for path in found if path.endswith("/libc.so.6"))
    rest = (path for path in folder.glob("*.so.[0-9]") if C_RUNTIME.fullmatch(path.name))
    return sorted(found | set(map(str, rest)))


def foreign(lines, cache, jdk=None):
    """Which of the libraries that Deployed.java lists are not ours, Java's or the C runtimes'."""
    javas = {Path(path).name for path in linked_to(jre(jdk) / "bin/java")}
    mapped = (Path(line) for line in lines if line.startswith("/"))
    outside = (x for x in mapped if not x.is_relative_to(cache) and not x.is_relative_to("/jre"))
    return [x for x in outside if not C_RUNTIME.fullmatch(x.name) and x.name not in javas]


def only_java(*arguments, read=(), env=None, jdk=None, modules="java.base", temporary=True):
    """A command that runs `java` as an ordinary user, with no home, no shell and no Python.

    `read` maps a path in the root to one outside. Only /tmp can be written, if it is there.
    """
    home = jre(jdk, modules)
    command = [bubblewrap(), "--clearenv", "--unshare-net", "--die-with-parent", "--chdir", "/"]
    shown = {path: path for path in _system_files(home)} | {"/jre": home} | dict(read)
    become = []
    if os.geteuid() == 0:
        shown["/become"] = _become()
        become = ["/become", USER]
    else:
        command += ["--unshare-user", "--uid", USER]
    for inside, outside in shown.items():
        for parent in reversed(Path(inside).parents[:-1]):
            command += ["--dir", parent]
        command += ["--ro-bind", outside, inside]
    command += ["--proc", "/proc", "--dev", "/dev", "--dir", "/sys", "--ro-bind", "/sys", "/sys"]
    command += ["--perms", "1777", "--tmpfs", "/tmp"] if temporary else []
    command += [word for pair in (env or {}).items() for word in ("--setenv", *pair)]
    return [*command, "--remount-ro", "/", *become, "/jre/bin/java", *arguments]


_BECOME = """
#include <grp.h>
#include <stdlib.h>
#include <unistd.h>
int main(int, char** words) {
  const unsigned user = atoi(words[1]);
  return setgroups(0, nullptr) || setgid(user) || setuid(user) || execv(words[2], words + 2);
}
"""


def _become():
    """A program that gives up root. It needs no library, so that any root can run it."""
    build = ["c++", "-static", "-x", "c++", "-", "-o"]
    return (
        packs.cached("become", [__file__], lambda f: run(*build, f / "become", input=_BECOME))
        / "become"
    )


def ordinary_user(*needed):
    """The start of a command that is not root's, and sees these folders wherever they lie."""
    if os.geteuid() != 0:
        return []
    needed = [Path(path).resolve() for path in (*needed, _become().parent)]
    closed = {up for path in needed for up in path.parents if not up.stat().st_mode & 0o001}
    command = [bubblewrap(), "--dev-bind", "/", "/", "--die-with-parent"]
    for folder in sorted(closed):
        command += ["--tmpfs", folder]
    for path in sorted(path for path in needed if closed.intersection(path.parents)):
        command += [word for up in reversed(path.parents[:-1]) for word in ("--dir", up)]
        command += ["--bind", path, path]
    return [*command, _become(), USER]


def without_python(*kept):
    """The start of a command that sees this machine with no Python on it, but for these folders."""
    command = [bubblewrap(), "--dev-bind", "/", "/"]
    for folder in {sys.prefix, sys.base_prefix} - {"/usr"} | set(glob.glob("/usr/lib/python*")):
        command += ["--tmpfs", folder]
    programs = (Path(x).glob("python*") for x in os.get_exec_path() if not x.startswith(sys.prefix))
    for program in {path.resolve() for found in programs for path in found}:
        if sys.base_prefix == "/usr" or not program.is_relative_to(sys.base_prefix):
            command += ["--ro-bind", os.devnull, program]
    return [*command, *(word for folder in kept for word in ("--ro-bind", folder, folder))]


def with_mount(folder, options, *commands):
    """A command that mounts a new file system on the folder, and runs the commands in turn."""
    folder.mkdir(parents=True, exist_ok=True)
    steps = [["mount", "-t", "tmpfs", "-o", f"mode=755,{options}", "tmpfs", folder], *commands]
    script = "\n".join(shlex.join(map(str, step)) for step in steps)
    return ["unshare", "--map-root-user", "--mount", "sh", "-c", script]
