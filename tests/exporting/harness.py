"""Runs a module's `check_NAME(folder)` functions, and records what plain Java must answer."""

import contextlib
import importlib
import io
import pickle
import runpy
import traceback
from pathlib import Path

import numpy as np
import pytest

import gateway
from gateway._inspect import model_report
from gateway._load.options import Options
from support import pages

_calls = []


def plain(value):
    """Nested lists with text as str, from the gateway's values or TensorFlow's."""
    if hasattr(value, "dense_shape"):
        value = gateway.Sparse(*map(np.asarray, (value.indices, value.values, value.dense_shape)))
    for method in ("to_list", "numpy", "tolist"):
        value = getattr(value, method)() if hasattr(value, method) else value
    if isinstance(value, list):
        return list(map(plain, value))
    return value.decode() if isinstance(value, bytes) else value


def close_to(value):
    if isinstance(value, dict):
        return {name: close_to(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(close_to, value))
    return pytest.approx(value, rel=1e-5, abs=1e-6) if isinstance(value, float) else value


def answers(path, inputs, want, signature=None):
    """The model gives `want` through the gateway now, and must give it to plain Java later."""
    want = {name: plain(value) for name, value in want.items()}
    with gateway.load(path) as model:
        got = (model.signatures[signature] if signature else model)(**inputs)
    got = {name: plain(value) for name, value in got.items()}
    assert got == close_to(want), f"{got} != {want}"
    _calls.append((path, signature, inputs, want))


def inspected(path):
    return "\n".join(model_report.describe(str(path), Options()))


def run_example(folder, holding):
    """Runs an example of docs/export.md in the folder. Returns its code, and what it printed."""
    code = pages.example("export.md", "python", holding)
    (folder / "example.py").write_text(code)  # AutoGraph reads a function's source
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as output:
        runpy.run_path(str(folder / "example.py"), run_name="__main__")
    return code, output.getvalue()


@contextlib.contextmanager
def refused(*parts):
    """Expects a GatewayError whose message has each part."""
    with pytest.raises(gateway.GatewayError) as raised:
        yield
    assert all(part in str(raised.value) for part in parts), f"{parts} not in: {raised.value}"


def main(module, folder):
    report = {}
    for key, check in vars(importlib.import_module(f"exporting.{module}")).items():
        name = key.removeprefix("check_")
        if key != name:
            Path(folder, name).mkdir()
            try:
                check(Path(folder, name))
                report[name] = (None, _calls[:])
            except (Exception, pytest.fail.Exception):
                report[name] = (traceback.format_exc(), [])
            _calls.clear()
    Path(folder, f"{module}.pickle").write_bytes(pickle.dumps(report))
