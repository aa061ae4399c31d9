"""Padding, and positions that no output reads, are skipped only where no answer changes."""

import contextlib
import functools
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

import gateway
from gateway._backends import settings
from gateway._backends.partitions import Partition
from gateway._backends.skipping import rewriting
from gateway._graph.flat.nodes import Tensor
from gateway._load import loader
from gateway._load.options import Options
from gateway._load.tuned.extending import Loaded
from gateway._sources import source
from support import processes, tuning
from support.models import model

MODELS = ("open", "leaking", "fixed", "one_row", "text", "floats")


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    @functools.cache
    def folder(name):
        calls, outcomes = tuning.recorded(f"padding/{name}")
        given = "left" if name == "fixed" else "usual"  # whose first position is padding
        requests = [tuning.request(calls[call], key) for key, call in outcomes if call == given]
        return tuning.force(
            model(f"padding/{name}"), tmp_path_factory.mktemp(name), requests, "engine"
        )

    return folder


@pytest.fixture(scope="module")
def loaded(tuned):
    """The models that can be are batched, with a delay that only a crowd waits for."""
    with contextlib.ExitStack() as opened:

        @functools.cache
        def bundle(name):
            batching = {"batching": True, "max_batch_size": 256, "batch_delay": 0.05}
            options = batching if name in ("open", "text") else {}
            return opened.enter_context(tuning.load(tuned(name), **options))

        yield bundle


def computed(bundle, action, /, **inputs):
    """The positions that an action gives to partitions that skip padding, and those computed."""
    before = np.array(bundle._versions.ref.packing_counts())
    action(**inputs)
    return tuple(bundle._versions.ref.packing_counts() - before)


@pytest.mark.parametrize("name", MODELS)
def test_padding_is_skipped_only_where_the_graph_hides_it(tuned, name):
    for key, each in settings.read(tuned(name), name).signatures.items():
        reasons = [cut.computes_padding for cut in each.partitions]
        assert any(cut.packing for cut in each.partitions) == key.startswith("skips"), (
            key,
            reasons,
        )
        assert any(reasons) == key.startswith("keeps"), key


@pytest.mark.parametrize("name", MODELS)
def test_every_answer_and_every_failure_is_pythons(loaded, name):
    calls, outcomes = tuning.recorded(f"padding/{name}")
    wrong = [
        (key, call, differs)
        for (key, call), want in outcomes.items()
        if (differs := tuning.differences(loaded(name).signatures[key], calls[call], want))
    ]
    assert wrong == []
    if "bad_id" in calls:
        assert not any(isinstance(each, dict) for (_, x), each in outcomes.items() if x == "bad_id")


@pytest.mark.parametrize("name", ["open", "fixed", "one_row"])
def test_little_more_than_the_real_tokens_is_computed(loaded, name):
    calls, outcomes = tuning.recorded(f"padding/{name}")
    mask = calls["usual"]["mask"]
    for key in {key for key, _ in outcomes if key.startswith("skips")}:
        before = tuning.engine_runs(loaded(name))
        positions, places = computed(loaded(name), loaded(name).signatures[key], **calls["usual"])
        assert positions == mask.size
        assert mask.sum() <= places <= 1.1 * mask.sum(), key
        assert tuning.engine_runs(loaded(name))[1] == before[1], key


@pytest.mark.parametrize(
    ("key", "call", "whole_rows"),
    [
        ("no_attention", "left", []),
        ("no_attention", "holes", []),
        ("no_attention", "fractions", [0, 3]),
        ("first", "left", range(7)),
    ],
)
def test_only_an_unusual_row_is_computed_whole(loaded, key, call, whole_rows):
    inputs = tuning.recorded("padding/open")[0][call]
    kept = inputs["mask"].copy()
    kept[list(whole_rows)] = 1
    function = loaded("open").signatures[f"skips_{key}"]
    assert computed(loaded("open"), function, **inputs) == (kept.size, kept.sum())


@pytest.mark.parametrize(
    ("name", "key"),
    [("open", "skips_keras"), ("leaking", "keeps_unmasked_mean"), ("fixed", "keeps_unmasked_mean")],
)
def test_tensorflow_answers_a_call_that_has_an_empty_row(loaded, name, key):
    calls, bundle = tuning.recorded(f"padding/{name}")[0], loaded(name)
    runs = [
        tuning.answered(bundle, bundle.signatures[key], **calls[x]) for x in ["empty", "usual"] * 2
    ]
    assert runs == [0, 1, 0, 1]


def test_padding_that_could_outweigh_its_mask_is_computed(loaded):
    calls, outcomes = tuning.recorded("padding/floats")
    usual, huge = (outcomes["skips_floats", call]["y"] for call in ("usual", "huge"))
    assert not tuning.is_close(huge, usual)
    function, size = loaded("floats").signatures["skips_floats"], calls["huge"]["is_padding"].size
    assert computed(loaded("floats"), function, **calls["huge"]) == (size, size)
    assert computed(loaded("floats"), function, **calls["usual"])[1] < size / 2


@pytest.mark.parametrize(
    ("name", "key", "positions_by_layer"),
    [
        ("one_row", "skips_first", [24, 1]),
        ("one_row", "skips_mean", [24]),
        ("leaking", "keeps_last", [1]),
    ],
)
def test_a_last_layer_is_computed_only_for_the_position_that_is_read(
    tuned, name, key, positions_by_layer
):
    (cut,) = settings.read(tuned(name), name).signatures[key].partitions
    with source.visited(model(f"padding/{name}")) as found:
        ref, plan, parsed = loader.load_untuned(found, Options())
    with gateway.Model(ref, plan):
        opened = Loaded(ref, plan, parsed)
        partition = Partition.of(
            opened.lowered(opened.flatten(key)), structs.replace(cut, packing=None)
        )
        narrowed, _ = rewriting.rewrite(partition, opened.values(partition.variables))
    gelus = [Tensor(node.name) for node in narrowed.nodes if node.op == "Erfc"]
    assert [narrowed.flat.declared_shape(gelu)[1] for gelu in gelus] == positions_by_layer


@pytest.mark.parametrize(
    ("name", "keys"),
    [("open", ["mean", "first", "division", "distances", "flat"]), ("text", ["text"])],
)
def test_calls_of_different_lengths_share_a_run_and_keep_their_own_outcomes(loaded, name, keys):
    calls, outcomes = tuning.recorded(f"padding/{name}")
    good = [call for call in calls if call.startswith(("length", "row")) and call != "length_25"]

    def runs_for(key, names):
        function, before = loaded(name).signatures[key], tuning.partition_counts(loaded(name))
        with ThreadPoolExecutor(len(names)) as pool:
            found = pool.map(
                lambda x: tuning.differences(function, calls[x], outcomes[key, x]), names
            )
            assert list(found) == [[]] * len(names)
        runs = np.subtract(tuning.partition_counts(loaded(name)), before)[:, 0]
        return runs[runs > 0].min()

    for key in keys:
        runs_for(f"skips_{key}", list(calls))
        # There are 7 lengths. On a busy machine, a round's calls may arrive too far apart.
        assert any(runs_for(f"skips_{key}", good * 3) < 7 for _ in range(5))


def test_a_trial_finds_scores_that_outweigh_the_mask_though_the_request_has_no_padding(tmp_path):
    calls, _ = tuning.recorded("padding/steep")

    def check(survey, name):
        (trial := tuning.InProcess()).load(
            tuning.write(replace(survey, generated=[]), tmp_path / name, "engine"),
            Options(require_tuned=True),
        )
        with contextlib.ExitStack() as stack:
            stack.callback(trial.unload)
            survey.checker.check_requests(trial)
            survey.checker.check_probes(trial)

    with tuning.surveyed(
        model("padding/steep"), [tuning.request(calls["full"], "steep")]
    ) as survey:
        with pytest.raises(gateway.GatewayError, match=r"differs .* with padding"):
            check(survey, "packed")
        check(survey.computing_padding([(*survey.partitions, "it differs")]), "plain")


def test_json_lines_of_different_lengths_are_batched_and_an_error_names_its_line(tuned):
    calls, outcomes = tuning.recorded("padding/text")
    texts = [*calls["usual"]["text"], *calls["too_long"]["text"], "a"]
    given = "".join(f"{json.dumps(text)}\n" for text in texts)
    done = processes.gateway("run", tuned("text"), "--jsonl", input=given, check=False)
    replies = np.float32(list(map(json.loads, done.stdout.splitlines())))
    assert tuning.is_close(replies, outcomes["skips_text", "usual"]["y"])
    assert ("Error: Line 8: " in done.stderr, "one line at a time" in done.stderr) == (True, False)
