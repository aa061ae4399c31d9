"""New versions without a restart, from Python. WatchTest.java is the twin."""

import gc
import logging
import shutil
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import gateway
from gateway import _native
from gateway._watch import stamps
from gateway._watch.policy import next_version
from support.models import model
from support.processes import python
from support.versions import QUICK, add
from support.waiting import until


@pytest.fixture(autouse=True)
def _nothing_is_left(monkeypatch):
    monkeypatch.setattr(stamps, "LONG_QUIET", 0.1)
    gc.collect()
    before = gateway.stats()
    yield
    assert gateway.stats() == before
    assert "gateway-watch" not in [thread.name for thread in threading.enumerate()]


@pytest.fixture
def quick_thread_switches():
    """A load would otherwise wait 5 ms for the GIL after each of its system calls."""
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    yield
    sys.setswitchinterval(before)


@pytest.mark.usefixtures("quick_thread_switches")
def test_eight_threads_call_through_50_swaps_a_broken_version_and_a_rollback(tmp_path, caplog):
    def call_without_pause():
        calls = 0
        while not done.is_set():
            result = signature(x=[3.0])
            assert result["y"].tolist() == [3 * result.version]
            seen.add(result.version)
            calls += 1
        return calls

    add(tmp_path, 1)
    done, seen = threading.Event(), set()
    with gateway.watch(tmp_path, interval=QUICK) as watched, ThreadPoolExecutor(8) as pool:
        signature = watched.signatures["serving_default"]
        callers = [pool.submit(call_without_pause) for _ in range(8)]
        try:
            for number in range(1, 51):
                until(lambda n=number: n in seen)
                add(tmp_path, number + 1)
            until(lambda: 51 in seen)
            add(tmp_path, 52, broken=True)
            until(lambda: "Version 52" in caplog.text)
            assert watched.version == 51
            shutil.rmtree(tmp_path / "51")
            until(lambda: watched.version == 50)
        finally:
            done.set()
        metrics = [sum(caller.result() for caller in callers), signature.metrics()]
        assert (metrics[1].calls, metrics[1].errors, metrics[1].version) == (metrics[0], 0, 50)
        assert seen == set(range(1, 52))
        assert watched.run(["y"], {"x": [1.0]}).version == 50


def test_a_half_copied_version_is_reported_once_and_served_when_it_is_whole(tmp_path, caplog):
    caplog.set_level(logging.INFO, "gateway")
    whole = add(tmp_path, 2).rename(tmp_path / "elsewhere")
    add(tmp_path, 1)
    with gateway.watch(tmp_path, interval=QUICK) as watched:
        half = shutil.copytree(whole, tmp_path / "half", ignore=shutil.ignore_patterns("*.index"))
        half.rename(tmp_path / "2")
        until(lambda: caplog.records)
        assert watched(x=[1])["y"] == 1
        shutil.copy2(whole / "variables/variables.index", tmp_path / "2/variables")
        until(lambda: watched.version == 2)
    warning, *_, news = caplog.records
    assert (warning.levelname, news.levelname) == ("WARNING", "INFO")
    assert "it lacks variables/variables.index" in warning.message
    assert caplog.text.count("it lacks") == 1
    assert news.message == f'"{tmp_path}" serves version 2 in place of 1.'


def test_a_version_whose_warm_up_fails_never_serves(tmp_path, caplog):
    shutil.copytree(model("serving/warm/default"), tmp_path / "1")
    with gateway.watch(tmp_path, interval=QUICK) as watched:
        shutil.copytree(model("serving/warm/wrong_input"), tmp_path / "next").rename(tmp_path / "2")
        until(lambda: "failed its warm-up" in caplog.text)
        assert (watched.version, watched(x=[0])["total"]) == (1, 0)


def test_the_last_good_version_stays_when_every_folder_has_gone(tmp_path, caplog):
    add(tmp_path / "models", "007")
    with gateway.watch(tmp_path / "models", interval=QUICK) as watched:
        (tmp_path / "models").rename(tmp_path / "away")
        until(lambda: "Version 7 stays in service" in caplog.text)
        assert watched(x=[1])["y"] == 7
        add(tmp_path / "models", 3)
        until(lambda: watched.version == 3)


def test_a_watch_starts_with_the_newest_that_loads_or_the_pinned_one(tmp_path, caplog):
    for number in (1, 2, 3):
        add(tmp_path, number, broken=number == 3)
    with (
        gateway.watch(tmp_path, interval=QUICK) as newest,
        gateway.watch(tmp_path, version=1, interval=QUICK) as pinned,
    ):
        assert (newest.version, "Version 3" in caplog.text) == (2, True)
        add(tmp_path, 4)
        until(lambda: newest.version == 4)
        assert pinned(x=[1]).version == 1
        (tmp_path / "1/assets/factor.txt").write_text("100\n")
        until(lambda: pinned(x=[1])["y"] == 100)


def test_a_new_version_may_have_other_signatures(tmp_path, monkeypatch):
    """A slow swap would show a version that is reported before it serves."""
    swap = _native.Versions.swap
    monkeypatch.setattr(_native.Versions, "swap", lambda *given: time.sleep(0.2) or swap(*given))
    add(tmp_path, 1)
    with gateway.watch(tmp_path, interval=QUICK, require_compatible=False) as watched:
        signature = watched.signatures["serving_default"]
        shutil.copytree(model("basic/counter"), tmp_path / "next").rename(tmp_path / "2")
        until(lambda: watched.version == 2)
        assert (list(signature.outputs), signature()) == (["count"], {"count": 1})
        assert "weights" in watched.signatures


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("absent", {}, "cannot be watched: No such file"),
        ("3", {}, "has no version folder. Put each version"),
        (".", {"version": 9}, "has no version 9. Pin one of these: 3."),
        (".", {}, 'version 3" has truncated or damaged variables'),
        (".", {"interval": 0}, "longer than zero"),
    ],
)
def test_a_watch_with_nothing_to_serve_is_refused(tmp_path, path, options, message):
    add(tmp_path, 3, broken=True)
    with pytest.raises(gateway.GatewayError, match=message):
        gateway.watch(tmp_path / path, **options)


def test_a_watch_that_nobody_closed_ends_when_it_is_collected(tmp_path):
    add(tmp_path, 1)
    threads = threading.active_count()
    assert gateway.watch(tmp_path, interval=QUICK)(x=[2]).version == 1
    until(lambda: threading.active_count() == threads)


def test_java_follows_an_exported_watch_and_exit_in_mid_swap_is_silent(tmp_path):
    code = """
        import sys, time, gateway, jpype
        from pathlib import Path
        folder = Path(sys.argv[1])
        with gateway.watch(folder, interval=0.001) as watched:
            bundle = gateway.jvm.export(watched)
        (folder / "next").rename(folder / "2")
        inputs = {"x": jpype.JArray(jpype.JFloat)([4])}
        while (result := bundle.call(inputs)).version().getAsLong() == 1:
            pass
        print(result.get("y").toList())
        (folder / "2").rename(folder / "3")
        time.sleep(0.01)
    """
    add(tmp_path, 1)
    add(tmp_path, 2).rename(tmp_path / "next")
    done = python(code, tmp_path)
    assert (done.stdout, done.stderr) == ("[8.0]\n", "")


def test_a_plain_load_names_its_version_if_it_has_one():
    with gateway.load(model("basic/versions")) as a, gateway.load(model("basic/counter")) as b:
        assert (a.version, a().version, b.version, b().version) == (10, 10, None, None)


@pytest.mark.parametrize(
    ("present", "ready", "chosen"),
    [
        ([2, 3, 4], [3, 4], 4),
        ([2, 3], [], None),
        ([2, 3, 4], [3], 3),  # 4 is still growing
        ([1, 2], [1], None),
        ([1, 2], [1, 2], 2),  # it has changed
        ([1], [1], 1),
    ],
)
def test_the_policy_while_version_2_is_served(present, ready, chosen):
    assert next_version(present, ready, 2) == chosen
