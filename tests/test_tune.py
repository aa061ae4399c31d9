"""`gateway tune`, and the settings that it leaves for `load`."""

import json
import shutil

import numpy as np
import pytest

import gateway
from gateway._load import settings
from gateway._load.read import saved_model, source
from gateway._load.settings import Settings
from gateway._tune import output, search
from gateway._tune.freeze import Freezer
from gateway._tune.trial import Measurement
from support import processes
from support.models import model

X = [[0, 1, 4], [2, 2, 3]]


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def tune(tmp_path, name, request, *flags, out="out"):
    (tmp_path / "request.json").write_text(json.dumps(request))
    arguments = [model(name), "request.json", "-o", out, "--seconds", "0.01", *flags]
    return processes.gateway("tune", *arguments, cwd=tmp_path, check=False)


def test_it_compares_every_plan_and_writes_a_model_with_the_same_answers(tmp_path):
    original = files(model("serving/tunable"))
    done = tune(tmp_path, "serving/tunable", {"instances": X}, "--goal", "throughput")
    assert (done.returncode, done.stderr, done.stdout.count("chosen")) == (0, "", 1)
    assert all(word in done.stdout for word in ("defaults", "frozen, XLA", "oneDNN on", "a second"))
    assert "rejected" not in done.stdout
    assert files(model("serving/tunable")) == original
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "request.json"]
    assert json.loads((tmp_path / "out" / settings.FILE).read_text())["format_version"] == 1
    reply = processes.gateway("run", tmp_path / "out", input=json.dumps({"inputs": X}))
    with gateway.load(model("serving/tunable")) as untuned:
        assert np.allclose(json.loads(reply.stdout)["outputs"]["y"], untuned(x=X)["y"], atol=1e-6)


def frozen_copy(name, folder):
    with source.opened(model(name)) as found, gateway.load(found.folder) as loaded:
        graph = output.frozen_graph(saved_model.read(found, ()), loaded)
    assert graph
    return output.write(model(name), graph, search.Candidate(True, Settings()), folder, link=False)


def test_freezing_leaves_written_state_alone_and_python_still_loads_the_result(tmp_path):
    copy = frozen_copy("serving/tunable", tmp_path / "frozen")
    with gateway.load(model("serving/tunable")) as untuned:
        expected = untuned(x=X)["y"]
    with gateway.load(copy) as frozen:
        frozen.signatures["set_bias"](x=10)
        assert [frozen(x=X)["calls"] for _ in range(2)] == [1, 2]
        assert np.allclose(frozen(x=X)["y"], expected + 10)
    with source.opened(copy) as found:
        read = saved_model.read(found, ())
        outputs = [info.name for info in read.signatures["serving_default"].outputs.values()]
        ops = [node.op for node in read.graph.all_under(outputs)]
    assert (ops.count("ReadVariableOp"), ops.count("ResourceGather")) == (2, 0)  # calls and bias
    code = """
        import json, sys, tensorflow as tf
        loaded = tf.saved_model.load(sys.argv[1])
        x = tf.constant(json.loads(sys.argv[2]))
        print(loaded.signatures["serving_default"](x=x)["y"].numpy().tolist())
    """
    assert np.allclose(json.loads(processes.python(code, copy, json.dumps(X)).stdout), expected)


def test_a_signature_with_no_output_keeps_its_variable_from_being_frozen():
    with source.opened(model("objects/no_outputs")) as found:
        assert Freezer(saved_model.read(found, ())).readers() == {}


def test_a_plan_that_differs_or_fails_is_rejected_however_quick():
    def measure(plan, _):
        if plan.settings.onednn:
            raise gateway.GatewayError("it ended with status -6")
        error, seconds = (
            (1e-3, 0.1) if plan.settings.xla else (1e-5, 0.5) if plan.frozen else (0, 1)
        )
        return Measurement({"y": np.array([1 + error, 0.5])}, seconds)

    plans = search.candidates(can_freeze=True)
    winner = search.search(plans, measure, 1e-4, lambda items, _: items)
    assert winner.features == ["frozen"]
    assert {p.rejection for p in plans if p.settings.xla} == {"output y differs"}
    assert {p.rejection for p in plans if p.settings.onednn} == {"it ended with status -6"}


@pytest.mark.parametrize(
    ("name", "request_", "out", "message"),
    [
        ("serving/random", {"inputs": [1]}, "out", "Two runs of the untuned model disagree"),
        ("serving/random", {"inputs": ["a"]}, "out", "wants float32"),
        ("serving/random", {"inputs": [1]}, ".", "exists already"),
    ],
)
def test_what_cannot_be_tuned_is_refused_and_leaves_nothing(tmp_path, name, request_, out, message):
    done = tune(tmp_path, name, request_, out=out)
    assert (done.returncode, message in done.stderr) == (1, True), done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["request.json"]


def with_settings(folder, text):
    shutil.copytree(model("basic/half_plus_two"), folder)
    (folder / "assets.extra").mkdir()
    (folder / settings.FILE).write_text(text)
    return folder


VERSION_1 = '{"format_version": 1, "xla": true, "onednn": %s, "intra_op_threads": %d}'


@pytest.mark.parametrize("first", ["true", "false"])
def test_format_1_is_followed_and_what_comes_too_late_is_reported(tmp_path, first):
    code = """
        import os, sys, gateway
        from gateway._tf import protos, runtime
        model = gateway.load(sys.argv[1])
        config = protos.message("ConfigProto").FromString(model._plan.config)
        xla = config.graph_options.optimizer_options.cpu_global_jit
        print(config.intra_op_parallelism_threads, xla)
        print(str(runtime.runtime().uses_onednn()).lower(), gateway.load(sys.argv[2])(x=[2])["y"])
    """
    other, word = ("false", "off") if first == "true" else ("true", "on")
    folders = [
        with_settings(tmp_path / "a", VERSION_1 % (first, 3)),
        with_settings(tmp_path / "b", VERSION_1 % (other, 5)),
    ]
    done = processes.python(code, *folders)
    assert done.stdout == f"3 True\n{first} [3.]\n"
    assert [line.split(",")[0] for line in done.stderr.splitlines()] == [
        f'Model "b" is tuned for oneDNN {word}',
        'Model "b" is tuned for intra_op_threads 5',
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format_version": 2}', "this release reads 1. Upgrade"),
        ('{"format_version": 1, "xla": "yes"}', 'sets "xla" to "yes"'),
        ('{"format_version": 1, "XLA": true}', "xla is true or false, onednn"),
        ('{"format_version": "1"}', "this release reads 1. Correct it"),
        ('{"format_version": 1,}', "is not JSON"),
        ('{"format_version": 1, "intra_op_threads": -1}', 'sets "intra_op_threads" to -1'),
    ],
)
def test_settings_that_cannot_be_followed_are_refused(tmp_path, text, message):
    with pytest.raises(gateway.GatewayError, match=message):
        gateway.load(with_settings(tmp_path / "model", text))
