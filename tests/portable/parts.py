"""Builds the portable wheels, and installs what they are tried with into .tools/portable."""

import functools
import sys
from pathlib import Path

from support import environments
from support.paths import ROOT, TOOLS
from support.processes import run

FOLDER = TOOLS / "portable"
LONG = 3600
"""A build or a download may take this many seconds."""

_BESIDE_TENSORFLOW = [
    *("openvino==2026.5.*", "JPype1==1.8.*", "click", "google-crc32c", "platformdirs"),
    *("msgspec", "pyelftools", "hypothesis", "pytest", "tensorflow-serving-api==2.19.*"),
]
# pip does not take a platform to include those before it. OpenVINO's arm64 wheel needs glibc 2.35.
_GLIBCS = [f"_2_{minor}" for minor in range(17, 37)]
_ARM64_TAGS = [f"--platform=manylinux{glibc}_aarch64" for glibc in ("2014", *_GLIBCS)]


@functools.cache
def wheel(processor: str, python: str, checkout: Path = ROOT) -> Path:
    """Returns the wheel that serves a Python release, such as "3.13"."""
    oldest = "3.11" if python == "3.11" else "3.12"
    build = checkout / "native/portable/build"
    return Path(run(build, processor, oldest, checkout / "dist", timeout=LONG).stdout.strip())


def python(version: str, tensorflow: str, processor: str = "x86_64") -> Path:
    """Returns a conda-forge Python, such as "3.13.16", with TensorFlow and today's wheel."""
    release = version.rpartition(".")[0]
    wanted = [f"tensorflow=={tensorflow}.*", f"tensorflow-text=={tensorflow}.*"]
    wanted += _BESIDE_TENSORFLOW
    is_foreign = processor == "aarch64"

    def install(folder: Path, *arguments: object) -> None:
        if is_foreign:
            site = folder / f"lib/python{release}/site-packages"
            target = [*_ARM64_TAGS, f"--python-version={release}", "--upgrade", "--target", site]
        pip = [sys.executable if is_foreign else folder / "bin/python", "-m", "pip", "install"]
        options = ["--no-compile", "--only-binary=:all:", *(target if is_foreign else [])]
        run(*pip, *options, *arguments, timeout=LONG)

    def fill(folder: Path) -> None:
        platform = "linux-aarch64" if is_foreign else "linux-64"
        environments.create_conda(folder, f"--platform={platform}", f"python={version}", "pip")
        install(folder, *wanted)

    name = f"portable/test-{release}{'-aarch64' * is_foreign}"
    folder = environments.downloaded(name, fill, (version, wanted))
    install(folder, "--no-deps", "--force-reinstall", wheel(processor, release))
    return folder / "bin/python"
