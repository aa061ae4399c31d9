"""The `gateway` command on frozen graphs."""

import json
import shutil

import pytest
from click.testing import CliRunner

import gateway
from gateway._cli.main import main
from support import pages
from support.models import model
from support.processes import python


def graph(name):
    return model(f"frozen/{name}") / "graph.pb"


def command(*words, fails=False, given=None):
    words = list(map(str, words))
    result = CliRunner().invoke(main, words, input=given, catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result.output


def test_the_manuals_session(tmp_path, monkeypatch):
    shutil.copy(graph("table"), tmp_path / "frozen.pb")
    monkeypatch.chdir(tmp_path)
    sessions = pages.examples("frozen-graphs.md", "console")
    for step in "".join(sessions).split("$ gateway ")[1:]:
        line, _, shown = step.partition("\n")
        printed = command(*line.split())
        assert printed.split("\n", 1)[1] == shown.split("\n", 1)[1]  # the first names a version
    assert len(sessions) == 2


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        (
            "detector",
            [
                "input  image_tensor: uint8 [?, 3]  (image_tensor:0)",
                "output detection_scores: float32 of any shape  (detection/scores:0)",
                "output top: float32 [?, 1]  (top:0)",
                "output top_1: int32 [?, 1]  (top:1)",
                "These have a default, and may be fed too: scale:0",
            ],
        ),
        (
            "second_version",
            [
                "input  x: float32 [?, 4]  (x:0)",
                "output Identity: float32 [?, 3]  (Identity:0)",
                "output Identity_1: float32 [?, 3]  (Identity_1:0)",
            ],
        ),
    ],
)
def test_inspect_suggests_inputs_and_outputs(name, lines):
    suggested = command("inspect", graph(name)).split("\n\n")[1]
    assert [line.strip() for line in suggested.splitlines()[1:]] == lines


def test_signed_copies_run_in_tensorflows_python_without_the_original(tmp_path):
    for name in "table", "vocabulary", "detector":
        original = shutil.copytree(model(f"frozen/{name}"), tmp_path / "original")
        command("sign", original / "graph.pb", tmp_path / "written")
        shutil.rmtree(original)
        (tmp_path / "written").rename(tmp_path / name)
    code = """
        import tensorflow as tf
        for name in "table", "vocabulary":
            loaded = tf.saved_model.load(name)
            print(loaded.signatures["serving_default"](x=tf.constant(["b"]))["y"].numpy())
        with tf.compat.v1.Session(graph=tf.Graph()) as session:
            tf.compat.v1.saved_model.load(session, ["serve"], "detector")
            print(session.run("detection/scores:0", {"image_tensor:0": [[2, 3, 4]]}))
    """
    assert python(code, cwd=tmp_path).stdout == "[2]\n[2]\n[[5. 7. 9.]]\n"
    with gateway.load(tmp_path / "vocabulary") as loaded:
        assert loaded(x=["b"])["y"].tolist() == [2]


def test_flags_name_the_inputs_and_outputs(tmp_path):
    flags = "--input", "pixels=Cast", "--input", "scale:0", "--output", "y=detection/scores"
    command("sign", graph("detector"), tmp_path / "out", *flags)
    with gateway.load(tmp_path / "out") as loaded:
        assert loaded(pixels=[[2.5, 0, 1]])["y"].tolist() == [[6, 1, 3]]
        assert loaded(pixels=[[2.5, 0, 1]], scale=4.0)["y"].tolist() == [[11, 1, 5]]


def test_a_saved_model_of_tensorflow_1_is_signed_with_its_variables(tmp_path):
    command("sign", model("frozen/unsigned"), tmp_path / "out")
    with gateway.load(tmp_path / "out") as loaded:
        assert loaded(x=[2.0])["y"].tolist() == [6]


def test_a_node_without_its_type_is_reported_as_damage(tmp_path):
    (file := tmp_path / "graph.pbtxt").write_text('node { name: "y" op: "Identity" }')
    assert "has a damaged graph" in command("inspect", file)
    assert "has a damaged graph" in command("sign", file, tmp_path / "out", fails=True)


def test_outputs_that_need_no_lost_table_can_be_signed(tmp_path):
    command("sign", graph("mutable_table"), tmp_path / "out", "--output", "length")
    with gateway.load(tmp_path / "out") as loaded:
        assert loaded(x=["abc"])["length"].tolist() == [3]


@pytest.mark.parametrize(
    ("name", "flags", "said"),
    [
        ("detector", ["--output", "detection/score"], "Similar names are: detection/scores"),
        ("detector", ["--output", "top:2"], 'the node "top" has 2 outputs'),
        ("detector", ["--input", "scale"], "The outputs also need image_tensor:0"),
        ("detector", ["--output", "a=top", "--output", "a=top:1"], 'key "a" is given twice'),
        ("table", ["--output", "hash_table"], "is a resource or a variant"),
        ("partly_pruned", [], "whose initialiser is not in the graph"),
        ("mutable_table", [], "Freezing dropped its contents"),
        ("state", [], "A signature cannot do that"),
    ],
)
def test_sign_writes_no_broken_model(tmp_path, name, flags, said):
    assert said in command("sign", graph(name), tmp_path / "out", *flags, fails=True)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "words",
    [
        ["run", "-"],
        ["profile", "-"],
        ["tune", "-o", "out"],
        ["codegen", "--package", "a", "-o", "out"],
    ],
    ids=lambda words: words[0],
)
def test_commands_that_need_a_signature_say_to_sign(tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    said = command(words[0], graph("table"), *words[1:], fails=True, given='{"instances": ["a"]}')
    assert "gateway sign MODEL OUT" in said


def test_a_signed_graph_can_be_tuned(tmp_path):
    signed, tuned = tmp_path / "signed", tmp_path / "tuned"
    command("sign", graph("second_version"), signed, "--output", "y=Identity")
    command("tune", signed, "-o", tuned, "--seconds", "0.05")
    wanted = json.loads(graph("second_version").with_name("answers.json").read_text())[0][0]
    with gateway.load(tuned, require_tuned=True) as loaded:
        assert loaded(x=[[1.0, 2, 3, 4]])["y"][0].tolist() == pytest.approx(wanted, rel=1e-5)
