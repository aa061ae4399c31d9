"""What an export leaves behind: on the terminal, and in the folder while it runs or is killed."""

import os
import re
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import gateway
from gateway._save import publishing
from support.models import model
from support.paths import TESTS
from support.processes import python, run

# The function runs eagerly for its example, when the new model is written and not yet published.
KILLED = """
    import os, signal, sys, tensorflow as tf, gateway

    def negate(x):
        if tf.executing_eagerly():
            os.kill(os.getpid(), signal.SIGKILL)
        return -x

    gateway.export.save(negate, sys.argv[1], [tf.TensorSpec([None])], examples={"x": [1.0]})
"""
TEST_RUNNERS_OWN = re.compile(r"Running tests under .*|\[ +\w+ +\] .*|-+|Ran 2 tests .*|OK.*|")


def publish(path, content):
    with publishing.staged(path) as folder:
        folder.mkdir()
        (folder / "saved_model.pb").write_text(content)


def test_a_script_exports_and_exits_silently_from_main_and_from_a_test_case(tmp_path):
    done = run(sys.executable, "-P", TESTS / "exporting/script.py", tmp_path)
    _, after_start = done.stderr.split("TensorFlow has started.\n")
    lines = (done.stdout + after_start).splitlines()
    assert [line for line in lines if not TEST_RUNNERS_OWN.fullmatch(line)] == []
    for name in ("in-main", "in-test"):
        with gateway.load(tmp_path / name) as exported:
            answer = exported(words=["b", "z"])
        assert (answer["id"].tolist(), answer["size"].tolist()) == ([2, 3], [0.5, 0.0])


def test_a_killed_export_leaves_the_previous_model_and_the_next_one_tidies_up(tmp_path):
    path = shutil.copytree(model("basic/half_plus_two"), tmp_path / "model")
    assert python(KILLED, path, check=False).returncode == -signal.SIGKILL
    assert len(list(tmp_path.glob(".gateway-scratch-*/model/saved_model.pb"))) == 1
    with gateway.load(path) as previous:
        assert previous(x=[1.0])["y"].tolist() == [2.5]

    publish(tmp_path / "next", "")
    assert sorted(os.listdir(tmp_path)) == ["model", "next"]


def test_a_reader_always_finds_a_model_while_exports_replace_it(tmp_path):
    path = tmp_path / "model"
    publish(path, "a")
    with ThreadPoolExecutor(2) as pool:
        exports = [pool.submit(publish, path, content) for content in "ab" * 20]
        while not exports[-1].done():
            assert path.is_dir()
    assert [export.exception() for export in exports] == [None] * 40
    assert (path / "saved_model.pb").read_text() in ("a", "b")
    assert os.listdir(tmp_path) == ["model"]
