"""The ways in which a process can end, for the tests to try once and the soak many times."""

import contextlib
import functools
import os
import random
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from support.models import model
from support.paths import TESTS
from support.processes import TIMEOUT, environment, java, java_command, programs, run
from support.waiting import until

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
    check_ending(how, process)
    assert list(folder.iterdir()) == []  # no hs_err file


def check_ending(how, process, wrapped=False):
    """Follows Exits.java, which is the process or else its child."""
    if how.startswith("SIG"):
        assert process.stdout.readline() == "ready\n", finish(process)
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        os.kill(int(children.read_text()) if wrapped else process.pid, signal.Signals[how])
    output, errors = finish(process)
    assert re.fullmatch(_UNCAUGHT if how == "throw" else "", errors), errors
    assert output.endswith("hook [[[a], [[UNK]]]] [[[a], [[UNK]]]]\n"), output
    assert process.returncode == JAVA[how]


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


_INTERRUPTED = """
import signal, sys, gateway

model = gateway.load(sys.argv[1])
signal.signal(signal.SIGTERM, lambda *_: (model.close(), print("closed", flush=True)))
print(model.signatures["gated"](first="begun", second="go")["y"] > 0)
"""

_DAEMONS = """
import random, sys, threading, time, gateway

def calls(call):
    while True:
        try:
            call(n=int(sys.argv[2]))
        except gateway.GatewayError:
            time.sleep(0.01)

chain = gateway.load(sys.argv[1]).signatures["serving_default"]
for call in chain, chain, chain.with_timeout(0.05):
    threading.Thread(target=calls, args=[call], daemon=True).start()
time.sleep(random.random() * 0.6)
sys.exit(3)
"""


def _ctrl_c(folder):
    request = folder / "request.json"
    os.mkfifo(request)  # it is read once the model has loaded
    command = Path(sys.executable).with_name("gateway"), "run", model("busy/chain"), request
    process = start(command, cwd=folder)
    request.write_text('{"inputs": {"n": 1024}}')
    until(lambda: any("gateway-worker" in name for name in _thread_names(process)))
    time.sleep(random.random() * 0.6)  # so that it meets the first run at different stages
    process.send_signal(signal.SIGINT)
    ending = finish(process), process.returncode
    assert ending == (("", "\nAborted!\n"), 1), ending


def _thread_names(process):
    with contextlib.suppress(OSError):
        yield from (path.read_text() for path in Path(f"/proc/{process.pid}/task").glob("*/comm"))


def _close_in_a_handler(folder):
    for pipe in "begun", "go":
        os.mkfifo(folder / pipe)
    process = start([sys.executable, "-c", _INTERRUPTED, model("busy/chain")], cwd=folder)
    watchdog = threading.Timer(TIMEOUT, process.kill)  # a handler that waits would never print
    watchdog.start()
    try:
        _read_pipe(folder / "begun")
        process.terminate()
        assert process.stdout.readline() == "closed\n", finish(process)
        _read_pipe(folder / "go")
        ending = finish(process), process.returncode
    finally:
        watchdog.cancel()
        process.kill()
    assert ending == (("True\n", ""), 0), ending


def _read_pipe(path):
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as pipe:
        until(lambda: pipe.read(1))


def _daemons(size, folder):
    done = run(sys.executable, "-c", _DAEMONS, model("busy/chain"), size, cwd=folder, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (3, "", ""), done


def _in_java(how, folder):
    done = java("MidCall", how, model(f"busy/{how}"), cwd=folder, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (3, "ok\n", ""), done


def _while_python_starts(folder):
    command = java_command("CallOnce", model("text/tokenizer"), "text", "a", classpath=[programs()])
    process = start(command, cwd=folder)
    until(lambda: "libpython" in Path(f"/proc/{process.pid}/maps").read_text())
    time.sleep(random.random() * 0.5)
    process.terminate()
    output, errors = finish(process)
    assert (errors, list(folder.iterdir())) == ("", []), errors
    assert process.returncode == 143 or (process.returncode, output) == (0, "[[[a]]]\n")


MID_CALL = {
    "SIGTERM while Python starts in a JVM": _while_python_starts,
    "Ctrl-C in gateway run": _ctrl_c,
    "close in a signal handler": _close_in_a_handler,
    "daemon threads in short calls": functools.partial(_daemons, 96),
    "daemon threads in long calls": functools.partial(_daemons, 1024),
    "a JVM in long calls": functools.partial(_in_java, "chain"),
    "a Java thread with little stack": functools.partial(_in_java, "deep_stack"),
}


def check_mid_call(how, folder):
    MID_CALL[how](folder)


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
