"""However a process ends, it does so at once, silently, and with its own exit code."""

import os
import shutil
import signal
import subprocess
import sys
import textwrap

import pytest

from support import exits
from support.models import model
from support.paths import TESTS
from support.processes import java, java_command, jdks, programs, python, run


@pytest.mark.parametrize("jdk", jdks())
@pytest.mark.parametrize("how", exits.JAVA)
def test_a_busy_jvm_ends_cleanly_and_its_hooks_can_use_models(how, jdk, tmp_path):
    exits.check_java(how, tmp_path, jdk)


@pytest.mark.parametrize("jdk", jdks())
@pytest.mark.parametrize("how", ["return", "exit"])
def test_a_load_that_ends_after_the_jvm_has_gone_does_no_harm(how, jdk, tmp_path):
    run("c++", "-shared", "-fPIC", TESTS / "ops/linger.cc", "-o", tmp_path / "linger.so")
    folder = shutil.copytree(model("basic/half_plus_two"), tmp_path / "model")
    settings = folder / "assets.extra/gateway_settings.json"
    settings.parent.mkdir()
    os.mkfifo(settings)  # the load waits here, in Python, until this test closes it
    arguments = ["EndsDuringLoad", tmp_path / "linger.so", folder, how]
    command = java_command(*arguments, classpath=[programs()], jdk=jdk)
    process = exits.start(command, cwd=tmp_path, stdin=subprocess.PIPE)
    with settings.open("w"):
        process.stdin.close()
        process.stdin = None
        assert process.stdout.readline() == "gone\n"
    assert (exits.finish(process), process.returncode) == (("", ""), 0)


@pytest.mark.parametrize("scenario", exits.PYTHON)
def test_python_ends_silently_with_models_left_open(scenario, tmp_path):
    exits.check_python(scenario, tmp_path)


@pytest.mark.parametrize("how", exits.MID_CALL)
def test_nothing_crashes_or_hangs_in_the_middle_of_a_call(how, tmp_path):
    exits.check_mid_call(how, tmp_path)


def test_pytest_ends_silently_with_a_jvm_and_an_open_model(tmp_path):
    test = f"""
        import gateway, jpype

        def test_it():
            global bundle
            bundle = gateway.jvm.export(gateway.load({str(model("text/tokenizer"))!r}))
            assert bundle.call({{"text": jpype.JArray(jpype.JString)(["a"])}}).size() == 1
    """
    (tmp_path / "test_user.py").write_text(textwrap.dedent(test))
    done = run(sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", cwd=tmp_path)
    assert ("1 passed" in done.stdout, done.stderr) == (True, "")


@pytest.mark.parametrize("jvm", ["", "jvm"])
def test_ctrl_c_interrupts_a_long_call_and_closing_ends_its_work(jvm):
    code = """
        import sys, threading, time, gateway
        if sys.argv[2]:
            gateway.jvm.start()
        model = gateway.load(sys.argv[1])

        def announce():
            while model.signatures["entered"]()["calls"] == 0:
                time.sleep(0.01)
            print("looping", flush=True)

        threading.Thread(target=announce).start()
        try:
            model(n=2**62)
        except KeyboardInterrupt:
            print("interrupted, and then", model(n=5)["i"])
        model.close()
        assert gateway.stats().handles == 0
    """
    process = exits.start([sys.executable, "-c", textwrap.dedent(code), model("basic/loop"), jvm])
    assert process.stdout.readline() == "looping\n"
    process.send_signal(signal.SIGINT)
    output, errors = exits.finish(process)
    assert (output, process.returncode) == ("interrupted, and then 5\n", 0)
    # TensorFlow warns as Ctrl-C or closing stops the loop, from 2.22 with sources and a banner.
    own = "CANCELLED", "assertion failed", "cancelled dequeue"
    own += "[[", "Source Location Trace", "tensorflow/core/", "absl::InitializeLog"
    assert [x for x in errors.splitlines() if x and not any(word in x for word in own)] == []


def test_sigterm_still_ends_a_python_that_started_a_jvm():
    code = "import os, time, gateway; gateway.jvm.start(); os.kill(os.getpid(), 15); time.sleep(60)"
    assert python(code, check=False).returncode == -signal.SIGTERM


def test_an_archive_is_cleaned_up_when_work_outlasts_the_exit(tmp_path):
    code = """
        import sys, time, gateway
        call = gateway.load(sys.argv[1]).call_async(n=2000)
        time.sleep(0.5)
        call.close()
    """
    archive = shutil.make_archive(tmp_path / "chain", "zip", model("busy/chain"))
    (tmp_path / "tmp").mkdir()
    python(code, archive, env={"TMPDIR": tmp_path / "tmp"})
    assert list((tmp_path / "tmp").iterdir()) == []


def test_an_archive_is_cleaned_up_at_exit_if_its_model_is_still_open(tmp_path):
    code = """
        import ctypes, sys, gateway
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(gateway.load(sys.argv[1])))  # never collected
    """
    python(code, model("basic/archives/bare.zip"), env={"TMPDIR": tmp_path})
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("jdk", jdks())
def test_the_first_load_may_come_after_the_exit_has_begun(jdk, tmp_path):
    done = java("FirstInHook", model("text/tokenizer"), "text", "a", jdk=jdk, cwd=tmp_path)
    assert (done.stdout, done.stderr, list(tmp_path.iterdir())) == ("[[[a]]]\n", "", [])
