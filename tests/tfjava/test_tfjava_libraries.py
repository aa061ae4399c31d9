"""Compiled libraries on gateway-tfjava: Tribuo's released jar, and what such a library needs."""

import json
import re
import shutil

import pytest

from support import models, pages, tfjava
from support.paths import TESTS

SOURCES = TESTS / "tfjava/libraries"
KINDS = "native", "checkpoint", "saved", "frozen", "multilabel", "regressor"
NOTHING = "Stats[models=0, handles=0, nativeBytes=0] []"
REFUSED = "is not available: gateway-tfjava runs models, and cannot build, train or export a graph"


def rows(done):
    return dict(line.split("\t", 1) for line in done.stdout.splitlines())


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    """Each side's classpath with Tribuo, and with programs compiled against the real library."""
    classes, (real, ours) = tmp_path_factory.mktemp("classes"), tfjava.classpaths()
    sources = [*SOURCES.glob("*.java"), "-sourcepath", TESTS / "tfjava"]
    (core,) = (jar for jar in ours if jar.name.startswith("gateway-core"))
    tfjava.javac([*tfjava.tribuo(), *real, core], classes, *sources)
    return tfjava.Classpaths(*((classes, *tfjava.tribuo(), *side) for side in (real, ours)))


def on_tribuo(classpath, *folders, **options):
    graph = models.model("frozen/second_version") / "graph.pb"
    return rows(tfjava.java(classpath, "OnTribuo", graph, *folders, **options))


@pytest.fixture(scope="module")
def tribuo(sides, tmp_path_factory):
    """What each side printed, and the folder in which it serialised its models."""
    trained, rewritten = map(tmp_path_factory.mktemp, ("trained", "rewritten"))
    real = on_tribuo(sides.real, trained)
    return real, on_tribuo(sides.ours, rewritten, trained), trained, rewritten


def assert_same_scores(found, real, kind):
    want = json.loads(real[kind])
    assert len(set(want)) > 2
    for name in kind, f"copied {kind}", f"read {kind}.ser", f"read {kind}.tribuo":
        assert json.loads(found[name]) == pytest.approx(want, abs=1e-6), name


@pytest.mark.long
@pytest.mark.parametrize("kind", KINDS)
def test_tribuo_predicts_copies_and_deserialises_as_on_tensorflow_java(tribuo, kind):
    real, ours, *_ = tribuo
    assert_same_scores(ours, real, kind)


@pytest.mark.long
def test_tribuos_frozen_model_gives_pythons_answer(tribuo):
    _, answer = json.loads((models.model("frozen/second_version") / "answers.json").read_text())
    assert json.loads(tribuo[1]["frozen"])[:3] == pytest.approx(answer[0])


@pytest.mark.long
def test_training_with_tribuo_is_refused(tribuo):
    assert tribuo[1]["training"].startswith(f"Ops.create {REFUSED}")


@pytest.mark.long
def test_tensorflow_java_reads_what_tribuo_serialised_on_the_bridge(sides, tribuo, tmp_path):
    real, _, trained, rewritten = tribuo
    (rewritten / "exported").symlink_to(trained / "exported")
    found = on_tribuo(sides.real, tmp_path, rewritten)
    for name in (f"{kind}.{form}" for kind in KINDS for form in ("ser", "tribuo")):
        want = json.loads(real[name.partition(".")[0]])
        assert json.loads(found[f"read {name}"]) == pytest.approx(want, abs=1e-6), name


@pytest.mark.long
def test_tribuo_gives_the_same_answers_with_every_setting_on(sides, tribuo, tmp_path):
    real, _, trained, _ = tribuo
    settings = "batching=true", "maxPending=8", "timeoutMillis=60000"
    flags = [f"-Dgateway.tfjava.{setting}" for setting in settings]
    found = on_tribuo(sides.ours, tmp_path, trained, flags=flags)
    for kind in KINDS:
        assert_same_scores(found, real, kind)


def test_tribuos_jar_links_but_for_what_lies_behind_a_refusal(sides):
    lines = tfjava.java(sides.ours, "References", tfjava.tribuo()[0]).stdout.splitlines()
    found = {tuple(line.split("\t")[1:]) for line in lines}
    assert ("org/tensorflow/Graph", "importGraphDef", "found") in found
    assert ("org/tribuo/interop/tensorflow/LabelConverter", "", "found") in found
    # These need an Ops, a builder or an exporter, and the methods that would give one throw.
    behind = re.compile(
        r"org/tensorflow/(op/(\w+Ops|(linalg|math|nn)/.*|core/(Concat|Fill|Identity|Reshape))"
        r"|framework/op/FrameworkOps)"
    )
    unmade = "op/Ops", "GraphOperationBuilder", "SavedModelBundle$Exporter"
    missing = [row[:2] for row in found if row[2] == "missing" and not behind.fullmatch(row[0])]
    assert {owner for owner, _ in missing} == {f"org/tensorflow/{name}" for name in unmade}
    assert [owner for owner, member in missing if member in ("", "create")] == []


@pytest.fixture(scope="module")
def bridge(sides, tmp_path_factory):
    """The outcome of each case, and the log."""
    models.build("basic", "frozen")
    flags = [f"-Djava.io.tmpdir={tmp_path_factory.mktemp('tmp')}"]
    done = tfjava.java(sides.ours, "OnlyOnTheBridge", models.FOLDER, flags=flags)
    return rows(done), done.stderr


@pytest.mark.parametrize("case", ["ops", "eager", "exporter", "builder"])
def test_building_and_exporting_are_refused(bridge, case):
    assert bridge[0][case].startswith("threw java.lang.UnsupportedOperationException")
    assert REFUSED in bridge[0][case]


def test_an_import_finds_custom_ops_and_a_session_outlasts_its_graph(bridge):
    assert bridge[0]["custom ops, in a closed graph"] == "y=TInt64 DT_INT64 16B [2] [2, 1];"


def test_graphs_and_sessions_leave_no_handle_and_no_file(bridge):
    left = [outcome for name, outcome in bridge[0].items() if name.startswith("left ")]
    assert (bridge[0]["models of an open session"], left) == ("1", [NOTHING] * 4)


def test_a_property_batches_bundles_and_graphs(bridge):
    three = "[y=TFloat32 DT_FLOAT 4B [1] [3.0];]"
    assert bridge[0]["a batched bundle"] == f"gave joined {three}"
    assert bridge[0]["batching switched off"] == f"gave alone {three}"
    assert bridge[0]["a batched graph"] == "gave joined [length=TInt32 DT_INT32 4B [1] [3];]"


def test_what_cannot_be_batched_runs_with_a_warning(bridge):
    outcome, log = bridge
    assert outcome["a bundle that cannot be batched"] == "gave i=TInt64 DT_INT64 8B [] [3];"
    assert outcome["a graph that cannot be batched"] == "gave y=TFloat32 DT_FLOAT 4B [] [11.0];"
    assert 'Loading again without batching. Model "loop"' in log
    assert "A Session on a Graph runs unbatched" in log


def test_properties_set_a_deadline_and_a_bound(bridge):
    assert "stopped at its deadline of 40 ms" in bridge[0]["a deadline"]
    assert "stopped at its deadline of 30 ms" in bridge[0]["a run's own deadline"]
    assert bridge[0]["a bound"] == "gave [TFResourceExhaustedException, TensorFlowException]"


@pytest.mark.parametrize(
    ("setting", "cure"),
    [
        ("batching=yes", "Set it to true or false."),
        ("maxPending=0", "Set it to a whole number"),
        ("timeoutMillis=1s", "Set it to a number of milliseconds"),
        ("batchDelayMillis=1", "Set gateway.tfjava.maxBatchSize too."),
    ],
)
def test_a_wrong_property_is_refused(bridge, setting, cure):
    assert bridge[0][setting].startswith("threw java.lang.IllegalArgumentException")
    assert cure in bridge[0][setting]


def test_a_misspelt_property_gives_a_warning(bridge):
    assert "gateway.tfjava.batchng is unknown" in bridge[1]


@pytest.mark.long
def test_the_manuals_example(tmp_path):
    code = pages.example("tensorflow-java.md", "java", "importGraphDef")
    packages = "java.nio.file", "org.tensorflow", "org.tensorflow.proto", "org.tensorflow.types"
    imports = "".join(f"import {package}.*;" for package in packages)
    main = f"public static void main(String[] args) throws Exception {{\n{code}}}"
    (tmp_path / "Manual.java").write_text(f"{imports} public class Manual {{ {main} }}")
    shutil.copy(models.model("frozen/table") / "graph.pb", tmp_path / "frozen.pb")
    ours = tfjava.classpaths().ours
    tfjava.javac(ours, tmp_path, tmp_path / "Manual.java")
    assert tfjava.java([*ours, tmp_path], "Manual", cwd=tmp_path).stdout == pages.promised(code)
