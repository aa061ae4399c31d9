"""Runs programs as on other machines: a Linux as old as the wheels allow, and an arm64 one."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from portable import parts
from support.paths import ROOT
from support.processes import run


@dataclass(frozen=True)
class Machine:
    """`enter` goes before a command, and `python` and `java` are programs that run there."""

    enter: list[object]
    python: Path
    java: Path


def old_java() -> Path:
    """Returns a JDK's `java` that runs on glibc 2.28, and uses the system's libstdc++."""
    return parts.conda("old-java", "--no-deps", "openjdk=17.0.18") / "lib/jvm/bin/java"


def old_libraries() -> Path:
    """Returns a prefix with the C library, the C++ libraries and the zlib of RHEL 8."""
    packages = ["sysroot_linux-64=2.28", "libstdcxx-ng=8.5.0", "libgcc-ng=8.5.0", "libzlib=1.2.11"]
    return parts.conda("old-libraries", "--no-deps", *packages)


def old_root(readable: list[Path], writable: list[Path]) -> list[object]:
    """Returns the start of a command that enters a root with only those libraries and folders.

    The command runs as an ordinary user, with no shell, no /etc and no network.
    """
    old = old_libraries()
    command: list[object] = [parts.conda("bubblewrap", "bubblewrap=0.11.1") / "bin/bwrap"]
    command += ["--unshare-all", "--die-with-parent", "--uid", 1000, "--gid", 1000]
    command += ["--ro-bind", old / "x86_64-conda-linux-gnu/sysroot/lib64", "/lib64"]
    command += ["--ro-bind", old / "lib", "/usr/lib64", "--ro-bind", "/sys", "/sys"]
    command += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for option, folders in ("--ro-bind", readable), ("--bind", writable):
        for folder in folders:
            command += [option, folder, folder]
    return command


def old_linux(readable: list[Path], writable: list[Path]) -> Machine:
    python = parts.python("3.12.15", "2.21")
    enter = old_root([ROOT, *readable], writable)
    # conda's Python would prefer the newer copies that are beside it.
    for name in "libgcc_s.so.1", "libstdc++.so.6":
        if (newer := python.parents[1] / "lib" / name).exists():
            enter += ["--ro-bind", old_libraries() / "lib" / name, newer.resolve()]
    return Machine(enter, python, old_java())


def _extract_debian(folder: Path) -> None:
    assert shutil.which("mmdebstrap"), "The arm64 JRE is Debian's. Run: apt install mmdebstrap"
    options = ["--variant=extract", "--architectures=arm64", "--include=openjdk-17-jre-headless"]
    run("mmdebstrap", *options, "bookworm", folder, timeout=parts.LONG)
    # The emulator does not change the root, so these links would lead to this machine's files.
    for path in list(folder.rglob("*")):
        if path.is_symlink() and os.path.isabs(target := os.readlink(path)):
            path.unlink()
            path.symlink_to(f"{folder}{target}")


def arm64(version: str) -> Machine:
    """This emulator starts each child process in another, so the kernel needs no binfmt_misc."""
    qemu = parts.conda("qemu", "qemu-execve-aarch64=10.2.2") / "bin/qemu-execve-aarch64"
    root = parts.kept("debian-arm64", "bookworm", _extract_debian)
    # The default processor has pointer authentication and SVE, which are very slow to emulate.
    settings = [f"QEMU_EXECVE={qemu}", f"QEMU_LD_PREFIX={root}", "QEMU_CPU=neoverse-n1"]
    # tensorflow-text has arm64 wheels from 2.22 on.
    python = parts.python(version, "2.22", "aarch64")
    java = root / "usr/lib/jvm/java-17-openjdk-arm64/bin/java"
    return Machine(["env", *settings, qemu], python, java)
