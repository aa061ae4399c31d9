"""`model.save`. The table of cases has what each kind of model keeps, from both languages."""

import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import gateway
from gateway import GatewayError, StatusCode
from gateway._load.warmup import FILE
from support.models import model
from support.processes import python
from support.waiting import until

ONE = [[1.0]]


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def weight(folder):
    with gateway.load(folder) as loaded:
        return loaded(x=ONE)["y"].item()


@pytest.fixture
def trainable(tmp_path):
    return shutil.copytree(model("objects/keras3_training/cold"), tmp_path / "model")


def test_tensorflows_python_loads_each_copy_with_its_state(tmp_path):
    with gateway.load(model("objects/keras3_training/cold")) as loaded:
        loaded.signatures["train"](x=ONE)
        loaded.save(tmp_path / "keras")
    with gateway.load(model("objects/no_saver")) as loaded:
        loaded.signatures["put"](x=["b"], value=[6])
        loaded.save(tmp_path / "no_saver")
    for name, key in [("hub_module", "grow"), ("serve_and_train", "serving_default")]:
        with gateway.load(model(f"leftovers/{name}")) as loaded:
            loaded.signatures[key](x=[1.0])
            loaded.save(tmp_path / name)
    code = """
        import tensorflow as tf

        def show(name, tags, x):
            loaded = tf.saved_model.load(name, tags)
            outputs = loaded.signatures["serving_default"](x=tf.constant(x))
            print(*(outputs[key].numpy().item() for key in sorted(outputs)))

        show("keras", None, [[1.0]])
        show("no_saver", None, ["b"])
        show("hub_module", [], [1.0])
        show("serve_and_train", ["train"], [1.0])
    """
    assert python(code, cwd=tmp_path).stdout.splitlines() == ["2.0", "6 6 -1", "6.0", "9.0"]


def test_it_can_replace_its_own_folder_again_and_again(trainable):
    with gateway.load(trainable) as loaded:
        for trained in (2, 3):
            loaded.signatures["train"](x=ONE)
            loaded.save(trainable)
            assert weight(trainable) == trained
    assert list(trainable.parent.iterdir()) == [trainable]


@pytest.mark.parametrize("name", ["objects/keras3_training/warm", "serving/warm/compressed"])
def test_the_warm_up_file_is_copied_as_it_is_even_if_it_cannot_be_read(tmp_path, name):
    with gateway.load(model(name), warm_up=False) as loaded:
        loaded.save(tmp_path)
    assert (tmp_path / FILE).read_bytes() == (model(name) / FILE).read_bytes()


def extremes(folder):
    with gateway.load(folder) as copy:
        return {value.item() for value in copy.signatures["read"]().values()}


def test_each_save_under_training_is_one_snapshot(tmp_path):
    stop = threading.Event()
    with gateway.load(model("state/pair")) as loaded, ThreadPoolExecutor() as pool:

        def train():
            while not stop.is_set():
                loaded.signatures["train"](x=1)

        trainers = [pool.submit(train) for _ in range(2)]
        for number in range(15):
            loaded.save(tmp_path / str(number))
        stop.set()
        assert [trainer.result() for trainer in trainers] == [None, None]
    saved = [extremes(tmp_path / str(number)) for number in range(15)]
    assert (set(map(len, saved)), saved[0] != saved[-1]) == ({1}, True)


def test_a_save_waits_for_a_writer_and_holds_back_other_writers_but_no_reader(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with gateway.load(model("state/pair")) as loaded, ThreadPoolExecutor() as pool:
        read, train = loaded.signatures["read"], loaded.signatures["train"].with_timeout(0.2)
        held = pool.submit(loaded.signatures["ref"], pipe=str(pipe))
        until(lambda: read()["most"] == 1)
        saving = pool.submit(loaded.save, tmp_path / "copy")

        def is_held_back():
            try:
                return not train(x=0)
            except GatewayError as error:
                return error.code == StatusCode.DEADLINE_EXCEEDED

        try:
            until(is_held_back)
            assert (read(), saving.done()) == ({"least": 0, "most": 1}, False)
        finally:
            pipe.read_text()
        assert (bool(held.result()), saving.result()) == (True, None)
    assert extremes(tmp_path / "copy") == {1}


@pytest.mark.parametrize(
    ("key", "state"),
    [
        ("local", "local"),
        ("loop", "local"),
        ("queue", "queue"),
        ("iterator", "OneShotIterator"),
        ("staging", "staging"),
        ("accumulator", "sums"),
        ("reader", "reader"),
    ],
)
def test_written_state_that_no_checkpoint_holds_stops_a_save_unless_partial(tmp_path, key, state):
    def saved():
        with gateway.load(tmp_path) as copy:
            return copy.signatures["reads"](x=0)["saved"]

    with gateway.load(model("state/kinds")) as loaded:
        loaded.signatures["saved"](x=1)
        loaded.signatures["reads"](x=1)
        loaded.save(tmp_path)
        loaded.signatures["saved"](x=1)
        loaded.signatures[key](x=1)
        with pytest.raises(GatewayError, match=f"have written to {state}. Each") as caught:
            loaded.save(tmp_path)
        assert (caught.value.code, saved()) == (StatusCode.FAILED_PRECONDITION, 2)
        loaded.save(tmp_path, partial=True)
    assert saved() == 4


def test_a_table_that_the_init_op_fills_stops_a_save_once_it_is_written(tmp_path):
    with gateway.load(model("leftovers/seeded_table")) as loaded:
        loaded.save(tmp_path)
        loaded(x=["a"])
        with pytest.raises(GatewayError, match=r"have written to seeded\. Each"):
            loaded.save(tmp_path)


def test_a_table_that_tensorflow_1s_saver_passes_over_is_named(tmp_path):
    with gateway.load(model("leftovers/tables_of_one_name")) as loaded:
        loaded(x=["a"])
        with pytest.raises(GatewayError) as caught:
            loaded.save(tmp_path)
        loaded.save(tmp_path, partial=True)
    with gateway.load(tmp_path) as copy:
        names = {int(size): name for name, size in copy(x=["b"]).items()}
    assert names.keys() == {1, 2}
    assert f"have written to {names[1]}. Each" in str(caught.value)


@pytest.mark.parametrize("changed", ["saved_model.pb", "assets/words.txt", ""])
def test_a_changed_original_is_refused_until_it_is_put_back(tmp_path, changed):
    original = shutil.copytree(model("basic/asset"), tmp_path / "model")
    with gateway.load(original) as loaded:
        if changed:
            (original / changed).write_bytes((original / changed).read_bytes()[::-1])
        else:
            shutil.rmtree(original)
        with pytest.raises(GatewayError, match="removed or changed since the load") as caught:
            loaded.save(tmp_path / "copy")
        assert caught.value.code == StatusCode.FAILED_PRECONDITION
        assert not (tmp_path / "copy").exists()
        shutil.copytree(model("basic/asset"), original, dirs_exist_ok=True)
        loaded.save(tmp_path / "copy")


def test_what_is_not_a_model_is_never_replaced(trainable, tmp_path):
    (trainable / "notes.txt").write_text("mine")
    before = files(tmp_path)
    with gateway.load(trainable) as loaded:
        for target, message in [
            (trainable, "notes.txt"),
            (trainable / "notes.txt", "is a file"),
            (tmp_path, "not part of a SavedModel"),
            (tmp_path / "copy[1]", "for a pattern"),
            ("s3://bucket/model", "not a local folder"),
        ]:
            with pytest.raises(GatewayError, match=message):
                loaded.save(target)
    with pytest.raises(GatewayError, match="closed"):
        loaded.save(tmp_path / "copy")
    assert files(tmp_path) == before


@pytest.mark.parametrize("stray", ["ops/own.cc", "variables/best.index", "old/ops/own.so"])
def test_saving_in_place_keeps_op_libraries_and_privacy_and_loses_nothing(trainable, stray):
    (trainable / "ops").mkdir()
    (trainable / "ops/own.so").write_text("mine")
    trainable.chmod(0o700)
    with gateway.load(trainable) as loaded:
        loaded.save(trainable)
        assert (trainable / "ops/own.so").read_text() == "mine"
        assert trainable.stat().st_mode & 0o777 == 0o700
        if stray.startswith("old"):
            loaded.save(trainable / "old")
        (trainable / stray).write_text("mine")
        with pytest.raises(GatewayError, match=f"would be replaced: .*{stray}"):
            loaded.save(trainable)


def test_links_among_the_assets_are_followed_but_not_in_circles(tmp_path):
    original = shutil.copytree(model("basic/asset"), tmp_path / "model")
    (original / "assets/more").symlink_to(model("basic/asset/assets"))
    for name in "ab":
        (original / "assets" / name).symlink_to(".")
    with gateway.load(original) as loaded:
        loaded.save(tmp_path / "copy")
    assert set(map(str, files(tmp_path / "copy/assets"))) == {"words.txt", "more/words.txt"}


# A limit on the size of files stops a write as a full disk does, or kills the process.
_LIMITED = """
    import resource, signal, sys, gateway

    loaded = gateway.load(sys.argv[1])
    loaded.signatures["put"](x=[str(n) for n in range(50_000)], value=range(50_000))
    loaded.save(sys.argv[2] + "-first")
    signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[3]))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for limit in map(int, sys.argv[4:]):
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, -1))
        try:
            loaded.save(sys.argv[2])
        except gateway.GatewayError as error:
            print("as it was" in str(error))
"""


def test_a_full_disk_or_a_kill_leaves_the_target_as_it_was(trainable, tmp_path):
    before, growing = files(trainable), model("objects/anonymous_tables")
    in_graph, in_checkpoint = 100, 200_000
    done = python(_LIMITED, growing, trainable, "SIG_IGN", in_graph, in_checkpoint)
    assert done.stdout == "True\n" * 2
    assert (files(trainable), list(tmp_path.glob(".*"))) == (before, [])
    done = python(_LIMITED, growing, trainable, "SIG_DFL", in_checkpoint, check=False)
    assert (done.returncode, files(trainable)) == (-signal.SIGXFSZ, before)
    assert len(list(tmp_path.glob(".*"))) == 1
    with gateway.load(trainable) as loaded:
        loaded.save(trainable)
    assert list(tmp_path.glob(".*")) == []


def test_a_watched_model_is_saved_while_it_is_called_and_becomes_its_next_version(tmp_path):
    shutil.copytree(model("objects/keras3_training/cold"), tmp_path / "1")
    before, stop = gateway.stats(), threading.Event()
    with gateway.watch(tmp_path, interval=0.01) as watched:
        watched.signatures["train"](x=ONE)
        answers = set()

        def call():
            while not stop.is_set():
                result = watched(x=ONE)
                answers.add((result.version, result["y"].item()))
                if result.version == 2:
                    stop.set()

        (thread := threading.Thread(target=call)).start()
        watched.save(tmp_path / "2")
        stop.wait(60)
        stop.set()
        thread.join()
    assert answers == {(1, 2), (2, 2)}
    assert gateway.stats().models == before.models
