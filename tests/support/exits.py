"""The ways in which a process can end, for the tests to try once and the soak many times."""

import re
import signal
import subprocess
import sys

from support.models import model
from support.paths import TESTS
from support.processes import TIMEOUT, environment, java_command, programs, run

JAVA = {"return": 0, "exit": 3, "throw": 1, "SIGTERM": 143, "SIGINT": 130}
PYTHON = [
    "global",
    "main",
    "cycle",
    "daemon",
    "everywhere jvm",
    "everywhere tensorflow",
    "everywhere jvm tensorflow",
]

_UNCAUGHT = r'Exception in thread "main" java.lang.IllegalStateException: .*\n\tat Exits.main.*\n'


def _default_interrupt():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs inherit it ignored


def start(command, env=None, **options):
    return subprocess.Popen(
        list(map(str, command)),
        env=environment(**(env or {})),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=_default_interrupt,
        **options,
    )


def finish(process):
    try:
        return process.communicate(timeout=TIMEOUT)
    finally:
        process.kill()


def check_java(how, folder, jdk=None):
    paths = model("text/tokenizer"), model("basic/loop")
    process = start(java_command("Exits", how, *paths, classpath=[programs()], jdk=jdk), cwd=folder)
    if how.startswith("SIG"):
        assert process.stdout.readline() == "ready\n", finish(process)
        process.send_signal(signal.Signals[how])
    output, errors = finish(process)
    assert re.fullmatch(_UNCAUGHT if how == "throw" else "", errors), errors
    assert output.endswith("hook [[[a], [[UNK]]]] [[[a], [[UNK]]]]\n"), output
    assert process.returncode == JAVA[how]
    assert list(folder.iterdir()) == []  # no hs_err file


def check_python(scenario, folder):
    where, *extras = scenario.split()
    paths = model("text/tokenizer"), model("basic/loop")
    script = TESTS / "support" / "exit_script.py"
    done = run(sys.executable, "-P", script, where, *paths, *extras, cwd=folder, check=False)
    lines = done.stderr.splitlines()
    if "tensorflow" in extras:  # its import logs for itself
        lines = [line for line in lines if not re.match(r"I0000 |WARNING: All log|To enable", line)]
    assert (done.stdout, lines) == ("ready\n", []), done
    assert done.returncode == (3 if where in ("main", "everywhere") else 0), done
    assert list(folder.iterdir()) == []


_IN_THE_ENGINE = """
import sys, threading, time, gateway

def calls():
    while True:
        model(text=["a"] * 5000)

def loads():
    while True:
        gateway.load(sys.argv[1]).close()

model = gateway.load(sys.argv[1])
for work in calls, calls, loads:
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.5)
sys.exit(3)
"""


def check_engine(language, folder, tuned):
    """The process lingers once the engine's static objects are gone, so that any use shows."""
    linger = folder / "linger.so"
    run("c++", "-shared", "-fPIC", TESTS / "ops/linger.cc", "-o", linger)
    if language == "Java":
        command = java_command("ExitsInEngine", linger, tuned, classpath=[programs()])
    else:
        code = f"import ctypes; ctypes.CDLL({str(linger)!r}){_IN_THE_ENGINE}"
        command = [sys.executable, "-c", code, tuned]
    done = run(*command, cwd=folder, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (3, "gone\n", ""), done
