"""A model whose dense layers run on OpenVINO, and the checks that each load of it makes."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import gateway
from gateway._backends import CHECKS_FILE, SETTINGS_FILE, settings
from gateway._backends.openvino import graphs
from gateway._backends.openvino.backend import OpenVino
from gateway._load.tuned import fallbacks
from gateway._tf import processors, protos, records
from gateway._tune.splitting import cuts
from support import environments, exits, processes, tuning
from support.models import model
from support.tuning import answered
from support.waiting import until

pytestmark = pytest.mark.usefixtures("nothing_is_left")

TEXT = ["a", "b", "?"]


@pytest.fixture(scope="module")
def ranker(tmp_path_factory):
    return tuning.ranker(tmp_path_factory.mktemp("ranker"))


@pytest.fixture
def copy(ranker, tmp_path):
    return shutil.copytree(ranker, tmp_path / "copy")


@pytest.fixture(scope="module")
def untuned_y():
    with gateway.load(model("tuning/ranker")) as untuned:
        return untuned(text=TEXT)["y"]


def assert_as_in_python(loaded, name):
    calls, outcomes = tuning.recorded(name)
    for (key, call), want in outcomes.items():
        assert tuning.differences(loaded.signatures[key], calls[call], want) == [], (key, call)


def edit(folder, change):
    content = json.loads((folder / SETTINGS_FILE).read_text())
    change(content)
    (folder / SETTINGS_FILE).write_text(json.dumps(content))


def test_tables_ids_and_assertions_between_two_parts_answer_and_fail_as_in_python(ranker):
    calls, outcomes = tuning.recorded("tuning/ranker")
    assert outcomes["rank", "beyond 32 bits"]["next"].tolist() == [2**40 + 2]
    assert {outcomes["rank", call] for call in ("past the end", "negative", "asserted")} == {3}
    with tuning.load(ranker) as loaded:
        assert_as_in_python(loaded, "tuning/ranker")
        for key in "rank", "twin":
            assert answered(loaded, lambda key=key: loaded.signatures[key](**calls["many"])) == 2
        assert len(tuning.partition_counts(loaded)) == 3  # the twins have the same two


def test_calls_from_many_threads_and_with_deadlines_are_counted_but_the_checks_are_not(ranker):
    with tuning.load(ranker) as loaded, ThreadPoolExecutor(8) as pool:
        signature = loaded.signatures["serving_default"]
        assert signature.metrics().calls == 0
        rows = signature(text=TEXT)["y"]

        def call(number):
            picked = [(number + row) % 3 for row in range(1 + number % 5)]
            function = signature.with_timeout(60) if number % 2 else signature
            assert np.allclose(function(text=[TEXT[i] for i in picked])["y"], rows[picked])

        assert answered(loaded, lambda: list(pool.map(call, range(400)))) == 400
        assert signature.metrics().calls == 401


@pytest.fixture(scope="module")
def sized(tmp_path_factory):
    requests = [tuning.request({"x": np.ones((rows, 8))}) for rows in (9, 1, 3, 5, 7)]
    return tuning.force("tuning/sampling", tmp_path_factory.mktemp("sized"), requests, "engine")


def sizes_of(tuned):
    return [cut.sizes for cut in tuned.partitions]


def test_a_part_is_also_compiled_for_its_smallest_sizes(sized):
    tuned = settings.read(sized, "").signatures["serving_default"]
    assert sizes_of(tuned) == [(1, 3, 5, 7)]
    assert "partition 1, quickest at size 1 or 3" in processes.gateway("inspect", sized).stdout
    with tuning.load(sized) as loaded, gateway.load(model("tuning/sampling")) as untuned:
        for rows in [*range(1, 11)] * 2:
            x = np.random.default_rng(rows).random((rows, 8))
            assert tuning.differences(loaded, {"x": x}, dict(untuned(x=x))) == []
        assert list(tuning.engine_runs(loaded)) == [21, 0]


@pytest.mark.skipif(processors.count() < 2, reason="one processor has one stream")
def test_a_crowd_gets_more_streams_and_the_same_answers(sized, tmp_path):
    """native/tests/streams_test.cc has the rule. The graphs must leave no file behind."""
    code = """
        import contextlib, os, sys, numpy as np, gateway
        from concurrent.futures import ThreadPoolExecutor
        from pathlib import Path

        def wake_ups():
            # OpenVINO's threads take the name of the thread that has compiled their model.
            for file in Path("/proc/self/task").glob("*/status"):
                with contextlib.suppress(OSError):
                    if "gateway-streams" in (text := file.read_text()):
                        yield int(text.split("\\nvoluntary_ctxt_switches:")[1].split()[0])

        def is_right_throughout(seed):
            x = np.random.default_rng(seed).random((200_000, 8), "f4")
            want = untuned(x=x)["y"][::999]
            while sum(count > 100 for count in wake_ups()) < 2:
                if not all(np.allclose(model(x=x)["y"][::999], want, atol=1e-5) for _ in range(9)):
                    return False
            return True

        with gateway.load(sys.argv[1]) as model, gateway.load(sys.argv[2]) as untuned:
            with ThreadPoolExecutor(callers := 2 * len(os.sched_getaffinity(0))) as pool:
                print(all(pool.map(is_right_throughout, range(callers))))
            print("declined", model._versions.ref.partition_counts()[0][1])
        print("handles", gateway.stats().handles)
    """
    done = processes.python(code, sized, model("tuning/sampling"), env={"TMPDIR": tmp_path})
    assert (done.stdout, done.stderr) == ("True\ndeclined 0\nhandles 0\n", "")
    assert list(tmp_path.iterdir()) == []


def test_the_weights_limit_the_number_of_fixed_sizes(monkeypatch):
    monkeypatch.setattr(cuts, "_SPARE_BYTES", 2 * 8 * 8 * 4)
    requests = [tuning.request({"x": np.ones((rows, 8))}) for rows in (1, 2, 3)]
    with tuning.surveyed("tuning/sampling", requests) as survey:
        assert sizes_of(survey.splits["serving_default"]) == [(1, 2)]


@pytest.mark.parametrize(("factor", "is_used"), [(1.00002, True), (1.001, False)])
def test_a_fixed_size_is_used_only_if_it_agrees_with_the_open_one(
    sized, monkeypatch, factor, is_used
):
    def with_other_weights(partition, values, *more, real=graphs.plan_for):
        plan = real(partition, values, *more)
        graph = protos.message("GraphDef").FromString(plan.fixed[1].graph)
        for tensor in (node.attr["value"].tensor for node in graph.node if node.op == "Const"):
            tensor.tensor_content = (np.frombuffer(tensor.tensor_content, "f4") * factor).tobytes()
        return replace(plan, fixed=(replace(plan.fixed[1], graph=graph.SerializeToString()),))

    monkeypatch.setattr(graphs, "plan_for", with_other_weights)
    with tuning.load(sized) as loaded:
        two, three, again = (np.abs(loaded(x=np.eye(n, 8))["y"][0]).sum() for n in (2, 3, 3))
    assert three == again == pytest.approx(two * (factor if is_used else 1), rel=2e-6)


def test_the_backend_is_chosen_by_size(tmp_path):
    calls, _ = tuning.recorded("tuning/ranker")
    requests = [tuning.request({"text": ["a"] * count}) for count in (1, 16, 64)]
    folder = tuning.force("tuning/ranker", tmp_path, requests, ["tensorflow", "engine", "frozen"])
    with tuning.load(folder) as loaded:
        runs = [answered(loaded, lambda n=n: loaded(text=["b"] * n)) for n in (1, 4, 5, 32, 33)]
        assert runs == [0, 0, 1, 1, 0]
        assert loaded.status().backends["serving_default"] == ("tensorflow", "openvino", "frozen")
        assert '"serving_default" runs on tensorflow, openvino, frozen' in str(loaded.status())
        assert answered(loaded, lambda: loaded.signatures["rank"](**calls["many"])) == 0
        assert np.allclose(loaded(text=["b"] * 99)["y"], loaded(text=["b"])["y"])
    shown = processes.gateway("inspect", folder).stdout
    assert "  on OpenVINO and TensorFlow, from 5 below 33 input elements\n" in shown


@pytest.mark.parametrize("backend", ["engine", "frozen"])
def test_graph_names_still_work_and_a_write_by_name_is_seen(tmp_path, backend):
    calls, outcomes = tuning.recorded("tuning/first_format")
    requests = [tuning.request(calls["False"])]
    with tuning.load(tuning.force("tuning/first_format", tmp_path, requests, backend)) as loaded:
        assert_as_in_python(loaded, "tuning/first_format")
        signature, given = loaded.signatures["serving_default"], calls["False"]
        feeds = {signature.inputs[name].tensors[0]: value for name, value in given.items()}
        y = signature.outputs["y"].tensors
        assert answered(loaded, lambda: loaded.run(y, feeds)) == (backend == "engine")
        (inner,) = loaded.run("inner", feeds)
        want = outcomes["serving_default", "False"]["y"]
        assert np.allclose(loaded.run(y, feeds | {"inner": 2 * inner})[0], 2 * want, atol=1e-5)
        assert loaded.status().fallback is None
        loaded.run([], targets="negate")
        assert loaded.status().backends["serving_default"] == ("tensorflow",)
        assert "A run by tensor names" in loaded.status().fallback
        assert np.allclose(loaded(x=-given["x"], flip=False)["y"], want, atol=1e-5)


@pytest.mark.parametrize("backend", ["engine", "frozen"])
def test_state_that_a_signature_writes_stays_and_the_checks_leave_no_trace(tmp_path, backend):
    x = [[0, 1, 4], [2, 2, 3]]
    requests = [tuning.request({"x": x})]
    folder = tuning.force("serving/tunable", tmp_path / "tuned", requests, backend)
    with gateway.load(model("serving/tunable")) as untuned:
        expected = untuned(x=x)["y"]
    with tuning.load(shutil.make_archive(tmp_path / "packed", "zip", folder)) as loaded:
        loaded.signatures["set_bias"](x=10)
        assert [loaded(x=x)["calls"] for _ in range(2)] == [1, 2]
        assert np.allclose(loaded(x=x)["y"], expected + 10)
        assert tuning.engine_runs(loaded)[0] == 3 * (backend == "engine")
        loaded.save(tmp_path / "saved")
    with gateway.load(tmp_path / "saved") as saved:
        assert saved(x=x)["calls"] == 4


def test_a_watch_swaps_tuned_versions(ranker, tmp_path, untuned_y, caplog):
    shutil.copytree(ranker, tmp_path / "1")
    with gateway.watch(tmp_path, interval=0.005) as watched:
        shutil.copytree(ranker, tmp_path / "draft").rename(tmp_path / "2")
        until(lambda: watched(text=TEXT).version == 2)
        assert answered(watched, lambda: watched(text=TEXT)) == 1
        assert np.allclose(watched(text=TEXT)["y"], untuned_y)
    assert caplog.messages == []


def test_a_watch_that_requires_the_tuning_rejects_a_version_without_it(ranker, tmp_path):
    shutil.copytree(ranker, tmp_path / "1")
    with gateway.watch(tmp_path, interval=0.005, require_tuned=True) as watched:
        shutil.copytree(model("tuning/ranker"), tmp_path / "draft").rename(tmp_path / "2")
        until(lambda: watched.status().rejected)
        status = watched.status()
    assert (status.version, status.backends["rank"]) == (1, ("openvino",))
    assert "is required to run tuned" in status.rejected[2]


def test_it_is_the_original_model_for_tensorflows_python(ranker):
    def files(folder):
        return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}

    tuned, original = files(ranker), files(model("tuning/ranker"))
    assert {name: tuned.pop(name) for name in original} == original
    assert set(map(str, tuned)) == {SETTINGS_FILE, CHECKS_FILE}


def test_java_runs_it_and_ends_silently(ranker, untuned_y, tmp_path):
    done = processes.java("CallOnce", ranker, "text", *TEXT, cwd=tmp_path)
    assert np.allclose(json.loads(done.stdout), untuned_y)
    assert (done.stderr, list(tmp_path.iterdir())) == ("", [])


@pytest.mark.parametrize("language", ["Java", "Python"])
def test_a_process_ends_cleanly_while_threads_are_in_the_engine(ranker, tmp_path, language):
    exits.check_engine(language, tmp_path, ranker)


def test_python_ends_silently_and_never_imports_the_engines_python(ranker):
    code = """
        import sys, gateway
        model = gateway.load(sys.argv[1])
        model(text=["a"])
        print("libopenvino_intel_cpu" in open("/proc/self/maps").read())
        print([name for name in sys.modules if name.startswith("openvino")])
    """
    done = processes.python(code, ranker)
    assert (done.stdout, done.stderr) == ("True\n[]\n", "")


@pytest.mark.long
def test_without_the_engine_it_runs_on_tensorflow_and_tune_says_what_it_lacks(ranker, tmp_path):
    python = environments.linked(tmp_path / "env", without=("openvino",))
    request = tuning.request({"text": TEXT})
    done = processes.run(python, "-m", "gateway", "run", ranker, input=request)
    assert done.stdout == processes.gateway("run", model("tuning/ranker"), input=request).stdout
    (warning,) = done.stderr.splitlines()
    assert warning.endswith('Install it: pip install "savedmodel-gateway[fast]"')
    arguments = ["run", ranker, "--require-tuned"]
    done = processes.run(python, "-m", "gateway", *arguments, input=request, check=False)
    assert (done.returncode, "OpenVINO, which is not installed" in done.stderr) == (1, True)
    arguments = ["tune", ranker, "-", "-o", tmp_path / "out", "--seconds", "0.01"]
    done = processes.run(python, "-m", "gateway", *arguments, input=request)
    assert "OpenVINO could run 1 of the 1 matrix products" in done.stdout
    assert "Trying OpenVINO" not in done.stderr


def other_weights(folder):
    code = """
        import sys, tensorflow as tf
        loaded = tf.saved_model.load(sys.argv[1])
        loaded.weights[2].assign(loaded.weights[2] * 2)
        tf.train.Checkpoint(loaded).write(sys.argv[1] + "/variables/variables")
    """
    processes.python(code, folder)
    return 2


def other_graph(folder):
    with (folder / "saved_model.pb").open("ab") as file:
        file.write(b"\x08\x01")  # the schema's version, once more


def other_output(folder):
    stored = [each.replace(b"score", b"spore") for each in records.read(folder / CHECKS_FILE)]
    records.write(folder / CHECKS_FILE, stored)


def other_cut(folder):
    edit(folder, lambda all: all["signatures"]["rank"]["parts"][0].update(outputs=["absent:0"]))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (other_weights, "from the answer that `gateway tune` stored"),
        (other_output, 'Output "score" of signature "rank" differs'),
        (other_graph, "Its graph or its assets have changed"),
        (other_cut, "Its settings do not fit its graph"),
        (
            lambda folder: (folder / CHECKS_FILE).unlink(),
            "gateway_checks is missing or damaged",
        ),
    ],
)
def test_a_tuning_that_no_longer_holds_is_dropped_with_one_warning(
    copy, untuned_y, caplog, change, cause
):
    factor = change(copy) or 1
    with gateway.load(copy) as loaded:
        assert np.array_equal(loaded(text=TEXT)["y"], untuned_y * factor)
        assert tuning.partition_counts(loaded) == []
        status = loaded.status()
    assert (set(status.backends.values()), cause in status.fallback) == ({("tensorflow",)}, True)
    with pytest.raises(gateway.GatewayError, match="is required to run tuned") as refusal:
        gateway.load(copy, require_tuned=True)
    assert (refusal.value.reason, cause in str(refusal.value)) == (gateway.Reason.NOT_TUNED, True)
    (warning,) = caplog.messages
    assert cause in warning


def test_a_partition_that_is_now_known_to_be_wrong_is_a_fallback(ranker, monkeypatch):
    monkeypatch.setattr(OpenVino, "wrong_nodes", lambda _, flat: dict.fromkeys(flat.nodes, ""))
    with gateway.load(ranker) as loaded:
        assert loaded.status().backends["rank"] == ("tensorflow",)
        assert "could give another answer" in loaded.status().fallback
    with pytest.raises(gateway.GatewayError, match='would run 2 of the partitions of signature "'):
        tuning.load(ranker)


def test_a_tuning_of_another_meta_graph_is_a_fallback_without_a_warning(copy, caplog):
    edit(copy, lambda all: all["checked"].update(tags=["other"]))
    with gateway.load(copy) as loaded:
        assert ("the tags [other]" in loaded.status().fallback, caplog.text) == (True, "")
    with pytest.raises(gateway.GatewayError, match=r"the tags \[other\]"):
        tuning.load(copy)


def test_a_required_tuning_must_exist_but_may_choose_tensorflow(copy):
    with pytest.raises(gateway.GatewayError, match=r"It has no assets\.extra/gateway_settings"):
        tuning.load(model("tuning/ranker"))
    settings.write(settings.Settings(), copy)
    with tuning.load(copy) as loaded:
        assert (loaded.status().backends["rank"], loaded.status().fallback) == (
            ("tensorflow",),
            None,
        )


def test_java_requires_the_tuning_and_reports_the_backends(ranker, copy, tmp_path):
    other_graph(copy)
    shutil.copytree(ranker, tmp_path / "versions/1")
    lines = processes.java("Backends", ranker, copy, tmp_path / "versions").stdout.splitlines()
    tuned, untuned = (
        f"{{rank=[{name}], serving_default=[{name}], twin=[{name}]}}"
        for name in ("openvino", "tensorflow")
    )
    changed = "Its graph or its assets have changed since it was tuned. " + fallbacks.TUNE_AGAIN
    assert lines == [f"{tuned} -", f"{untuned} {changed}", "NOT_TUNED", f"{tuned} -"]


def test_onednn_is_recorded_and_frozen_variables_are_not_used_under_the_other_setting(tmp_path):
    folder = tuning.force("tuning/ranker", tmp_path, [tuning.request({"text": TEXT})], "frozen")
    recorded = settings.read(folder, "ranker").checked.versions["onednn"] == "on"
    code = """
        import sys, gateway
        from gateway._tf.runtime import runtime
        model = gateway.load(sys.argv[1])
        try:
            print(runtime().uses_onednn, model.run("gateway/frozen/Variable_1")[0].shape)
        except gateway.GatewayError:
            print(runtime().uses_onednn, "not frozen")
    """
    assert processes.python(code, folder).stdout == f"{recorded} (12, 16)\n"
    done = processes.python(code, folder, env={"TF_ENABLE_ONEDNN_OPTS": int(not recorded)})
    assert done.stdout == f"{not recorded} not frozen\n"
    assert "runs without its frozen variables" in done.stderr
