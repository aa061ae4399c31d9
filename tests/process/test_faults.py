"""What a JVM sees when the process that runs its models dies, misbehaves or is left behind."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gateway._java.environment import build, version
from support import far
from support.models import model
from support.op_libraries import op_library
from support.processes import environment, java, java_command, programs
from support.waiting import until

CHILD = {"GATEWAY_PROCESS": "child"}
HALF = "basic/half_plus_two"
AFTER = """
meta_graphs {
  meta_info_def { tags: "serve" }
  graph_def {
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: %s } } }
    %s
  }
  signature_def { key: "serving_default" value {
    inputs { key: "x" value { name: "x:0" dtype: %s tensor_shape { unknown_rank: true } } }
    outputs { key: "y" value { name: "y:0" dtype: %s tensor_shape { unknown_rank: true } } }
  } }
}
"""
SAME = """node { name: "y" op: "Identity" input: ["x", "^first"]
                 attr { key: "T" value { type: DT_FLOAT } } }"""
NOTHING = 'node { name: "first" op: "NoOp" }'
ABORT = 'node { name: "first" op: "Abort" attr { key: "error_msg" value { s: "last words" } } }'
PRINT = """
    node { name: "text" op: "Const" attr { key: "dtype" value { type: DT_STRING } }
           attr { key: "value" value { tensor { dtype: DT_STRING string_val: "printed" } } } }
    node { name: "first" op: "PrintV2" input: "text"
           attr { key: "output_stream" value { s: "stdout" } } }
"""


def graph(folder, nodes, dtype="DT_FLOAT"):
    folder.mkdir(parents=True)
    (folder / "saved_model.pbtxt").write_text(AFTER % (dtype, nodes, dtype, dtype))
    return folder


def survives(*arguments, env=CHILD):
    return java("Survives", *arguments, env=env).stdout.splitlines()


@pytest.fixture(params=["child", "elsewhere"])
def either(request):
    command = far.command(*far.stdio())
    return {"GATEWAY_PROCESS": "child" if request.param == "child" else command}


def test_a_crash_fails_the_calls_in_flight_and_only_written_state_is_not_reloaded(tmp_path):
    models = (
        graph(tmp_path / "bad", ABORT + SAME),
        *map(model, (HALF, "basic/counter", "basic/loop")),
    )
    crashed, in_flight, half, only_read, written, status, again, stats = survives("crash", *models)
    for line in crashed, in_flight:
        assert line.startswith("UNAVAILABLE The process that runs the models")
        assert "status 134 (a crash). Its last output:" in line
        assert "last words" in line
    assert (half, only_read, again) == ("[4.0]", "[1]", "[1]")
    assert written.startswith("FAILED_PRECONDITION Calls have written this model's state")
    assert "Load the model again" in status
    assert stats == "Stats[models=0, handles=0, nativeBytes=0]"


def test_a_reload_takes_the_same_version_and_refuses_other_weights(tmp_path, either):
    kept, replaced = survives("changed", tmp_path, model("basic/counter"), env=either)
    assert kept == "[1] 1"
    assert replaced.startswith("FAILED_PRECONDITION This model's process has ended")
    assert 'Model "replaced" has been changed since it was first loaded' in replaced


def test_a_library_that_was_loaded_for_good_is_loaded_again(tmp_path, either):
    folder = graph(tmp_path / "m", 'node { name: "y" op: "AddOne" input: "x" }', "DT_INT32")
    assert survives("library", op_library("add_one"), folder, env=either) == ["[5]"]


def test_a_watch_goes_on_with_its_pin_and_listeners_and_rejects_a_version_that_crashes(
    tmp_path, either
):
    for name, first in {"1": NOTHING, "good": NOTHING, "aborting": ABORT}.items():
        graph(tmp_path / name, first + SAME)
    swap, rejection, served, pinned = survives("watch", tmp_path, env=either)
    assert (swap, served, pinned) == ("version 2 2", "2 [4.0]", "1 OptionalLong[1]")
    assert rejection.startswith("The process ended twice while it loaded or checked this version")


def test_a_watch_whose_version_has_gone_resumes_only_with_the_same_signatures(tmp_path):
    for name in "same/1", "same/next", "other/1":
        graph(tmp_path / name, NOTHING + SAME)
    shutil.copytree(model("basic/counter"), tmp_path / "other/next")
    archive = shutil.make_archive(tmp_path / "half", "zip", model(HALF))
    early, same, other, zipped = survives("gone", tmp_path / "same", tmp_path / "other", archive)
    assert early.startswith("UNAVAILABLE The model is waiting to be loaded in a new process")
    assert same == "2"
    assert "It has other signatures than version 1, which has been removed" in other
    assert "not be loaded in the new one. The model's file system has been closed" in zipped


def test_the_pause_before_a_new_start_grows():
    pauses = list(map(int, survives("pauses", model(HALF))))
    assert all(pause >= least for pause, least in zip(pauses, (100, 200, 400, 800), strict=True))


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_far_side_outlives_the_shutdown_hooks_and_then_ends(tmp_path, ending):
    archive = shutil.make_archive(tmp_path / "half", "zip", model(HALF))
    (temporary := tmp_path / "tmp").mkdir()
    flags = [f"-Djava.io.tmpdir={temporary}"]
    command = java_command("Survives", "hold", archive, classpath=[programs()], flags=flags)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = ["env", "--default-signal", *command]
    with subprocess.Popen(command, env=environment(**CHILD), process_group=0, **pipes) as near:
        pid = int(near.stdout.readline())
        assert list(temporary.iterdir())
        if ending:  # a terminal and a service manager signal the whole group
            (os.kill if ending == signal.SIGKILL else os.killpg)(near.pid, ending)
            near.wait()
        assert near.communicate()[0] == ("" if ending == signal.SIGKILL else "[4.0] true\n")
    until(lambda: has_ended(pid))
    assert list(temporary.iterdir()) == []


def test_what_a_model_prints_goes_to_standard_error(tmp_path):
    done = java("Survives", graph(tmp_path / "m", PRINT + SAME), "child")
    assert (done.stdout, done.stderr) == ("[4.0]\n", "printed\n")


def writing(data, then=""):
    """A far side that answers its first input with these bytes."""
    greeting = f"savedmodel-gateway stdio {build()}\n".encode().hex()
    code = (
        f"import os, sys; os.write(1, bytes.fromhex('{greeting}')); os.read(0, 1);"
        f"os.write(1, bytes.fromhex('{data.hex()}')); {then}"
    )
    return far.command(sys.executable, "-c", code)


def test_each_way_of_not_being_a_gateway_has_its_error(tmp_path):
    reply = b"\0\xf5\xc1\xff\3" + (1).to_bytes(8, "little") + b"\0" + (9).to_bytes(4, "little")
    wait = "sys.stdin.buffer.read()"
    wanted = {
        "docker": ("FAILED_PRECONDITION", "no runtime jar on the classpath", "linux-aarch64"),
        "dokcer": ("FAILED_PRECONDITION", "cannot be started", "is child, docker, wsl, a command"),
        "ssh 'host": ("INVALID_ARGUMENT", "quotation mark that is not closed"),
        "sh -c 'echo Welcome!; cat'": ("FAILED_PRECONDITION", 'wrote "Welcome!" to its standard'),
        "sh -c 'echo no daemon >&2; exit 125'": ("status 125", "Its last output: no daemon"),
        "echo savedmodel-gateway stdio 9.9 (interface 99)": (
            "FAILED_PRECONDITION",
            f"has savedmodel-gateway 9.9, but the gateway-core jar is {version()}",
        ),
        rf"printf 'savedmodel-gateway stdio {build()}\r\n'": ("has a terminal",),
        writing(b"Downloading 5%", wait): ("UNAVAILABLE", 'wrote "Downloading 5%" to its standard'),
        writing(reply + b"cut"): ("UNAVAILABLE", "its last message is truncated"),
        writing(reply + b"cut" + reply * 2, wait): ("UNAVAILABLE", "truncated or damaged"),
    }
    lines = survives(model(HALF), *wanted, env={})
    for line, words in zip(lines, wanted.values(), strict=True):
        assert all(word in line for word in words), line
