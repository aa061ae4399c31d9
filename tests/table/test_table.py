"""The table of cases, run from Python, from Java started by Python, and from plain `java`.

Java also runs it in a child process, and in a process that cannot see its files.
"""

import json
import math
import sys

import pytest

from support import far, models
from support.paths import BUILD, TESTS, fingerprint, is_current, mark_current
from support.processes import java, javac, programs, run
from table import java_source
from table.cases import AVAILABLE, CASES, MODULES
from table.spec import ORACLE, Fails

WAYS = ("python", "hosted", "java", "child", "elsewhere")
_ENV = {"PYTHONPATH": TESTS}


def _module(*arguments, env=None):
    return run(sys.executable, "-m", "table.ways", *arguments, env=_ENV | (env or {}), cwd=BUILD)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    models.build(*MODULES)
    folder = tmp_path_factory.mktemp("table")
    (folder / "Table.java").write_text(java_source.program(AVAILABLE))
    javac(folder, folder / "Table.java", classpath=[programs()])
    scratch = tmp_path_factory.mktemp("scratch")
    env = {"TMPDIR": scratch}
    done = {
        "python": _module("python", env=env),
        "hosted": _module("hosted", folder, programs(), env=env),
        # LANG is unset, as it is in most containers.
        "java": java("Table", classpath=[folder], env=env | {"LANG": None, "LC_ALL": None}),
        "child": java("Table", classpath=[folder], env=env | {"GATEWAY_PROCESS": "child"}),
        "elsewhere": java("Table", classpath=[folder], env=env | {"GATEWAY_PROCESS": far.blind()}),
    }
    assert list(scratch.iterdir()) == []
    return done


def _by_case(output):
    lines = output.splitlines()[-1 - len(AVAILABLE) : -1]
    return {case.name: json.loads(line) for case, line in zip(AVAILABLE, lines, strict=True)}


@pytest.fixture(scope="module")
def outcomes(runs):
    return {way: _by_case(done.stdout) for way, done in runs.items()}


@pytest.fixture(scope="module")
def oracle():
    models.build(*MODULES)
    folder = BUILD / "oracle"
    stamp = fingerprint(*sorted(TESTS.glob("table/*.py")), *map(models.source_of, MODULES))
    stamp += str(len(AVAILABLE))
    if not is_current(folder, stamp):
        folder.mkdir(exist_ok=True)
        (folder / "answers").write_text(_module("oracle").stdout)
        mark_current(folder, stamp)
    return _by_case((folder / "answers").read_text())


def _close(got, want):
    """Floats may differ by TensorFlow's rounding, as it optimises a session's graph differently."""
    if isinstance(want, dict):
        return got.keys() == want.keys() and all(_close(got[key], want[key]) for key in want)
    if isinstance(want, list):
        return isinstance(got, list) and len(got) == len(want) and all(map(_close, got, want))
    if isinstance(want, float):
        return math.isclose(got, want, rel_tol=1e-5) or (math.isnan(got) and math.isnan(want))
    return got == want


def _check(outcome, want, from_tensorflow):
    if isinstance(want, Fails):
        assert want.message in outcome.get("message", ""), outcome
        assert outcome["code"] == want.code
        return
    assert "outputs" in outcome, outcome
    if want is ORACLE:
        got = [[name, value] for name, value, _ in outcome["outputs"]]
        assert _close(got, from_tensorflow), (got, from_tensorflow)
    else:
        got = [(name, listed) for name, _, listed in outcome["outputs"]]
        assert got == [(name, v if isinstance(v, list) else [v]) for name, v in want.items()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_each_way_gives_the_same_right_answer(case, outcomes, oracle):
    if case.unavailable:
        pytest.skip(case.unavailable)
    got = outcomes["python"][case.name]
    wants = [case.fails] if case.fails else [step.want for step in case.steps]
    assert len(got) == len(wants), got
    answers = oracle[case.name] or [None] * len(wants)
    for outcome, want, answer in zip(got, wants, answers, strict=True):
        _check(outcome, want, answer)
    for way in WAYS[1:]:
        # As text, so that NaN equals itself and -0.0 differs from 0.0.
        assert json.dumps(outcomes[way][case.name], sort_keys=True) == json.dumps(
            got, sort_keys=True
        )


@pytest.mark.parametrize("way", WAYS)
def test_no_handle_is_left_after_all_cases(runs, way):
    assert runs[way].stdout.splitlines()[-1] == "0"
