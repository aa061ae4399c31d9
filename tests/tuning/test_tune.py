"""`gateway tune`, and the settings that it leaves for `load`."""

import base64
import json
import re
import resource
import shutil

import numpy as np
import pytest

import gateway
from gateway._backends import SETTINGS_FILE
from gateway._backends.settings import Step
from gateway._load import warmup
from gateway._load.options import Options
from gateway._load.tuned import checks
from gateway._load.warmup import messages
from gateway._tf import records, tensors
from gateway._tune import search
from gateway._tune.requests import Request, as_array
from gateway._tune.search import Candidate
from gateway._tune.trials.timing import Timing
from gateway._tune.trials.trial import Trial
from support import processes, tuning
from support.models import model

X = [[0, 1, 4], [2, 2, 3]]


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def tune(tmp_path, folder, requests, *flags, out="out"):
    names = [f"request{number}.json" for number in range(len(requests))]
    for name, request in zip(names, requests, strict=True):
        (tmp_path / name).write_text(json.dumps(request))
    arguments = [folder, *names, "-o", out, "--seconds", "0.01", *flags]
    return processes.gateway("tune", *arguments, cwd=tmp_path, check=False)


def test_it_compares_plans_and_writes_a_model_with_the_same_answers(tmp_path):
    folder = model("serving/tunable")
    original = files(folder)
    requests = [{"instances": X}, {"inputs": 1, "signature_name": "set_bias"}]
    done = tune(tmp_path, folder, requests, "--goal", "throughput")
    assert (done.returncode, done.stdout.count("chosen")) == (0, 2), done.stderr
    assert all(word in done.stdout for word in ("defaults", "frozen", "a second"))
    assert not re.search("XLA|oneDNN|intra-op", done.stdout + done.stderr)
    assert "OpenVINO" in done.stdout
    assert re.search(r"not trusted with it: AssignAddVariableOp,\s", done.stdout)
    assert all(re.match(r" *\d+ s  \w", line) for line in done.stderr.splitlines())
    assert "s  Trying OpenVINO\n" in done.stderr
    assert files(folder) == original
    assert sorted(path.name for path in tmp_path.iterdir())[0] == "out"
    assert json.loads((tmp_path / "out" / SETTINGS_FILE).read_text())["format_version"] == 4
    reply = processes.gateway("run", tmp_path / "out", input=json.dumps({"inputs": X}))
    assert (reply.stderr, json.loads(reply.stdout)["outputs"]["calls"]) == ("", 1)
    with gateway.load(folder) as untuned:
        assert np.allclose(json.loads(reply.stdout)["outputs"]["y"], untuned(x=X)["y"], atol=1e-6)


def test_it_takes_the_warm_up_and_names_the_signatures_that_it_cannot_check(tmp_path):
    folder = shutil.copytree(model("tuning/ranker"), tmp_path / "model")
    log = messages.prediction_log()()
    text = log.predict_log.request.inputs["text"]
    tensors.fill(text, tensors.of_strings([b"a", b"b"]))
    records.write(folder / warmup.FILE, [log.SerializeToString()])
    done = tune(tmp_path, folder, [])
    assert 'warm-up record 1, for "serving_default"' in done.stdout, done.stderr
    assert "stay as they are: rank, twin." in done.stdout


def test_it_needs_no_request_and_leaves_out_a_random_signature(tmp_path):
    done = tune(tmp_path, model("tuning/sampling"), [])
    assert 'a made-up request of 32 rows, for "serving_default"' in done.stdout, done.stderr
    assert "stay as they are: printing, sample." in done.stdout
    assert 'Wrote "out"' in done.stdout


def test_a_plan_that_answers_where_tensorflow_fails_is_found_by_a_probe():
    """XLA clamps an index that is out of range."""
    xla = {"graph_options": {"optimizer_options": {"global_jit_level": 1, "cpu_global_jit": True}}}
    with tuning.surveyed("tuning/clamped", [tuning.request({"x": [1, 2]})]) as survey:
        labels = {probe.label for probe in survey.checker.probes}
        assert {"request 0 with size 0 on axis 0", 'request 0 with 1099511627777 in "x"'} < labels
        with Trial(model("tuning/clamped"), Options(config=xla), None) as trial:
            for _ in range(3):  # XLA compiles for the third call
                assert survey.checker.check_requests(trial) < 1e-4
            with pytest.raises(gateway.GatewayError, match="an answer in place of INVALID_ARG"):
                survey.checker.check_probes(trial)


def test_the_stored_calls_hold_none_of_a_requests_data(tmp_path):
    photo = (model("traffic/personal") / "photo.jpg").read_bytes()
    example = gateway.example({"account": 77_123})
    inputs = {
        "text": ["overdue since March"],
        "example": [{"b64": base64.b64encode(example).decode()}],
        "ids": [81_234],
        "amount": [1234.5],
        "photo": {"b64": base64.b64encode(photo).decode()},
        "tags": [[91_234, 92_345]],
        "visits": {"indices": [[0, 93_456]], "values": [6.5], "dense_shape": [1, 100_000]},
    }
    folder = tuning.force("traffic/personal", tmp_path, [json.dumps({"inputs": inputs})], "frozen")
    ((call, _),) = checks.read(folder)
    stored = [as_array(part) for _, parts in call.inputs.values() for part in parts]
    values = {value for array in stored for value in array.ravel().tolist()}
    given = {b"overdue since March", example, photo, 81_234, 1234.5, 91_234, 92_345, 93_456, 6.5}
    assert (call.inputs.keys(), values & given) == (inputs.keys(), set())
    tuning.load(folder).close()


def test_a_tuning_with_no_stored_call_holds_only_for_the_versions_that_checked_it(tmp_path, caplog):
    request = tuning.request({"date": ["1987-06-05"]})
    folder = tuning.force("traffic/dates", tmp_path, [request], "rows")
    assert list(checks.read(folder)) == []
    with gateway.load(folder) as loaded:
        assert (tuning.answered(loaded, loaded, date=["2001-02-03"]), caplog.text) == (1, "")
    content = json.loads((folder / SETTINGS_FILE).read_text())
    content["checked"]["versions"]["tensorflow"] = "2.0"
    (folder / SETTINGS_FILE).write_text(json.dumps(content))
    with gateway.load(folder) as loaded:
        assert tuning.partition_counts(loaded) == []
    assert "holds only for tensorflow 2.0" in caplog.text


def test_a_full_disk_is_blamed_on_the_output_and_leaves_nothing(tmp_path):
    def limit():  # it stops a write as a full disk does
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    (tmp_path / "r.json").write_text(tuning.request({"x": np.ones((1, 64))}))
    arguments = model("traffic/ranker"), "r.json", "-o", "out", "--seconds", "0.01"
    done = processes.gateway("tune", *arguments, cwd=tmp_path, check=False, preexec_fn=limit)
    assert re.search(r'Error: "out" cannot be written: .* Make room', done.stderr), done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["r.json"]


def test_a_probe_that_would_exhaust_memory_is_left_out():
    with tuning.surveyed("tuning/counting", [tuning.request({"x": 3})]) as survey:
        labels = [probe.label for probe in survey.checker.probes]
    assert [label for label in labels if ' in "x"' in label] == ['request 0 with -1 in "x"']


def test_no_request_is_lent_to_a_signature_that_is_random_or_prints():
    with tuning.surveyed("tuning/sampling", [tuning.request({"x": np.ones((1, 8))})]) as survey:
        assert sorted(survey.unchecked) == ["printing", "sample"]


def test_a_load_never_calls_a_signature_that_prints(tmp_path, capfd):
    keys = "printing", "serving_default"
    requests = [tuning.request({"x": np.ones((1, 8))}, key) for key in keys]
    folder = tuning.force("tuning/sampling", tmp_path, requests, "engine")
    capfd.readouterr()
    with tuning.load(folder) as loaded:
        assert (tuning.engine_runs(loaded)[0], capfd.readouterr().err) == (1, "")
        loaded.signatures["printing"](x=np.ones((1, 8)))
        assert capfd.readouterr().err == "called\n"


SMALL, LARGE = (Request("", "f", {"x": np.zeros(size)}) for size in (1, 100))


def searched(speeds, backends=("engine", "frozen")):
    """`speeds` has each plan's speeds on both requests by its name, or None if it is rejected."""
    tried = [Candidate()]
    while plan := search.next_to_try(tried, backends, [SMALL, LARGE]):
        tried.append(plan)
        if found := speeds.get(plan.name, (0.5, 0.5)):
            plan.timings = {SMALL: Timing(1, found[0]), LARGE: Timing(1, found[1])}
        else:
            plan.rejection = "it differs"
    return [plan.name for plan in tried[1:]], search.choose(tried, [SMALL, LARGE])


def test_once_the_engine_is_far_ahead_nothing_else_is_tried():
    tried, choice = searched({"OpenVINO": (2.5, 3), "OpenVINO, one thread a call": (2.5, 3.05)})
    assert tried == ["OpenVINO", "OpenVINO, one thread a call"]
    assert (choice.engine_threads, choice.steps("f")) == (0, (Step(0, "engine"),))


def test_each_size_gets_its_quickest_backend():
    tried, choice = searched({"OpenVINO": (0.9, 1.5), "frozen": (1.2, 0.9)})
    assert tried[2:] == ["frozen"]
    assert choice.steps("f") == (Step(0, "frozen"), Step(11, "engine"))


def test_the_row_engine_takes_the_small_size_and_is_not_varied():
    offer = "rows", "engine", "frozen"
    tried, choice = searched({"row by row": (2.5, 0.4), "OpenVINO": (0.5, 1.5)}, offer)
    assert [name for name in tried if "row" in name] == ["row by row"]
    assert choice.steps("f") == (Step(0, "rows"), Step(5, "engine"))
    _, choice = searched({"row by row": (2.5, 1.5)}, offer)
    assert choice.steps("f") == (Step(0, "rows"), Step(401, "tensorflow"))


def test_openvino_has_one_number_of_threads_for_all_sizes():
    _, choice = searched({"OpenVINO": (1.1, 1.6), "OpenVINO, one thread a call": (1.9, 1.4)})
    assert (choice.engine_threads, len(choice.used)) == (1, 1)


def test_times_and_speeds_agree_although_the_machine_has_drifted():
    tried = [Candidate(), Candidate("engine"), Candidate("frozen"), Candidate("rows")]
    for plan, timing in zip(
        tried[1:], [Timing(12, 2), Timing(6, 1.5), Timing(3, 0.5)], strict=True
    ):
        plan.timings[SMALL] = timing
    found = search.figures(tried, SMALL)
    assert [found[plan] for plan in tried] == [(6, 1), (3, 2), (4, 1.5), (12, 0.5)]


def test_a_rejected_plan_and_a_gain_within_noise_are_not_chosen():
    tried, choice = searched({"OpenVINO": None, "frozen": (1.02, 1.02)})
    assert tried == ["OpenVINO", "frozen"]
    assert choice.used == []


@pytest.mark.parametrize(
    ("name", "requests", "out", "message"),
    [
        ("serving/random", [{"inputs": [1]}], "out", "Two runs of the untuned model disagree"),
        ("serving/random", [{"inputs": [1]}, {"inputs": ["a"]}], "out", "request1.json: Input"),
        ("serving/random", [{"inputs": [1]}], ".", "exists already"),
        ("traffic/dates", [], "out", 'needs an example of its input "date"'),
    ],
)
def test_what_cannot_be_tuned_is_refused_and_leaves_nothing(tmp_path, name, requests, out, message):
    done = tune(tmp_path, model(name), requests, out=out)
    assert (done.returncode, message in done.stderr) == (1, True), done.stderr
    assert all(path.suffix == ".json" for path in tmp_path.iterdir())


def with_settings(folder, text):
    shutil.copytree(model("basic/half_plus_two"), folder)
    (folder / "assets.extra").mkdir()
    (folder / SETTINGS_FILE).write_text(text)
    return folder


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("onednn", [True, False])
def test_recorded_settings_of_the_process_are_not_followed(tmp_path, version, onednn):
    code = """
        import os, sys, gateway
        from gateway._tf import protos
        model = gateway.load(sys.argv[1])
        config = protos.message("ConfigProto").FromString(model._plan.config)
        xla = config.graph_options.optimizer_options.cpu_global_jit
        print(config.intra_op_parallelism_threads, xla, os.environ.get("TF_ENABLE_ONEDNN_OPTS"))
        print(model(x=[2])["y"])
    """
    content = {"format_version": version, "xla": True, "onednn": onednn, "intra_op_threads": 3}
    done = processes.python(code, with_settings(tmp_path / "model", json.dumps(content)))
    assert (done.stdout, done.stderr) == ("0 False None\n[3.]\n", "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format_version": 5}', "this release reads 1 to 4. Upgrade"),
        ('{"format_version": 2, "signatures": {"a": {"ways": [{"way": "gpu"}]}}}', "gpu.*ways"),
        ('{"format_version": 1, "XLA": true}', "unknown field `XLA`"),
        ('{"format_version": "1"}', "this release reads 1 to 4. Correct it"),
        ('{"format_version": 1,}', "is not JSON"),
        ('{"format_version": 2, "engine_threads": -1}', ">= 0.*engine_threads"),
    ],
)
def test_settings_that_cannot_be_followed_are_refused(tmp_path, text, message):
    with pytest.raises(gateway.GatewayError, match=message):
        gateway.load(with_settings(tmp_path / "model", text))
