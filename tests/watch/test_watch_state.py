"""A watch keeps what calls have written, and serves no version that is half copied."""

import errno
import os
import shutil
import tempfile

import pytest

import gateway
from gateway._graph import sizes
from gateway._save import checkpoint
from gateway._watch import policy, stamps
from gateway._watch.states import Listing, States
from support.models import model
from support.versions import QUICK, add, after_three_looks, publish
from support.waiting import until

pytestmark = pytest.mark.usefixtures("nothing_is_left")


def total(watched, added=0):
    return watched(x=[added])["total"]


@pytest.mark.parametrize("unload_first", [False, True])
def test_its_own_saves_become_versions_and_no_update_is_lost(tmp_path, unload_first):
    publish(folder := tmp_path / "models", 1, "state/reference")
    with gateway.watch(folder, interval=QUICK, unload_first=unload_first) as watched:
        made = 0
        for swaps, number in enumerate([2, 3, 3, 4], 1):
            if number == 4:
                watched.save(tmp_path / "staged")
                (tmp_path / "staged").rename(folder / "4")
            else:
                watched.save(folder / str(number))
            while watched.status().swaps < swaps:
                assert total(watched, 1) == (made := made + 1)
            assert (watched.version, watched(x=[0]).version) == (number, number)
            shutil.rmtree(folder / str(number - 1), ignore_errors=True)
        assert (total(watched, 1), after_three_looks(watched).rejections) == (made + 1, 0)


def test_going_back_to_a_save_loads_its_state(tmp_path):
    publish(folder := tmp_path / "models", 1, "state/reference")
    with gateway.watch(folder, interval=QUICK) as watched:
        for number in (2, 3):
            total(watched, 10)
            watched.save(folder / str(number))
            watched.pin(number)
        assert total(watched, 1) == 21
        assert (watched.roll_back(), total(watched)) == (2, 10)
        watched.save(tmp_path / "backup")
        total(watched, 1)
        shutil.copytree(tmp_path / "backup", folder / "4")
        watched.pin(4)
        assert total(watched) == 10


def test_a_version_that_is_brought_back_has_all_its_updates(tmp_path):
    publish(tmp_path, 1, "state/reference")
    check = {"check": lambda candidate: candidate.version != 3, "unload_first": True}
    with gateway.watch(tmp_path, interval=QUICK, **check) as watched:
        total(watched, 5)
        watched.save(tmp_path / "2")
        until(lambda: watched.version == 2)
        total(watched, 2)
        publish(tmp_path, 3, "state/reference")
        until(lambda: 3 in watched.status().rejected)
        assert (total(watched), watched.version) == (7, 2)


def test_a_version_whose_state_cannot_be_saved_is_not_unloaded(tmp_path, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    publish(tmp_path, 1, "state/reference")
    with gateway.watch(tmp_path, interval=QUICK, unload_first=True) as watched:
        total(watched, 5)
        with monkeypatch.context() as full:
            full.setattr(checkpoint, "write", no_room)
            publish(tmp_path, 2, "state/reference")
            until(lambda: 2 in watched.status().rejected)
            assert "its state could not be saved" in watched.status().rejected[2]
            assert (total(watched, 1), watched.version) == (6, 1)
        until(lambda: watched.version == 2)


@pytest.mark.parametrize(
    "name",
    [
        "NOTES.txt",
        "assets/.DS_Store",
        "variables/checkpoint",
        "assets.extra/notes",
        "assets.extra/batching_params.pbtxt",
        "saved_model.pb",
        "variables/variables.data-00000-of-00001",
    ],
)
def test_a_stray_or_rewritten_file_does_not_reset_a_model(tmp_path, name):
    file = publish(tmp_path, 1, "state/reference") / name
    with gateway.watch(tmp_path, interval=QUICK) as watched:
        total(watched, 7)
        file.parent.mkdir(exist_ok=True)
        (tmp_path / "new").write_bytes(file.read_bytes() if file.exists() else b"# approved")
        (tmp_path / "new").rename(file)
        assert (after_three_looks(watched).swaps, total(watched)) == (0, 7)


def test_a_cleaned_temporary_folder_is_filled_again_under_the_same_model(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    publish(tmp_path, 1, "basic/asset")
    with gateway.watch(tmp_path, interval=QUICK) as watched:
        (file,) = scratch.glob("*/files/1/assets/words.txt")
        os.utime(file, (0, 0))
        until(lambda: file.stat().st_mtime > 0)
        next(scratch.iterdir()).rename(tmp_path / "cleaned")
        until(file.exists)
        assert after_three_looks(watched).swaps == 0
        assert watched(word=["one"])["file"] == b"zero\none\ntwo\n"
        watched.save(tmp_path / "saved")
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize("unload_first", [False, True])
def test_what_a_check_writes_is_not_served(tmp_path, unload_first):
    def check(candidate):
        checked.append(total(candidate, 1000))

    checked = []
    publish(tmp_path, 1, "state/reference")
    with gateway.watch(tmp_path, interval=QUICK, check=check, unload_first=unload_first) as watched:
        assert total(watched, 1) == 1
        watched.save(tmp_path / "2")
        watched.pin(2)
        assert total(watched) == 1
        publish(tmp_path, 3, "state/reference")
        watched.unpin()
        assert (total(watched), watched.version, checked) == (0, 3, [1000, 1000])


def test_a_version_whose_asset_is_open_for_writing_waits_until_it_is_closed(tmp_path):
    add(tmp_path, 1)
    draft = add(tmp_path / "elsewhere", 2)
    with (draft / "assets/factor.txt").open("wb", 0) as file, (draft / "log").open("w"):
        file.write(b"2")
        draft.rename(tmp_path / "2")
        with gateway.watch(tmp_path, interval=QUICK) as watched:
            assert f"open for writing, in process {os.getpid()}" in watched.status().rejected[2]
            assert watched(x=[1])["y"] == 1
            file.close()
            until(lambda: watched.version == 2)


def test_an_asset_that_is_shorter_than_it_was_saved_is_rejected_until_it_is_whole(tmp_path):
    with gateway.load(model("basic/asset")) as loaded:
        for name in "1", "draft":
            loaded.save(tmp_path / name)
    (tmp_path / "draft/assets/words.txt").write_text("zero\n")
    with gateway.watch(tmp_path, interval=QUICK) as watched:
        cut = (tmp_path / "draft").rename(tmp_path / "2")
        until(lambda: 2 in watched.status().rejected)
        assert "has 5 of the 13 bytes" in watched.status().rejected[2]
        (cut / "assets/words.txt").write_text("zero\none\ntwo\n")
        until(lambda: watched.version == 2)
    assert not stamps.of(cut).may_be_cut
    with (cut / "saved_model.pb").open("ab") as graph:
        graph.write(b"\x08\x01")
    assert sizes.recorded(cut) == {}


def is_due_after(seconds, *seen):
    """Says whether version 1 is due so long after the last of these stamps was first seen."""
    states = States(Listing(""), interval=1)
    for at, stamp in [*enumerate(seen), (len(seen) - 1 + seconds, seen[-1])]:
        states.note_poll(Listing("", at, stamps={1: stamp}))
    return policy.next_action(states, at) == policy.Load(1)


def test_assets_that_are_written_in_place_must_be_quiet_for_longer(tmp_path):
    folder = add(tmp_path, 1)
    renamed = stamps.of(folder)
    assert is_due_after(1, renamed)

    def is_later():
        (folder / "assets/factor.txt").write_text("11")
        return stamps.of(folder).is_written_in_place

    until(is_later)
    in_place = stamps.of(folder)
    assert (is_due_after(9, in_place), is_due_after(10, in_place)) == (False, True)
    folder.chmod(0o755)  # as the end of `cp -a` does, which hides the order of the writes
    assert is_due_after(1, grown := stamps.of(folder))
    assert (is_due_after(9, renamed, grown), is_due_after(10, renamed, grown)) == (False, True)
    assert is_due_after(1, grown, stamps.of(add(tmp_path / "elsewhere", 1)))


def test_a_watch_starts_on_an_older_version_while_the_newest_may_be_arriving(tmp_path):
    folder = add(tmp_path, 2)

    def is_later():
        (folder / "assets/factor.txt").write_text("2")
        return stamps.of(folder).is_written_in_place

    until(is_later)
    with gateway.watch(tmp_path) as alone:
        assert alone.version == 2
    add(tmp_path, 1)
    is_later()
    with gateway.watch(tmp_path) as watched:
        assert watched.version == 1


def test_a_graph_or_checkpoint_that_grows_needs_no_longer_since_a_cut_one_fails(tmp_path):
    folder = publish(tmp_path, 1, "basic/counter")
    before = stamps.of(folder)
    (folder / "saved_model.pb").write_bytes(b"")
    assert is_due_after(1, before, stamps.of(folder))
