"""The analysis of axes, against what TensorFlow's Python answers for rows alone and together."""

import functools
import pickle
import re

import numpy as np
import pytest

import gateway
from gateway._graph import saved_model
from gateway._graph.axes import verdict, walk
from gateway._graph.axes.step import RULES
from gateway._graph.axes.verdict import Independence
from gateway._load import custom_ops, planner
from gateway._load.options import Options
from gateway._ops import index
from gateway._sources import source
from gateway._tf.runtime import runtime
from support import tuning
from support.models import model
from support.waiting import outcomes

pytestmark = pytest.mark.xdist_group("axes")
MODELS = ["axes/kinds", "axes/first_version"]
VERDICTS = dict(zip(("independent", "padded", "mixing"), Independence, strict=True))


def parsed(folder):
    with source.visited(folder) as found:
        read = saved_model.read(found, ())
    custom_ops.provide(read, Options())
    return read.graph, {each.key: each for each in planner.make_plan(read, runtime()).signatures}


def folders(name):
    return sorted(model(name).iterdir())


def recorded(folder):
    return pickle.loads((folder / "calls.pickle").read_bytes())


def is_same(got, want):
    """`want` is the code of an error, or the kind and the parts of a value."""
    if isinstance(got, Exception) or isinstance(want, int):
        return getattr(got, "code", None) == want
    value, (kind, *parts) = got["y"], want
    own = {
        "dense": lambda: [value],
        "ragged": lambda: [value.flat_values, *value.nested_row_splits],
        "sparse": lambda: [value.indices, value.values, value.dense_shape],
    }[kind]()
    return all(tuning.is_close(np.asarray(a), b) for a, b in zip(own, parts, strict=True))


def differs_in_a_batch(alone, together):
    if isinstance(together, int) or any(isinstance(each, int) for each in alone):
        return isinstance(together, int) != any(isinstance(each, int) for each in alone)
    if together[0] == "sparse":
        return len({tuple(each[3]) for each in alone}) > 1
    rows = [each[1] for each in alone]
    if {each.shape for each in rows} != {(1, *together[1].shape[1:])}:
        return True
    return not tuning.is_close(np.concatenate(rows), together[1])


@pytest.mark.parametrize("name", MODELS)
def test_each_signature_gets_its_verdict_and_the_op_that_decided_it(name):
    found = {}
    for graph, signatures in map(parsed, folders(name)):
        found |= {key: verdict.of(graph, each) for key, each in signatures.items()}

    def is_right(key, given):
        kind, _, label = key.partition(" ")
        is_named = not given.reason or f'{label.partition("_")[0]} "' in given.reason
        return given.independence == VERDICTS[kind] and is_named

    assert {key: str(each) for key, each in found.items() if not is_right(key, each)} == {}
    assert {each.independence for each in found.values()} == set(Independence)


@pytest.mark.parametrize("name", MODELS)
def test_python_bears_out_that_the_others_change_in_a_batch(name):
    found = {key: each for folder in folders(name) for key, each in recorded(folder).items()}
    unchanged = {key for key, (_, *each) in found.items() if not differs_in_a_batch(*each)}
    assert {key.split()[0] for key in unchanged} == {"independent"}


@pytest.mark.parametrize("name", MODELS)
def test_each_caller_gets_pythons_answer_alone_and_only_what_is_shown_is_joined(name, caplog):
    wrong, alone = [], []
    for folder in folders(name):
        with gateway.load(folder, batching=True, batch_delay=0.02) as loaded:
            for key, (calls, wanted, _) in recorded(folder).items():
                signature = loaded.signatures[key]
                got = outcomes([signature.call_async(**call) for call in calls * 3])
                wrong += [key] * ("Random" not in key and not all(map(is_same, got, wanted * 3)))
                alone += [key] * (
                    not signature.metrics().batches or signature.metrics().mean_batch_size == 1
                )
    mixing = [key for each in folders(name) for key in recorded(each) if key.startswith("mixing")]
    assert (wrong, alone) == ([], mixing)
    assert sorted(line.split('"')[3] for line in caplog.messages) == sorted(mixing)


def test_no_verdict_becomes_better_without_the_shapes_that_the_exporter_noted():
    found = {}
    for graph, signatures in map(parsed, folders("axes/kinds")):
        for node in (node for function in graph.functions.values() for node in function.node_def):
            node.attr.pop("_output_shapes", None)
        found |= {key: verdict.of(graph, each).independence for key, each in signatures.items()}
    assert [key for key, each in found.items() if each < VERDICTS[key.split()[0]]] == []
    assert found["independent attention"] == found["independent keras_lstm"] == 0


@pytest.mark.parametrize("name", ["forest/trees", "rows/keras_ranker", "text/tokenizer"])
def test_a_forest_a_ranker_and_a_tokenizer_are_independent(name):
    graph, signatures = parsed(model(name))
    assert verdict.of(graph, signatures["serving_default"]) == verdict.INDEPENDENT


def test_only_the_outputs_that_matter_are_judged():
    graph, signatures = parsed(model("spark/columns"))
    judge = functools.partial(verdict.of, graph, signatures["three"])
    assert judge(["y"]) == verdict.INDEPENDENT
    assert judge(["batch"]).reason.endswith("uses the size of the batch as a value")


def test_a_graph_that_is_too_large_is_not_shown(monkeypatch):
    graph, signatures = parsed(model("text/tokenizer"))
    monkeypatch.setattr(walk, "MOST_VISITS", 20)
    assert "too large" in verdict.of(graph, signatures["serving_default"]).reason


def test_each_rule_is_for_a_real_op_and_each_text_or_forest_op_has_one():
    libraries = [
        each for each in index.installed() if re.search("text|ydf", str(each.distribution))
    ]
    offered = {op for each in libraries for op in each.ops}
    assert [op for op in RULES if op not in offered and not runtime().has_op(op)] == []
    take_no_rows = {"SentencepieceOp", "SentencepieceVocabSizeOp", "SimpleMLCreateModelResource"}
    take_no_rows |= {"SimpleMLLoadModelFromPath", "SimpleMLLoadModelFromPathWithHandle"}
    assert (offered - RULES.keys(), len(offered) > 40) == (take_no_rows, True)
