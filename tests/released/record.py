"""This script records a release's public API in the folder `last`. In the checkout, run:

PYTHONPATH=tests .venv/bin/python -P -m released.record REVISION [--wheel FILE]
"""

import os
import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path

import click

from released import LAST, java_api
from support.paths import ROOT, TESTS
from support.processes import run

_DESCRIBE = """
import pathlib, sys
from released import commands, python_stubs
folder = pathlib.Path(sys.argv[1])
python_stubs.write(folder / "python")
(folder / "commands.json").write_text(commands.as_json(commands.describe(commands.installed())))
"""


def _record_python(package, work, record):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
    run(*pip, "--target", work / "installed", package, timeout=1800)
    # With -S no .pth file runs, so an editable install of the checkout cannot hide the release.
    path = os.pathsep.join(map(str, [work / "installed", TESTS, sysconfig.get_path("purelib")]))
    run(sys.executable, "-S", "-P", "-c", _DESCRIBE, record, env={"PYTHONPATH": path})


def _record_java(source, record):
    (record / "java").mkdir()
    for name, listing in java_api.of_checkout(source).items():
        (record / f"java/{name}.txt").write_text(listing)


@click.command()
@click.argument("revision")
@click.option("--wheel", type=click.Path(exists=True), help="Its wheel, to save building one.")
def main(revision, wheel):
    """Record the public API of the git REVISION in tests/released/last."""
    commit = run("git", "rev-parse", "--short=7", f"{revision}^{{commit}}", cwd=ROOT).stdout.strip()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        source, record = work / "source", work / "record"
        run("git", "archive", "--output", work / "source.tar", commit, cwd=ROOT)
        source.mkdir()
        run("tar", "-xf", work / "source.tar", "-C", source)
        _record_python(wheel or source, work, record)
        _record_java(source, record)
        shutil.rmtree(LAST)
        shutil.copytree(record, LAST)
    click.echo(f"Wrote {LAST}. Commit it.")


if __name__ == "__main__":
    main()
