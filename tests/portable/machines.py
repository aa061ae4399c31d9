"""Runs programs as on other machines: a Linux as old as the wheels allow, and an arm64 one."""

from dataclasses import dataclass
from pathlib import Path

from portable import parts
from support import environments, roots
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
    prefix = environments.conda("portable/old-java", "--no-deps", "openjdk=17.0.18")
    return prefix / "lib/jvm/bin/java"


def old_libraries() -> Path:
    """Returns a prefix with the C library, the C++ libraries and the zlib of RHEL 8."""
    packages = ["sysroot_linux-64=2.28", "libstdcxx-ng=8.5.0", "libgcc-ng=8.5.0", "libzlib=1.2.11"]
    return environments.conda("portable/old-libraries", "--no-deps", *packages)


def old_root(readable: list[Path], writable: list[Path]) -> list[object]:
    """Returns the start of a command that enters a root with only those libraries and folders.

    The command runs as an ordinary user, with no shell, no /etc and no network.
    """
    old = old_libraries()
    command: list[object] = [roots.bubblewrap()]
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


def emulator() -> Path:
    return Path(run(ROOT / "native/portable/emulator", timeout=parts.LONG).stdout.strip())


def without_emulators_log(errors: str) -> str:
    """oneDNN misses a file that describes an Arm processor, which the emulator does not provide."""
    return "".join(line for line in errors.splitlines(True) if "MIDR_EL1" not in line)


def arm64(version: str) -> Machine:
    folder = emulator()
    python = parts.python(version, "2.21", "aarch64")
    return Machine([folder / "run"], python, folder / "java/bin/java")
