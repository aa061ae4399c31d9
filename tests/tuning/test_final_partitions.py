"""A final partition runs after the session, and the call behaves as it would inside."""

import json
import shutil

import numpy as np
import pytest

import gateway
from gateway._backends import SETTINGS_FILE, final_partitions
from gateway._backends.openvino import graphs
from gateway._tf import protos
from support import tuning
from support.models import model

pytestmark = pytest.mark.usefixtures("nothing_is_left")

RANKER = "rows/keras_ranker"


@pytest.fixture(scope="module", params=["engine", "rows"])
def backend(request):
    return request.param


@pytest.fixture(scope="module")
def ranker(tmp_path_factory, backend):
    requests = [tuning.request(tuning.recorded(RANKER)[0]["usual"])]
    return tuning.force(RANKER, tmp_path_factory.mktemp("ranker"), requests, backend)


@pytest.fixture(scope="module")
def slow(tmp_path_factory, backend):
    requests = [tuning.request({"x": np.ones((1000, 256))})]
    return tuning.force("rows/slow", tmp_path_factory.mktemp("slow"), requests, backend)


def results_of(monkeypatch, module, name):
    results, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: results.append(real(*given)) or results[-1])
    return results


def config(**fields):
    return protos.message("ConfigProto")(**fields).SerializeToString()


XLA = {"graph_options": {"optimizer_options": {"global_jit_level": 1, "cpu_global_jit": True}}}


def test_a_negative_id_counts_from_the_end_and_one_out_of_range_fails(ranker, monkeypatch):
    calls, outcomes = tuning.recorded(RANKER)
    answering = [name for (_, name), each in outcomes.items() if isinstance(each, dict)]
    assert answering == ["usual", "last item", "last key"]
    planned = results_of(monkeypatch, final_partitions, "add")
    with tuning.load(ranker) as loaded:
        assert [(final.may_refuse, len(final.fed)) for final in planned] == [(True, 1)]
        assert planned[0].ids == ("serving_default_item:0",)
        assert [tuning.answered(loaded, loaded, **calls[name]) for name in answering] == [1, 1, 1]
        for (_, name), want in outcomes.items():
            assert tuning.differences(loaded, calls[name], want) == [], name


@pytest.mark.parametrize("fields", [{}, XLA])
def test_a_negative_id_from_a_table_that_was_thought_to_have_none_is_answered(
    ranker, tmp_path, fields
):
    calls, outcomes = tuning.recorded(RANKER)
    file = shutil.copytree(ranker, tmp_path / "copy") / SETTINGS_FILE
    content = json.loads(file.read_text())
    listed = content["signatures"]["serving_default"]["vocabularies"]
    assert len(listed) == 1
    listed += ["hash_table", "hash_table_1"]
    file.write_text(json.dumps(content))
    with tuning.load(tmp_path / "copy", config=config(**fields)) as loaded:
        for _ in range(4):  # XLA compiles for the third call
            assert tuning.answered(loaded, loaded, **calls["last key"]) == 0
            want = outcomes["serving_default", "last key"]
            assert tuning.differences(loaded, calls["last key"], want) == []


def test_a_gather_that_is_fed_or_whose_size_can_fail_is_left_as_it_is(tmp_path, backend):
    given = {"fed": {"found": np.eye(2, 11)}, "sized": {"text": ["a"], "n": 0}}
    requests = [tuning.request(inputs, key) for key, inputs in given.items()]
    with tuning.load(tuning.force("rows/odd_gathers", tmp_path, requests, backend)) as loaded:
        for key, inputs in given.items():
            assert tuning.answered(loaded, loaded.signatures[key], **inputs) == 1
        with pytest.raises(gateway.GatewayError, match=r"9 is not in \[0, 1\)"):
            loaded.signatures["sized"](text=["a"], n=9)


@pytest.mark.parametrize("call", ["past the end", "unequal"])
def test_a_failure_is_in_the_words_of_the_untuned_model(ranker, call):
    messages = set()
    for load, folder in (tuning.load, ranker), (gateway.load, model(RANKER)):
        with load(folder) as loaded, pytest.raises(gateway.GatewayError) as failure:
            loaded(**tuning.recorded(RANKER)[0][call])
        messages.add(str(failure.value))
    assert len(messages) == 1


@pytest.mark.parametrize("names", ["hidden next score", "score", "next hidden", "score next score"])
def test_a_run_by_names_gets_its_own_fetches_in_its_own_order(ranker, names):
    calls, outcomes = tuning.recorded(RANKER)
    with tuning.load(ranker) as loaded:
        signature = loaded.signatures["serving_default"]
        feeds = {signature.inputs[k].tensors[0]: calls["usual"][k] for k in ("x", "item", "key")}
        fetches = [signature.outputs[name].tensors[0] for name in names.split()]
        assert tuning.answered(loaded, loaded.run, fetches, feeds) == 1
        for name, got in zip(names.split(), loaded.run(fetches, feeds), strict=True):
            assert np.allclose(got, outcomes["serving_default", "usual"][name], atol=1e-6)
        with pytest.raises(gateway.GatewayError, match="serving_default_x"):
            loaded.run(fetches, dict(list(feeds.items())[1:]))


def test_a_deadline_is_kept_where_the_session_has_nothing_to_run(slow, monkeypatch):
    planned, x = results_of(monkeypatch, final_partitions, "add"), np.ones((4000, 256), np.float32)
    with tuning.load(slow) as loaded:
        assert [final.fetches for final in planned] == [()]
        signature = loaded.signatures["serving_default"]
        assert tuning.answered(loaded, signature.with_timeout(60), x=x) == 1
        with pytest.raises(gateway.GatewayError, match="deadline of 1 ms"):
            signature.with_timeout(0.001)(x=x)
        x[0] = np.nan
        with pytest.raises(gateway.GatewayError, match="deadline of 1 ms"):
            signature.with_timeout(0.001)(x=x)
        assert (signature.metrics().calls, signature.metrics().errors) == (3, 2)


def test_a_configs_timeout_does_not_cost_a_signature_its_tail(slow, monkeypatch):
    planned = results_of(monkeypatch, final_partitions, "add")
    with tuning.load(slow, config=config(operation_timeout_in_ms=60_000)) as loaded:
        assert (tuning.answered(loaded, loaded, x=np.ones((1, 256))), len(planned)) == (1, 1)


@pytest.mark.parametrize("backend", ["engine"], indirect=True)
def test_openvino_is_given_gelu_in_the_form_that_it_fuses(ranker, monkeypatch):
    planned = results_of(monkeypatch, graphs, "plan_for")
    tuning.load(ranker).close()
    ops = {node.op for node in protos.message("GraphDef").FromString(planned[0].graph).node}
    assert ops & {"Erf", "Erfc", "Neg"} == {"Erf"}


def test_openvino_is_given_keras_attention_in_the_form_that_it_fuses(tmp_path, monkeypatch):
    calls, _ = tuning.recorded("lowering/layers")
    request = tuning.request(calls["usual"], "attention")
    tuning.force(model("lowering/layers"), tmp_path, [request], "engine")
    planned = results_of(monkeypatch, graphs, "plan_for")
    tuning.load(tmp_path).close()
    ops = {node.op for node in protos.message("GraphDef").FromString(planned[0].graph).node}
    assert ops & {"BatchMatMul", "Einsum", "Rsqrt", "Sqrt"} == {"BatchMatMul", "Sqrt"}
