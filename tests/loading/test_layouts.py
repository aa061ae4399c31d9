"""Folders and archives as other tools ship them."""

import shutil

import pytest

import gateway
from gateway._sources import layouts
from stores.clients import scaled
from support.models import model
from support.waiting import until

MLMODEL = """artifact_path: model
flavors:
  python_function:
    data: other
    loader_module: mlflow.tensorflow
  tensorflow:
    code: null
    %s
    model_type: keras
mlflow_version: 2.9.2
"""
LAYOUTS = {
    "the detection zoo": ("saved_model", "pipeline.config", "checkpoint/ckpt-0.index"),
    "the older zoo": ("saved_model", "frozen_inference_graph.pb", "checkpoint", "model.ckpt.index"),
    "an Estimator": ("export/final/1700000000", "checkpoint", "graph.pbtxt", "eval/events"),
    "MLflow": ("data/model", "MLmodel", "requirements.txt"),
    "SageMaker": ("model/1", "code/inference.py"),
    "Hugging Face": ("saved_model/1", "config.json", "tf_model.h5", ".cache/x/saved_model.pb"),
}


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"")
    return folder


def loaded(path):
    with gateway.load(path) as found:
        return found.version, found(x=[1])["y"][0]


def refusal(path):
    with pytest.raises(gateway.GatewayError) as failure:
        gateway.load(path)
    return str(failure.value)


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_folder_an_archive_or_a_version_that_holds_one_model_loads_it(tmp_path, name):
    inner, *others = LAYOUTS[name]
    last = scaled(touch(folder := tmp_path / "a/m", *others) / inner, 3).name
    archive = shutil.make_archive(tmp_path / "m", "gztar", tmp_path / "a")
    assert loaded(folder) == loaded(archive) == (int(last) if last.isdigit() else None, 3)
    scaled(tmp_path / "v/4", 4)
    with gateway.watch(tmp_path / "v", interval=0.01, unload_first="zoo" in name) as watched:
        folder.rename(tmp_path / "v/5")
        until(lambda: watched.version == 5)
        assert loaded(tmp_path / "v") == (watched(x=[1]).version, watched(x=[1])["y"][0]) == (5, 3)
        shutil.move(archive, tmp_path / "v/006.tar.gz")
        until(lambda: watched.version == 6)
        assert loaded(tmp_path / "v") == (6, watched(x=[1])["y"][0]) == (6, 3)
        assert watched.roll_back() == 5
        assert watched.status().rejected == {}


def test_a_watch_finds_the_versions_below_its_folder(tmp_path):
    scaled(touch(tmp_path, "checkpoint", "eval/events") / "export/final/17", 1)
    with gateway.watch(tmp_path, interval=0.01) as watched:
        scaled(tmp_path / "export/final/temp-18", 2).rename(tmp_path / "export/final/18")
        until(lambda: watched.version == 18)


def test_a_watch_starts_with_the_newest_that_loads_however_many_do_not(tmp_path):
    scaled(tmp_path / "1", 1)
    touch(tmp_path, *(f"{number}/saved_model.pb" for number in range(2, 9)), "9.zip")
    with gateway.watch(tmp_path) as watched:
        assert (watched.version, list(watched.status().rejected)) == (1, list(range(2, 10)))


@pytest.mark.parametrize("line", ["data: data", "saved_model_dir: 'data/model'"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_mlflows_file_says_which_model_it_is(tmp_path, line, newline):
    scaled(tmp_path / "other", 1)
    scaled(tmp_path / "data/model", 2)
    (tmp_path / "MLmodel").write_text(MLMODEL % line, newline=newline)
    assert loaded(tmp_path) == (None, 2)
    shutil.rmtree(tmp_path / "data")
    assert "holds no saved_model.pb" in refusal(tmp_path)


def test_mlflows_file_cannot_lead_out_of_its_folder(tmp_path):
    scaled(tmp_path / "outside", 1)
    (touch(tmp_path / "m", "data/x") / "MLmodel").write_text(MLMODEL % "data: data/../../outside")
    assert "holds no saved_model.pb" in refusal(tmp_path / "m")


def test_several_models_are_listed_but_a_link_is_no_second_model(tmp_path):
    scaled(tmp_path / "export/final/2", 2)
    (tmp_path / "export/latest").symlink_to("final/2")
    (tmp_path / "export/all").symlink_to("..")
    (tmp_path / "export/a link").symlink_to("final/2")
    assert loaded(tmp_path)[1] == 2
    (tmp_path / "export/a link").unlink()
    scaled(tmp_path / "export/best/1", 1)
    scaled(tmp_path / "plain", 1)
    assert refusal(tmp_path).endswith("paths in it: export/best, export/final, plain.")


def test_a_frozen_graph_counts_where_there_is_no_saved_model(tmp_path):
    folder = touch(tmp_path / "a/net", "checkpoint", "net.ckpt.index", "net.tflite", "labels.pbtxt")
    shutil.copy(model("broken/frozen/graph.pbtxt"), folder / "eval.pbtxt")
    shutil.copy(model("broken/frozen/graph.pb"), folder / "net_frozen.pb")
    for path in folder, shutil.make_archive(tmp_path / "net", "gztar", tmp_path / "a"):
        with gateway.load(path) as found:
            assert found.run(["mul:0"], {"x:0": [3]})[0] == 6


@pytest.mark.parametrize(
    ("names", "wanted"),
    [
        (["MLmodel", "data/model.keras"], "data/model.keras is a .keras file, not a SavedModel"),
        (["best.keras", "checkpoint"], "keras.models.load_model(PATH).export(FOLDER)"),
        (["config.json", "tf_model.h5"], "save_pretrained(FOLDER, saved_model=True)"),
        (["run/checkpoint", "run/graph.pbtxt"], "and run is a checkpoint"),
        (["1/variables/variables.index", "1/fingerprint.pb"], "and no folder below it does"),
        ([f"{number}x/y" for number in range(layouts.MOST_FOLDERS)], "holds over 1,000 folders"),
    ],
)
def test_a_folder_without_a_model_is_told_what_it_has(tmp_path, names, wanted):
    assert wanted in refusal(touch(tmp_path, *names))


def test_an_empty_path_does_not_search_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(scaled(tmp_path / "m", 1).parent)
    assert "path is empty" in refusal("")


def test_a_file_url_is_a_local_path(tmp_path):
    assert loaded(scaled(tmp_path / "a b é", 2).as_uri()) == (None, 2)
    assert "give it as a string" in refusal(type(tmp_path)("s3://bucket/m"))
