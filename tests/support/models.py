"""Exports the models in tests/models with TensorFlow's own Python, in a child process.

Each function `export_NAME(path)` of a module there makes build/models/MODULE/NAME. They are kept
until the module or a package changes. Run as a program, this builds those that JUnit reads.
"""

import functools
import importlib
import shutil
import sys

from support.paths import BUILD, ROOT, TESTS, fingerprint, is_current, locked, mark_current
from support.processes import run

FOLDER = BUILD / "models"


def source_of(module):
    return TESTS / "models" / f"{module}.py"


@functools.cache
def _stamp(module):
    return fingerprint(
        *map(source_of, (module, "__init__", "legacy")), ROOT / "examples/tokenizer/export.py"
    )


def build(*modules):
    with locked("models"):
        if stale := [name for name in modules if not is_current(FOLDER / name, _stamp(name))]:
            code = "import sys, support.models; support.models.export(sys.argv[1:])"
            run(sys.executable, "-c", code, *stale, env={"PYTHONPATH": TESTS}, timeout=900)
            for name in stale:
                mark_current(FOLDER / name, _stamp(name))


def model(name):
    """The path of "MODULE/NAME"."""
    build(name.partition("/")[0])
    return FOLDER / name


def export(modules):
    for name in modules:
        shutil.rmtree(FOLDER / name, ignore_errors=True)
        (FOLDER / name).mkdir(parents=True)
        for key, function in vars(importlib.import_module(f"models.{name}")).items():
            if key.startswith("export_"):
                function(FOLDER / name / key.removeprefix("export_"))


if __name__ == "__main__":
    build("basic", "busy", "serving", "state", "text")
