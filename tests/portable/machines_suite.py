"""The portable wheels give TensorFlow's answers on glibc 2.28, and on arm64 under an emulator.

The models and their right answers are made here, by TensorFlow's own Python.
"""

import json
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from portable import machines, parts
from portable.table_without_tools import runnable
from support import models, processes, tuning
from support.paths import BUILD, OTHERS_MODELS, TESTS
from table import java_source, test_table
from table.cases import AVAILABLE, MODULES

CASES = runnable(AVAILABLE)
oracle = test_table.oracle


class Guest:
    """Runs Python and Java on a machine. Each run must succeed, and returns its output."""

    def __init__(self, machine: machines.Machine, cache: Path) -> None:
        self._machine = machine
        self._env = {"GATEWAY_CACHE_DIR": cache, "GATEWAY_PYTHON": machine.python}
        self.errors = ""
        """This is what the last run wrote to stderr."""

    def _run(self, *command: object, **env: object) -> str:
        done = processes.run(
            *self._machine.enter, *command, env=self._env | env, cwd=BUILD, timeout=parts.LONG
        )
        self.errors = done.stderr
        return done.stdout

    def python(self, code: str, *arguments: object) -> str:
        command = [self._machine.python, "-P", "-c", textwrap.dedent(code), *arguments]
        return self._run(*command, PYTHONPATH=TESTS)

    def java(self, main: str, *arguments: object, classes: Path | None = None) -> str:
        (jar, *_) = self._machine.python.parents[1].glob("lib/*/site-packages/gateway/_lib/*.jar")
        entries = [jar, processes.programs(), *([classes] if classes else [])]
        classpath = ":".join(map(str, entries))
        return self._run(self._machine.java, "-cp", classpath, main, *arguments)


@pytest.fixture(scope="module", params=["glibc_2_28", "arm64"])
def guest(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Guest:
    models.build(*MODULES)
    if request.param == "glibc_2_28":
        others = [OTHERS_MODELS] if OTHERS_MODELS.exists() else []
        machine = machines.old_linux([BUILD, *others], [tmp_path_factory.getbasetemp()])
    else:
        machine = machines.arm64("3.12.13")
    return Guest(machine, tmp_path_factory.mktemp("cache"))


@pytest.mark.parametrize("guest", ["glibc_2_28"], indirect=True)
def test_the_old_root_has_no_newer_library_than_rhel_8(guest: Guest) -> None:
    code = """
        import os, sys, gateway
        from gateway._tf.runtime import mapped_files
        gateway.load(sys.argv[1])
        print(os.confstr("CS_GNU_LIBC_VERSION"))
        for path in mapped_files():
            if "libstdc++" in path:
                print(*(name in open(path, "rb").read() for name in (b"_3.4.25", b"_3.4.26")))
    """
    assert guest.python(code, models.model("basic/half_plus_two")) == "glibc 2.28\nTrue False\n"


def assert_right(output: str, oracle: dict[str, Any]) -> None:
    *lines, handles = output.splitlines()[-1 - len(CASES) :]
    wrong = {}
    for case, line in zip(CASES, lines, strict=True):
        outcomes = {way: {case.name: json.loads(line)} for way in test_table.WAYS}
        try:
            test_table.test_each_way_gives_the_same_right_answer(case, outcomes, oracle)
        except AssertionError as error:
            wrong[case.name] = str(error)
    assert (wrong, handles) == ({}, "0")


def test_the_table_is_right_from_python(guest: Guest, oracle: dict[str, Any]) -> None:
    code = "import runpy; runpy.run_module('portable.table_without_tools', run_name='__main__')"
    assert_right(guest.python(code), oracle)


def test_the_table_is_right_from_java(guest: Guest, oracle: dict[str, Any], tmp_path: Path) -> None:
    (tmp_path / "Table.java").write_text(java_source.program(CASES))
    processes.javac(tmp_path, tmp_path / "Table.java", classpath=[processes.programs()])
    assert_right(guest.java("Table", classes=tmp_path), oracle)


def test_a_caller_computes_as_tensorflows_threads_do_and_keeps_its_own_mode(guest: Guest) -> None:
    code = """
        import ctypes, os, sys, numpy as np, gateway
        libm = ctypes.CDLL("libm.so.6")
        upward = {"x86_64": 0x800, "aarch64": 0x400000}[os.uname().machine]
        small, subnormal = np.float32([1e-10]), np.float32([1e-40])
        for thread in "pool", "caller":
            signatures = gateway.load(sys.argv[1], run_on=thread).signatures
            plus_one, is_positive = signatures["plus_one"], signatures["is_positive"]
            plus_one(x=small), is_positive(x=small)  # a first call has a thread of its own
            libm.fesetround(upward)
            answers = {(plus_one(x=small)["y"][0] > 1, is_positive(x=subnormal)["y"][0])
                       for _ in range(4)}
            print(*answers.pop(), len(answers), (small + 1)[0] > 1, (subnormal * 1)[0] > 0)
            libm.fesetround(0)
    """
    assert guest.python(code, models.model("basic/rounding")) == "False False 0 True True\n" * 2


def test_a_thread_sleeps_while_it_waits_for_a_worker(guest: Guest) -> None:
    """glibc 2.28 cannot wait by the steady clock, which native/portable/clockwait.h makes up for.

    A thread with this little stack hands its call over, and waits for it.
    """
    code = """
        import sys, threading, time, gateway
        model = gateway.load(sys.argv[1])

        def wait():
            start, busy = time.monotonic(), time.thread_time()
            try:
                model.signatures["serving_default"].with_timeout(2.5)(n=2**62)
            except gateway.GatewayError as error:
                print(error.code.name, time.monotonic() - start >= 2.5)
            print(time.thread_time() - busy < 0.5, model(n=1000)["i"])

        threading.stack_size(256 << 10)
        thread = threading.Thread(target=wait)
        thread.start()
        thread.join()
    """
    assert guest.python(code, models.model("basic/loop")) == "DEADLINE_EXCEEDED True\nTrue 1000\n"


def rows(folder: Path) -> Path:
    calls, _ = tuning.recorded("rows/steps")
    return tuning.force("rows/steps", folder, [tuning.request(calls["many"], "all")], "rows")


@pytest.mark.parametrize(("name", "tune"), [("rows/steps", rows), ("tuning/ranker", tuning.ranker)])
def test_each_engine_gives_pythons_answers(
    guest: Guest, name: str, tune: Callable[[Path], Path], tmp_path: Path
) -> None:
    code = """
        import pathlib, pickle, sys
        import gateway
        from support import tuning
        calls, outcomes = pickle.loads(pathlib.Path(sys.argv[1]).read_bytes())
        with tuning.load(sys.argv[2]) as loaded:
            before = tuning.engine_runs(loaded)[0]
            # TensorFlow's own softmax of an infinity depends on the machine's kernels.
            with gateway.load(pathlib.Path(sys.argv[1]).parent) as untuned:
                for key, name in (case for case in outcomes if case[1] == "inf"):
                    outcomes[key, name] = untuned.signatures[key](**calls[name])
            print([(key, name) for (key, name), want in outcomes.items()
                   if tuning.differences(loaded.signatures[key], calls[name], want)])
            print(tuning.engine_runs(loaded)[0] > before)
    """
    recorded = models.model(name) / "calls.pickle"
    assert guest.python(code, recorded, tune(tmp_path / "tuned")) == "[]\nTrue\n"


def test_a_tuned_model_gives_pythons_answer_from_java(guest: Guest, tmp_path: Path) -> None:
    code = """
        import sys, tensorflow as tf
        loaded = tf.saved_model.load(sys.argv[1])
        answer = loaded.signatures["serving_default"](text=tf.constant(["a", "b"]))
        print(answer["y"].numpy().tolist())
    """
    want = json.loads(processes.python(code, models.model("tuning/ranker")).stdout)
    got = json.loads(guest.java("CallOnce", tuning.ranker(tmp_path / "tuned"), "text", "a", "b"))
    np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-6)
    # A load that went on without the engine would have warned.
    assert machines.without_emulators_log(guest.errors) == ""


def test_the_arm64_wheel_of_python_3_11_runs_a_model(tmp_path: Path) -> None:
    guest = Guest(machines.arm64("3.11.15"), tmp_path)
    code = "import sys, gateway; print(gateway.load(sys.argv[1])(x=[1, 4])['y'].tolist())"
    assert guest.python(code, models.model("basic/half_plus_two")) == "[2.5, 4.0]\n"
