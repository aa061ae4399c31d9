"""`gateway tune --precision`, and the loads of what it writes."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gateway
from gateway._backends import GRAPHS_FILE, SETTINGS_FILE, settings
from gateway._backends.openvino import instructions, reduced
from gateway._load.options import Options
from gateway._tune.trials.trial import Trial
from support import environments, precision, processes, runtimes, tuning
from support.models import model
from support.precision import lowest_cosine

pytestmark = [
    pytest.mark.usefixtures("nothing_is_left"),
    pytest.mark.skipif("avx2" not in instructions.available(), reason="int8 needs AVX2"),
]
KEY = "serving_default"
STATUS = """
    import json, pickle, sys, numpy as np, gateway
    given, want = pickle.load(open(sys.argv[1] + "/others.pickle", "rb"))
    with gateway.load(sys.argv[1]) as model:
        got, status = model(**given), model.status()
    error = max(np.abs(got[x] - want[x]).max() / np.abs(want[x]).max() for x in sys.argv[2:])
    print(json.dumps([*status.backends["serving_default"], *status.precisions["serving_default"]]))
    print(error)
"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    out = tmp_path_factory.mktemp("classifier") / "out"
    return out, precision.tune("classifier", out, "logits:cosine:0.99", "logits:top1:0.95")


@pytest.fixture
def classifier(report):
    return report[0]


@pytest.fixture
def copy(classifier, tmp_path):
    return shutil.copytree(classifier, tmp_path / "copy")


def assert_in_float32(folder, name, output, **env):
    done = processes.python(STATUS, folder, output, env=env)
    used, error = done.stdout.splitlines()
    assert (json.loads(used), float(error) < 1e-5) == (["openvino", "float32"], True), name
    (warning,) = done.stderr.splitlines()
    return warning


def test_int8_passes_its_gates_on_rows_that_tuning_has_not_seen(classifier):
    given, want = precision.others("classifier")
    with tuning.load(classifier) as loaded:
        for key in KEY, "twin":
            got = loaded.signatures[key](**given)
            assert 0.99 < lowest_cosine(got["logits"], want["logits"]) < 1 - 1e-6
            assert np.mean(got["name"] == want["name"]) >= 0.95
            assert np.array_equal(got["tripled"], want["tripled"])
        assert [declined for _, declined in tuning.partition_counts(loaded)] == [0]  # it is shared
        status = loaded.status()
    assert status.precisions == {KEY: ("int8",), "twin": ("int8",), "embed": ("float32",)}
    assert f'Signature "{KEY}" runs on openvino in int8' in str(status)


def test_the_report_and_inspect_give_the_precision_and_its_accuracy(report):
    folder, printed = report
    assert re.search(r"\nint8\n  2.00x the speed of float32, .* on one sample: chosen", printed)
    cosine, line, own = re.search(
        r"logits cosine (\S+) on 150 samples: passes the gate of 0.99\n"
        r" +worst: line (\d+) \((.*?)\)",
        printed,
    ).groups()
    worst = json.loads((folder / "samples.jsonl").read_text().splitlines()[int(line) - 1])
    with tuning.load(folder) as loaded, gateway.load(model("precision/classifier")) as untuned:
        sides = (x(**{k: [v] for k, v in worst.items()})["logits"] for x in (loaded, untuned))
        assert lowest_cosine(*sides) == pytest.approx(float(cosine), abs=2e-4)
    assert own == cosine
    assert re.search(r"name agreement \S+ on 150 samples: passes the gate of 0.95", printed)
    shown = processes.gateway("inspect", folder).stdout
    assert "on OpenVINO and TensorFlow, in int8\n" in shown
    assert f"logits cosine {cosine} on 150 samples, for a gate of 0.99" in shown


def test_bad_ids_and_assertions_fail_and_numbers_beyond_the_samples_are_exact(classifier):
    given, _ = precision.others("classifier")
    ids, x = given["id"], given["x"]
    with tuning.load(classifier) as loaded, gateway.load(model("precision/classifier")) as untuned:
        for bad in 7, 10, -1, 2**40 + 1:
            with pytest.raises(gateway.GatewayError) as raised:
                loaded(x=x, id=np.append(ids[1:], bad))
            assert raised.value.code == gateway.StatusCode.INVALID_ARGUMENT
        for factor in 10, np.nan:
            inputs = {"x": x * np.float32(factor), "id": ids}
            assert tuning.differences(loaded, inputs, dict(untuned(**inputs))) == []


def test_a_row_does_not_depend_on_its_neighbours(classifier):
    given, _ = precision.others("classifier")
    x, ids = given["x"], given["id"]
    with tuning.load(classifier) as loaded:
        quiet, loud = (
            loaded(x=np.vstack([x[:1], x[1:] * factor]), id=ids)["logits"][0]
            for factor in (0.01, 1.2)
        )
        assert tuning.engine_runs(loaded)[1] == 0
    assert np.array_equal(quiet, loud)


def test_it_is_batched_and_its_output_is_still_a_savedmodel_without_samples(classifier):
    given, want = precision.others("classifier")
    rows = [{name: value[at : at + 1] for name, value in given.items()} for at in range(64)]
    with tuning.load(classifier, batching=True) as loaded, ThreadPoolExecutor(8) as pool:
        got = np.vstack(list(pool.map(lambda row: loaded(**row)["logits"], rows)))
    assert lowest_cosine(got, want["logits"]) > 0.99
    original = model("precision/classifier")
    for name in "saved_model.pb", "variables/variables.data-00000-of-00001":
        assert (classifier / name).read_bytes() == (original / name).read_bytes()
    stored = b"".join(path.read_bytes() for path in (classifier / "assets.extra").iterdir())
    for line in (original / "samples.jsonl").read_text().splitlines():
        first = json.loads(line)["x"][:2]
        assert np.float32(first).tobytes() not in stored
        assert repr(first[0]).encode() not in stored


def test_a_processor_without_the_instructions_runs_the_plan_in_float32(classifier):
    is_wide = "vnni" in instructions.available()
    limit, lacking = ("AVX2", "VNNI") if is_wide else ("AVX", "AVX2")
    warning = assert_in_float32(classifier, "classifier", "logits", ONEDNN_MAX_CPU_ISA=limit)
    assert (
        f"runs in float32, and may be slower. Its plan for int8 needs a processor with {lacking}"
        in warning
    )
    shown = processes.gateway("inspect", classifier, env={"ONEDNN_MAX_CPU_ISA": limit}).stdout
    assert f"It needs {lacking}, which this machine lacks." in shown
    assert "in float32 on this machine" in shown


def test_java_shows_the_precision_and_needs_no_nncf(classifier, tmp_path):
    python = environments.linked(tmp_path / "env", without=("nncf",))
    shutil.copytree(classifier, tmp_path / "versions/1")
    flags = [f"-Dgateway.python={python}"]
    lines = processes.java("Precisions", classifier, tmp_path / "versions", flags=flags).stdout
    shown = "{embed=[float32], serving_default=[int8], twin=[int8]}"
    assert lines.splitlines() == [shown, f'Signature "{KEY}" runs on openvino in int8', shown]
    arguments = ["tune", classifier, "-o", tmp_path / "out", "--precision", "int8"]
    done = processes.run(python, "-m", "gateway", *arguments, check=False)
    assert 'pip install "savedmodel-gateway[quantize]"' in done.stderr


def _truncate(folder):
    (folder / GRAPHS_FILE).write_bytes((folder / GRAPHS_FILE).read_bytes()[:-9])


def _other_variables(folder):
    graphs = list(reduced.read(folder))
    for header, _, _ in graphs:
        header.checksums.update(dict.fromkeys(header.checksums, 1))
    reduced.write(folder, graphs)


def _other_answers(folder):
    content = json.loads((folder / SETTINGS_FILE).read_text())
    content["precisions"]["int8"]["tolerances"][KEY]["logits"] = 1e-4
    (folder / SETTINGS_FILE).write_text(json.dumps(content))


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (_truncate, "gateway_graphs is missing or damaged"),
        (lambda folder: (folder / GRAPHS_FILE).unlink(), "gateway_graphs is missing or damaged"),
        (_other_variables, "Its variables have changed"),
        (_other_answers, 'Output "logits" of signature "serving_default" differs by'),
    ],
)
def test_a_precision_that_no_longer_holds_gives_way_to_float32(copy, damage, reason, caplog):
    damage(copy)
    given, want = precision.others("classifier")
    with gateway.load(copy) as loaded:
        assert tuning.differences(loaded, given, want) == []
        status = loaded.status()
    assert (status.backends[KEY], status.precisions[KEY]) == (("openvino",), ("float32",))
    assert [reason in each for each in (status.fallback, *caplog.messages)] == [True, True]
    with pytest.raises(gateway.GatewayError, match="but would run in float32"):
        tuning.load(copy)


def test_a_precision_without_a_measurement_is_refused(copy):
    content = json.loads((copy / SETTINGS_FILE).read_text())
    (copy / SETTINGS_FILE).write_text(json.dumps(content | {"precisions": {}}))
    with pytest.raises(gateway.GatewayError, match='"precision" that was not measured'):
        gateway.load(copy)


@pytest.mark.long
def test_the_most_sensitive_layer_stays_in_float32_when_a_gate_fails(tmp_path):
    """One layer ruins half the rows. Another clips a judged row, which calibration cannot show."""
    printed = precision.tune("sensitive", tmp_path / "out", "y:cosine:0.99")
    cosines = list(map(float, re.findall(r"y cosine (\S+) on 150 samples: ", printed)))
    assert cosines[0] < 0.5 < cosines[1] < 0.9 < 0.99 < cosines[2]
    assert re.findall(r"\nint8, (\d) of 6 layers in float32\n", printed) == ["1", "3"]
    given, want = precision.others("sensitive")
    with tuning.load(tmp_path / "out") as loaded:
        assert 0.95 < lowest_cosine(loaded(**given)["y"], want["y"]) < 1 - 1e-6


@pytest.mark.long
def test_if_nothing_passes_it_writes_the_plan_in_float32_and_says_so(tmp_path):
    printed = precision.tune("sensitive", out := tmp_path / "out", "y:error:1e-6")
    assert "It stays in float32, since no reduced precision passed." in printed
    assert printed.count("fails the gate") >= 2
    assert not (out / GRAPHS_FILE).exists()
    with tuning.load(out) as loaded:
        assert tuning.differences(loaded, *precision.others("sensitive")) == []


@pytest.mark.long
def test_a_load_notices_int8_that_saturates(tmp_path, monkeypatch):
    """The plan says that it needs only AVX2, but gets the weights that are meant for VNNI."""
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
    precision.tune("saturating", out := tmp_path / "out", "y:error:0.5")
    done = processes.python(STATUS, out, "y", env={"ONEDNN_MAX_CPU_ISA": "AVX2"})
    assert (done.stderr, done.stdout.splitlines()[0]) == ("", '["openvino", "int8"]')
    given, _ = precision.others("saturating")
    with Trial(out, Options(), None, "gateway._tune.quantizing.reducer") as reducer:
        calls = [tuning.call(KEY, given)]
        reducer.ask("add", KEY, settings.read(out, "").signatures[KEY], calls, tmp_path)
        reducer.ask("write", "int8", 0, True, out)
    warning = assert_in_float32(out, "saturating", "y", ONEDNN_MAX_CPU_ISA="AVX2")
    assert 'Output "y" of signature "serving_default" differs' in warning


@pytest.mark.long
@pytest.mark.parametrize("asked", ["int8", "int8_dynamic", "bfloat16"])
def test_an_encoder_skips_padding_at_each_precision(tmp_path, asked):
    printed = precision.tune(
        "encoder", out := tmp_path / "out", "y:cosine:0.98", precisions=[asked]
    )
    if asked == "bfloat16" and "bf16" not in instructions.available():
        assert "bfloat16: rejected, since OpenVINO cannot use AVX-512 BF16" in printed
        asked = "float32"
    given, want = precision.others("encoder")
    with tuning.load(out) as loaded:
        assert loaded.status().precisions[KEY] == (asked,)
        assert lowest_cosine(loaded(**given)["y"], want["y"]) > 0.98
        positions, computed = loaded._versions.ref.packing_counts()
        assert (computed < 0.8 * positions, tuning.engine_runs(loaded)[1]) == (True, 0)


@pytest.mark.long
def test_records_give_the_inputs_of_a_model_with_a_fixed_batch(tmp_path):
    printed = precision.tune(
        "convolutions", out := tmp_path / "out", "y:cosine:0.99", samples="samples"
    )
    assert "worst: record " in printed
    given, want = precision.others("convolutions")
    with tuning.load(out) as loaded:
        assert 0.99 < lowest_cosine(loaded(**given)["y"], want["y"]) < 1 - 1e-7


@pytest.mark.long
def test_a_vision_transformer_with_fused_attention_is_not_quantized_as_a_cnn(tmp_path):
    precision.tune("patches", out := tmp_path / "out", "y:cosine:0.75")
    (graph,) = reduced.read(out)
    assert b"ScaledDotProductAttention" in graph.forms[0]
    assert settings.read(out, "").precisions["int8"].float32_layers == 0
    given, want = precision.others("patches")
    with tuning.load(out) as loaded:
        assert 0.75 < lowest_cosine(loaded(**given)["y"], want["y"]) < 1 - 1e-7


@pytest.mark.long
def test_channels_that_were_quiet_in_the_samples_are_not_clipped(tmp_path):
    precision.tune("waking", out := tmp_path / "out", "y:cosine:0.99")
    given, want = precision.others("waking")
    with tuning.load(out) as loaded:
        assert 0.99 < lowest_cosine(loaded(**given)["y"], want["y"]) < 1 - 1e-7


@pytest.mark.long
def test_a_model_that_parses_examples_gets_the_records_whole(tmp_path):
    precision.tune("parser", out := tmp_path / "out", "score:rank:0.99", samples="samples")
    given, want = precision.others("parser")
    with tuning.load(out) as loaded:
        assert loaded.status().precisions[KEY] == ("int8",)
        got = loaded(**given)
    ranks = (x["score"][:, 0].argsort().argsort() for x in (got, want))
    assert np.corrcoef(*ranks)[0, 1] > 0.99
    assert np.abs(got["score"] - want["score"]).max() < 0.25 * want["score"].std()  # not clipped


@pytest.mark.long
def test_the_runtime_jar_runs_int8(classifier, tmp_path):
    shutil.copytree(classifier, tmp_path / "versions/1")
    jars = [runtimes.packed() / "runtime.jar"]
    env = {"GATEWAY_CACHE_DIR": tmp_path / "cache"}
    done = processes.java("Precisions", classifier, tmp_path / "versions", classpath=jars, env=env)
    assert list(tmp_path.glob("cache/unpacked/engine-*"))
    assert (done.stderr, done.stdout.count("serving_default=[int8]")) == ("", 2)


@pytest.mark.long
def test_quantizing_imports_no_telemetry():
    code = """
        import sys, gateway._tune.quantizing.reducer
        print([name for name, found in sys.modules.items() if found and "openvino_tele" in name])
        print(type(sys.modules["nncf.telemetry.wrapper"].telemetry).__name__)
    """
    assert processes.python(code).stdout.split() == ["[]", "MagicMock"]
