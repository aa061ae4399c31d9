"""Other Python environments, made in a moment by linking to the packages of this one."""

import shutil
import sys
import sysconfig
from pathlib import Path

from support.paths import TOOLS, is_current, locked, mark_current
from support.processes import run
from support.tools import missing

SITE = Path(sysconfig.get_path("platlib"))
VERSION = sysconfig.get_python_version()
TEXT = ("tensorflow_text",)
GATEWAY = ("gateway", "savedmodel_gateway", "_savedmodel_gateway", "_editable_skbc_savedmodel")


def site_of(python):
    return python.parents[1] / "lib" / f"python{VERSION}" / "site-packages"


def linked(folder, *, without=(), base=sys.executable):
    """A venv of `base` that lacks the entries of site-packages that begin with `without`."""
    run(base, "-m", "venv", "--without-pip", folder)
    python = folder / "bin" / "python"
    for entry in SITE.iterdir():
        if not entry.name.startswith(("__pycache__", *without)):
            (site_of(python) / entry.name).symlink_to(entry)
    return python


def install_files(site, name, files, version="1.0"):
    """Installs a distribution as pip would. `files` maps a path in it to the file to copy."""
    info = site / f"{name}-{version}.dist-info"
    info.mkdir(parents=True, exist_ok=True)
    for path, source in files.items():
        (site / path).parent.mkdir(parents=True, exist_ok=True)
        (site / path).unlink(missing_ok=True)
        shutil.copy(source, site / path)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (info / "RECORD").write_text("".join(f"{path},,\n" for path in files))
    return site


def downloaded(name, fetch, recipe=None):
    """A folder in .tools, which `fetch(folder)` fills at first and when the recipe changes."""
    folder = TOOLS / name
    with locked(name.replace("/", "-")):
        if not is_current(folder, repr(recipe)):
            shutil.rmtree(folder, ignore_errors=True)
            folder.parent.mkdir(parents=True, exist_ok=True)
            fetch(folder)
            mark_current(folder, repr(recipe))
    return folder


def pyspark(release):
    """A folder that holds the pyspark package of a release, with its jars."""

    def fetch(folder):
        pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile"]
        run(*pip, "--target", folder, f"pyspark=={release}", timeout=900)
        # The test models are exported again whenever the list of distributions changes.
        shutil.rmtree(folder / f"pyspark-{release}.dist-info")

    return downloaded(f"pyspark-{release}", fetch)


def create_conda(folder, *arguments):
    if not shutil.which("micromamba"):
        missing("micromamba is not installed")
    channel = ["--override-channels", "--channel=conda-forge"]
    run("micromamba", "create", "--yes", *channel, "--prefix", folder, *arguments, timeout=3600)


def conda(name, *arguments):
    """A prefix in .tools with packages from conda-forge. It skips the test without micromamba."""
    return downloaded(name, lambda folder: create_conda(folder, *arguments), arguments)


def text_for_tensorflow_2_18():
    """A site folder with real op libraries that were built for another TensorFlow."""
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--only-binary=:all:"]
    wanted = ["--python-version=3.11", "tensorflow-text==2.18.1"]
    return downloaded("text-2.18", lambda folder: run(*pip, "--target", folder, *wanted))
