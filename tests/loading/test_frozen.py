"""Loading a frozen GraphDef, and running it by graph names."""

import json
import shutil
import tempfile

import fsspec
import numpy as np
import pytest

import gateway
from support.models import model
from support.processes import java

pytestmark = pytest.mark.usefixtures("nothing_is_left")


def graph(name):
    return model(f"frozen/{name}") / "graph.pb"


def y_of(path):
    with gateway.load(path) as loaded:
        return loaded.run(["y"], {"x": ["b", "a"]})[0].tolist()


def refusal(path):
    with pytest.raises(gateway.GatewayError) as caught:
        gateway.load(path)
    return str(caught.value)


@pytest.mark.parametrize("name", ["table", "ungrouped_table", "vocabulary", "wordpieces"])
def test_tables_are_filled_at_load(name):
    assert y_of(graph(name)) == [2, 1]


@pytest.mark.parametrize("flags", [[], ["-Dgateway.process=child"]], ids=["embedded", "child"])
def test_java_runs_it_by_graph_names(flags):
    assert (
        java("RunsByNames", graph("table"), graph("vocabulary"), flags=flags).stdout == "[2]\n" * 2
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_text_graph_may_have_comments_and_windows_line_ends(tmp_path, encoding):
    text = "\n# A licence\n" * 200 + graph("ungrouped_table").with_suffix(".pbtxt").read_text()
    (tmp_path / "graph.txt").write_text(text, encoding, newline="\r\n")
    assert y_of(tmp_path / "graph.txt") == [2, 1]


def test_a_graph_named_saved_model_keeps_its_version(tmp_path):
    (tmp_path / "7").mkdir()
    shutil.copy(graph("table"), tmp_path / "7/saved_model.pb")
    with gateway.load(tmp_path) as loaded:
        found = loaded.run(["y"], {"x": ["b"]})
        assert (found[0].tolist(), found.version) == ([2], 7)


def test_an_old_graph_with_loops_devices_and_no_default_attributes():
    image = np.array([[2, 3, 4], [1, 5, 0]], np.uint8)
    with gateway.load(graph("detector")) as loaded:
        for feeds, first in ({}, [5, 7, 9]), ({"scale": 3.0}, [7, 10, 13]):
            (scores,) = loaded.run(["detection/scores"], {"image_tensor": image, **feeds})
            assert scores.tolist() == [first, [0, -4, 1]]


def test_a_frozen_function_of_tensorflow_2():
    wanted = json.loads(graph("second_version").with_name("answers.json").read_text())
    with gateway.load(graph("second_version")) as loaded:
        found = loaded.run(["Identity", "Identity_1"], {"x": [[1.0, 2, 3, 4]]})
    np.testing.assert_allclose(list(found), wanted, rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "cause", "cure"),
    [
        ("pruned_initialiser", '"hash_table", whose initialiser is not in', '"init_all_tables"'),
        ("mutable_table", "each lookup would give the default value", "as a SavedModel"),
        ("captured_table", "left outside the graph", "gateway.export.save"),
        ("graph_of_tensorflow_2", "is not fully frozen", "variables_to_constants"),
        ("training", 'not fully frozen: it reads the variable "w"', "variables_to_constants"),
    ],
)
def test_a_graph_that_lost_its_contents_is_refused(name, cause, cure):
    said = refusal(graph(name))
    assert cause in said
    assert cure in said


def test_outputs_that_do_not_need_an_empty_table_still_run(caplog):
    with gateway.load(graph("partly_pruned")) as loaded:
        assert "whose initialiser is not in the graph" in caplog.text
        assert loaded.run(["length"], {"x": ["abc"]})[0].tolist() == [3]
        with pytest.raises(gateway.GatewayError, match="Table not initialized"):
            loaded.run(["y"], {"x": ["a"]})


def test_state_is_left_for_the_user_to_initialise(caplog):
    with gateway.load(graph("state")) as loaded:
        assert 'keeps state in the variable "total"' in caplog.text
        loaded.run([], targets=["init"])
        assert [loaded.run(["y"], {"x": 1.0})[0].item() for _ in range(2)] == [11, 12]


def test_a_missing_vocabulary_is_named(tmp_path):
    said = refusal(shutil.copy(graph("vocabulary"), tmp_path))
    assert 'training/letters.txt", which was not found. Put a file of that name' in said


@pytest.mark.parametrize("place", ["letters.txt", "assets/letters.txt"])
def test_a_folder_in_a_store_brings_its_graphs_vocabulary(place):
    store, folder = fsspec.filesystem("memory"), f"memory://frozen/{place}.folder/7"
    store.put(str(graph("vocabulary")), f"{folder}/graph.pb")
    assert "which was not found" in refusal(folder)
    store.put(str(graph("vocabulary").with_name("letters.txt")), f"{folder}/{place}")
    assert y_of(folder) == y_of(folder.removesuffix("/7")) == [2, 1]


def test_a_saved_model_without_an_init_op_has_its_table_filled():
    with gateway.load(model("frozen/table/simply_saved")) as loaded:
        assert loaded(x=["b"])["y"].tolist() == [2]


def test_a_saved_model_whose_table_has_no_initialiser_is_refused():
    said = refusal(model("frozen/pruned_initialiser/simply_saved"))
    assert 'signature "serving_default": it reads the table "hash_table", whose init' in said


@pytest.mark.parametrize("suffix", [".pb", ".pbtxt"])
def test_a_truncated_graph_is_refused_and_leaves_no_files(tmp_path, monkeypatch, suffix):
    whole = graph("ungrouped_table").with_suffix(suffix).read_bytes()
    (tmp_path / "cut").write_bytes(whole[:200])
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert "is a truncated or damaged GraphDef" in refusal(tmp_path / "cut")
    assert [path.name for path in tmp_path.iterdir()] == ["cut"]


@pytest.mark.parametrize("name", ["model.meta", "text.meta"])
def test_a_meta_graph_is_refused_with_the_way_to_freeze_it(name):
    assert "import_meta_graph(FILE)" in refusal(graph("ungrouped_table").with_name(name))


def test_a_renamed_saved_model_is_not_taken_for_a_graph(tmp_path):
    file = shutil.copy(model("frozen/table/simply_saved/saved_model.pb"), tmp_path / "graph.pb")
    assert "Name it saved_model.pb" in refusal(file)


def test_a_saved_copy_needs_neither_the_graph_nor_its_vocabulary(tmp_path):
    folder = shutil.copytree(model("frozen/vocabulary"), tmp_path / "original")
    with gateway.load(folder / "graph.pb") as loaded:
        shutil.rmtree(folder)
        loaded.save(tmp_path / "saved")
    assert y_of(tmp_path / "saved") == [2, 1]
