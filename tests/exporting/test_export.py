"""Reports the checks in tests/exporting, and repeats their calls from plain Java."""

import ast
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from exporting.harness import close_to
from support.paths import TESTS
from support.processes import java, javac, programs, python
from table import java_source
from table.spec import Call

_RUN = """
    import sys
    from exporting.harness import main
    for module in sys.argv[2:]:
        main(module, sys.argv[1])
"""


def _checks(module):
    tree = ast.parse((TESTS / "exporting" / f"{module}.py").read_text())
    names = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
    return [name.removeprefix("check_") for name in names if name.startswith("check_")]


def _in_java(folder, calls):
    """The outcome of each call, in a model loaded for it."""
    cases = [
        SimpleNamespace(path=path, tags=(), libraries=(), steps=[Call(inputs, signature)])
        for path, signature, inputs, _ in calls
    ]
    (folder / "Table.java").write_text(java_source.program(cases))
    javac(folder, folder / "Table.java", classpath=[programs()])
    *lines, _ = java("Table", classpath=[folder]).stdout.splitlines()
    return [json.loads(line)[0] for line in lines]


def _report(folder, *modules):
    """For each check, its traceback if it failed, and what Java gave beside what it should."""
    python(_RUN, folder, *modules, env={"PYTHONPATH": TESTS}, timeout=900)
    report = {}
    for module in modules:
        report |= pickle.loads((folder / f"{module}.pickle").read_bytes())
    outcomes = iter(_in_java(folder, [call for _, calls in report.values() for call in calls]))
    return {
        name: (failure, [(next(outcomes), call[-1]) for call in calls])
        for name, (failure, calls) in report.items()
    }


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """From two processes at once, since each spends most of a minute on one core."""
    with ThreadPoolExecutor() as pool:
        exports = pool.submit(_report, tmp_path_factory.mktemp("exports"), "saves", "signs")
        transforms = pool.submit(_report, tmp_path_factory.mktemp("transforms"), "transforms")
    return exports.result() | transforms.result()


@pytest.mark.parametrize(
    "check",
    [
        pytest.param(check, id=f"{module}-{check}")
        for module in ("saves", "signs", "transforms")
        for check in _checks(module)
    ],
)
def test_in_python_and_from_plain_java(report, check):
    failure, pairs = report[check]
    if failure:
        pytest.fail(failure, pytrace=False)
    for outcome, want in pairs:
        assert "outputs" in outcome, outcome
        assert {name: listed for name, _, listed in outcome["outputs"]} == close_to(want)
