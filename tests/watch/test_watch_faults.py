"""What must neither end a watch nor mislead it."""

import contextlib
import logging
import os
import shutil
import tempfile
import threading

import pytest

import gateway
from gateway import GatewayError, StatusCode
from gateway._watch import policy, polling, stamps
from support import full_heap
from support.models import model
from support.processes import java, python
from support.versions import QUICK, add, after_three_looks, publish
from support.waiting import until

pytestmark = pytest.mark.usefixtures("nothing_is_left")


def blocked(parent, number):
    """Its load waits for ever to open a pipe, which nothing can cancel."""
    draft = shutil.copytree(model("serving/scaled"), parent / "draft")
    (draft / "assets/factor.txt").unlink()
    os.mkfifo(draft / "assets/factor.txt")
    return draft.rename(parent / str(number)) / "assets/factor.txt"


@pytest.mark.parametrize("check", full_heap.CHECKS)
def test_a_full_heap_ends_no_thread_and_loses_no_call(tmp_path, check):
    full_heap.check_full_heap(check, tmp_path)


def test_no_error_in_a_look_or_in_the_log_ends_pythons_watch(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise MemoryError

    add(tmp_path, 1)
    with gateway.watch(tmp_path, interval=QUICK) as watched:
        monkeypatch.setattr(logging.getLogger("gateway"), "filters", [fail])
        with monkeypatch.context() as patch:
            patch.setattr(polling.Poller, "poll", fail)
            until(lambda: "MemoryError" in str(watched.status().problem))
        add(tmp_path, 3, broken=True)
        add(tmp_path, 2)
        until(lambda: watched.version == 2)
        assert after_three_looks(watched).problem is None


@pytest.mark.parametrize("unload_first", [False, True])
@pytest.mark.parametrize("name", ["warm_up", "init"])
def test_a_load_that_never_ends_is_given_up_at_its_limit(tmp_path, name, unload_first):
    add(tmp_path, 1)
    with gateway.watch(
        tmp_path,
        interval=QUICK,
        load_timeout=1.5,
        unload_first=unload_first,
        require_compatible=False,
    ) as watched:
        models = gateway.stats().models
        publish(tmp_path, 2, f"serving/endless/{name}")
        until(lambda: 2 in watched.status().rejected)
        assert "given up at its time limit of 1.5 s" in watched.status().rejected[2]
        assert watched(x=[1])["y"] == 1
        add(tmp_path, 3)
        until(lambda: watched.version == 3 and gateway.stats().models == models)
        until(lambda: "gateway-load" not in [thread.name for thread in threading.enumerate()])


def test_a_load_that_cannot_be_stopped_is_left_behind_and_freed_when_it_ends(tmp_path):
    add(tmp_path, 1)
    with gateway.watch(tmp_path, interval=QUICK, load_timeout=1.5) as watched:
        before, pipe = gateway.stats(), blocked(tmp_path, 2)
        until(lambda: 2 in watched.status().rejected)
        add(tmp_path, 3)
        until(lambda: watched.version == 3)

        def is_freed():
            with contextlib.suppress(OSError):
                os.close(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK))
            return gateway.stats() == before

        until(is_freed)


@pytest.mark.parametrize("remedy", ["remove", "pin", "close"])
def test_an_operator_need_not_wait_for_the_limit(tmp_path, remedy):
    add(tmp_path, 1)
    models = gateway.stats().models
    with gateway.watch(tmp_path, interval=QUICK) as watched:
        publish(tmp_path, 2, "serving/endless/warm_up")
        until(lambda: gateway.stats().models == models + 2)
        assert watched.status().loading == 2
        if remedy == "close":
            watched.close()
            assert gateway.stats().models == models
            return
        watched.pin(1) if remedy == "pin" else (tmp_path / "2").rename(tmp_path / "away")
        until(lambda: gateway.stats().models == models + 1)
        assert after_three_looks(watched).rejected == {}


def test_a_plain_load_may_have_a_limit_too():
    before = gateway.stats()
    with pytest.raises(GatewayError, match=r"time limit of 0\.5 s") as failure:
        gateway.load(model("serving/endless/warm_up"), load_timeout=0.5)
    assert failure.value.code == StatusCode.DEADLINE_EXCEEDED
    until(lambda: gateway.stats() == before)
    with gateway.load(model("basic/half_plus_two"), load_timeout=float("inf")) as loaded:
        assert loaded(x=[2])["y"] == 3
    with pytest.raises(GatewayError, match="longer than zero"):
        gateway.load(model("basic/half_plus_two"), load_timeout=0)


@pytest.mark.parametrize("language", ["Java", "Python"])
@pytest.mark.parametrize("kind", ["loop", "pipe"])
def test_such_a_load_does_not_hold_up_the_exit(tmp_path, language, kind):
    code = """
        import os, sys, time, gateway
        watched = gateway.watch(sys.argv[1], interval=0.005)
        os.rename(sys.argv[1] + "/next", sys.argv[1] + "/2")
        while watched.status().loading != 2:
            time.sleep(0.005)
        time.sleep(0.5)
        print(watched.version)
    """
    add(tmp_path, 1)
    blocked(tmp_path, "next") if kind == "pipe" else publish(
        tmp_path, "next", "serving/endless/warm_up"
    )
    if language == "Java":
        done = java("Watches", tmp_path, timeout=60)
    else:
        done = python(code, tmp_path, timeout=60)
    assert (done.stdout, done.stderr) == ("1\n", "")


def test_links_that_lead_back_are_not_followed(tmp_path):
    add(tmp_path, 1)
    with gateway.watch(tmp_path, interval=QUICK) as watched:
        draft = add(tmp_path / "elsewhere", 2)
        for folder in draft, draft / "assets":
            for name, target in {
                "a": ".",
                "b": ".",
                "up": "..",
                "root": "/",
                "self": "self",
            }.items():
                (folder / name).symlink_to(target)
        draft.rename(tmp_path / "2")
        until(lambda: watched.version == 2)
        (tmp_path / "beside").write_text("no change to the version")
        assert after_three_looks(watched).swaps == 1


def test_links_that_multiply_and_a_huge_folder_are_rejected_with_the_cause(tmp_path, monkeypatch):
    monkeypatch.setattr(stamps, "MOST_ENTRIES", 200)
    add(tmp_path, 1)
    assets = add(tmp_path, 2) / "assets"
    for level in range(40):
        (assets / str(level)).mkdir()
        for name in "ab":
            (assets / str(level) / name).symlink_to(f"../{level + 1}")
    large = add(tmp_path, 3)
    for number in range(200):
        (large / str(number)).touch()
    with gateway.watch(tmp_path, interval=QUICK) as watched:
        rejected = watched.status().rejected
    assert "links that lead to the same files over 20,000 times" in rejected[2]
    assert "holds over 200 files and folders" in rejected[3]


@pytest.mark.parametrize("how", ["in place", "by a link"])
def test_a_file_that_is_replaced_by_one_of_the_same_size_and_time_is_seen(
    tmp_path, monkeypatch, how
):
    monkeypatch.setattr(stamps, "LONG_QUIET", 0)
    file = add(tmp_path, 1) / "assets/factor.txt"
    for factor in (1, 7):
        (tmp_path / f"..{factor}").mkdir()
        (tmp_path / f"..{factor}/factor.txt").write_text(f"{factor}\n")
        os.utime(tmp_path / f"..{factor}/factor.txt", (0, 0))
    (tmp_path / "..data").symlink_to("..1")
    file.unlink()
    file.symlink_to(tmp_path / "..data/factor.txt")
    with gateway.watch(tmp_path, interval=QUICK) as watched:
        if how == "in place":
            shutil.copy2(tmp_path / "..7/factor.txt", tmp_path / "..1/factor.txt")
        else:
            (tmp_path / "..next").symlink_to("..7")
            (tmp_path / "..next").replace(tmp_path / "..data")
        until(lambda: watched(x=[1])["y"] == 7)


def test_a_new_mode_or_hard_link_does_not_reset_a_model(tmp_path):
    folder = publish(tmp_path, 1, "basic/counter")
    with gateway.watch(tmp_path, interval=QUICK) as watched:
        watched()
        (folder / "saved_model.pb").chmod(0o640)
        shutil.copytree(folder, tmp_path / "backup", copy_function=os.link)
        assert (after_three_looks(watched).swaps, watched()["count"]) == (0, 2)


def test_a_passing_failure_is_tried_again_and_reported_once_but_a_lasting_one_is_not(
    tmp_path, caplog
):
    def check(candidate):
        tries.append(candidate.version)
        if candidate.version == 3 or (candidate.version == 2 and tries.count(2) < 3):
            raise MemoryError if candidate.version == 2 else ValueError

    tries = []
    for number in (1, 2, 3):
        add(tmp_path, number)
    with gateway.watch(tmp_path, interval=QUICK, check=check) as watched:
        until(lambda: watched.version == 2)
        status = after_three_looks(watched)
    assert (tries, status.rejections, list(status.rejected)) == ([3, 2, 1, 2, 2], 2, [3])
    assert caplog.text.count("will be tried again after a pause. MemoryError") == 1


def test_the_pause_doubles_up_to_a_minute_or_ten_times_the_try():
    assert [policy.pause(count, 1, 0.1) for count in (1, 2, 6, 10**6)] == [2, 4, 60, 60]
    assert [policy.pause(count, 1, 300) for count in (1, 2, 6)] == [600, 1200, 3000]


@pytest.mark.parametrize("change", ["remove", "overwrite"])
def test_a_version_that_reads_an_asset_in_its_calls_outlasts_its_folder(
    tmp_path, monkeypatch, change
):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    folder = publish(tmp_path, 1, "basic/asset")
    with gateway.watch(tmp_path, interval=3600) as watched:
        watched.save(tmp_path / "saved")
        shutil.rmtree(folder) if change == "remove" else (folder / "assets/words.txt").write_text(
            ""
        )
        assert watched(word=["one"])["file"] == b"zero\none\ntwo\n"
    assert list(scratch.iterdir()) == []
    assert (tmp_path / "saved/assets/words.txt").read_text() == "zero\none\ntwo\n"


def test_only_such_a_version_needs_a_temporary_folder_and_waits_for_one(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    add(tmp_path, 1)
    with gateway.watch(tmp_path, interval=QUICK, require_compatible=False) as watched:
        publish(tmp_path, 2, "basic/asset")
        until(lambda: 2 in watched.status().rejected)
        assert "cannot be copied to a temporary folder" in watched.status().rejected[2]
        (tmp_path / "absent").mkdir()
        until(lambda: watched.version == 2)
