"""Dynamic batching. native/tests/slices_test.cc covers how values are joined and cut."""

import concurrent.futures
import random
import re
import shutil

import numpy as np
import pytest

import gateway
from gateway import GatewayError, StatusCode
from gateway._backends import settings
from gateway._load import loader
from gateway._load.options import Options
from gateway._load.plan import Batching
from gateway._load.scheduling.parameters import FILE
from gateway._tf import processors
from support import tuning, versions
from support.models import model
from support.waiting import outcomes, until

pytestmark = pytest.mark.usefixtures("nothing_is_left")


@pytest.fixture
def rows():
    with gateway.load(model("busy/rows"), batching=True) as loaded:
        yield loaded


def burst(signature, requests):
    return outcomes([signature.call_async(**request) for request in requests])


def until_joined(signature, requests, check):
    """Repeats a burst until many of its calls have shared a batch, and checks each outcome."""

    def has_joined():
        for request, outcome in zip(requests, burst(signature, requests), strict=True):
            check(request, outcome)
        metrics = signature.metrics()
        return metrics.batches and metrics.calls - metrics.batches >= 200

    until(has_joined)


def plain(value):
    if isinstance(value, gateway.Sparse):
        return value.indices.tolist(), value.values.tolist(), value.dense_shape.tolist()
    return value.tolist()


def test_each_caller_gets_its_own_rows_whatever_their_number_and_shape(rows, caplog):
    def check(request, result):
        assert np.array_equal(result["y"], request["x"] * 2 + 1)

    draw = np.random.default_rng(0)
    shapes = [(draw.choice([0, 1, 1, 2, 5, 40]), draw.choice([0, 1, 3])) for _ in range(300)]
    requests = [{"x": draw.random(shape, np.float32)} for shape in shapes]
    until_joined(rows.signatures["serving_default"], requests, check)
    assert caplog.messages == []


def test_strings_and_ragged_and_sparse_values_come_back_as_they_do_alone(rows, caplog):
    draw = random.Random(0)

    def request():
        count = draw.randint(1, 3)
        cells = [[r, c] for r in range(count) for c in range(4) if draw.random() < 0.3]
        return {
            "text": [" ".join(draw.choices(["a", "é", "x" * 40], k=draw.randrange(4)))] * count,
            "ragged": [
                [[draw.randrange(9)] * draw.randrange(3) for _ in range(draw.randrange(3))]
                for _ in range(count)
            ],
            "sparse": gateway.Sparse(cells, [draw.random() for _ in cells], [count, 4]),
        }

    def check(given, result):
        want = unbatched.signatures["mixed"](**given)
        assert {k: plain(v) for k, v in result.items()} == {k: plain(v) for k, v in want.items()}

    with gateway.load(model("busy/rows")) as unbatched:
        until_joined(rows.signatures["mixed"], [request() for _ in range(200)], check)
    assert caplog.messages == []


def test_a_bad_request_fails_alone(rows, caplog):
    def check(request, outcome):
        ((x,),) = request["x"]
        if x < 0:
            assert (outcome.code, f"[[{x}]]" in str(outcome)) == (StatusCode.INVALID_ARGUMENT, True)
        else:
            assert outcome["y"].tolist() == [[2 * x]]

    requests = [{"x": [[i if i % 17 else -i]]} for i in range(200)]
    until_joined(rows.signatures["checked"], requests, check)
    assert caplog.messages == []


def test_a_call_whose_inputs_differ_in_rows_is_not_joined(rows, caplog):
    def check(request, result):
        assert np.array_equal(result["y"], np.multiply(request["x"], request["by"]))

    requests = [{"x": [[i], [1]], "by": [[2], [3]][: 1 + i % 2]} for i in range(200)]
    until_joined(rows.signatures["scaled"], requests, check)
    assert caplog.messages == []


def test_blocking_calls_and_runs_by_name_are_joined_too():
    def calls(start):
        for x in range(start, start + 20):
            assert loaded(x=[[x]])["y"].tolist() == [[2 * x + 1]]
            assert loaded.run("y", {"x": [[x]]})[0].tolist() == [[2 * x + 1]]

    def has_joined():
        before = (signature := loaded.signatures["serving_default"]).metrics()
        list(pool.map(calls, range(0, 160, 20)))
        return signature.metrics().since(before).mean_batch_size > 1.5

    with (
        gateway.load(model("busy/rows"), batching=True, batch_delay=0.005) as loaded,
        concurrent.futures.ThreadPoolExecutor(8) as pool,
    ):
        until(has_joined)


def test_a_lone_caller_does_not_wait_out_the_delay():
    with gateway.load(model("busy/rows"), batching=True, batch_delay=3600) as loaded:
        for _ in range(50):
            assert loaded(x=[[1]])["y"] == burst(loaded, [{"x": [[1]]}])[0]["y"] == 3
        metrics = loaded.signatures["serving_default"].metrics()
        assert (metrics.batches, metrics.mean_batch_size) == (100, 1)


def test_the_delay_gives_way_to_the_deadline_of_a_later_call():
    with gateway.load(model("busy/rows"), batching=True, batch_delay=3600) as loaded:
        signature = loaded.signatures["serving_default"]
        calls = [signature.call_async(x=[[1] * width]) for width in (1, 2, 3, 3)]
        calls.append(signature.with_timeout(4).call_async(x=[[1, 1, 1]]))
        assert [result["y"].sum() for result in outcomes(calls)] == [3, 6, 9, 9, 9]


def test_padding_is_seen_only_if_it_was_asked_for():
    def check(request, result):
        given, got = np.array(request["text"], object), result["y"]
        want = np.full(got.shape, b"!", object)
        want[:, : given.shape[1], : given.shape[2]] = given + b"!"
        assert got.tolist() == want.tolist()
        shapes.add(got.shape == given.shape)

    requests = [{"text": [[[b"%d" % i] * (1 + i % 3)] * (1 + i % 2)]} for i in range(100)]
    for pads, seen in (False, {True}), (True, {True, False}):
        shapes = set()
        with gateway.load(model("busy/rows"), batching=True, batch_padding=pads) as loaded:
            until_joined(loaded.signatures["cube"], requests, check)
        assert shapes == seen


def test_what_its_ops_or_specs_rule_out_is_warned_of_at_load(caplog):
    with gateway.load(model("busy/not_rows"), batching=True) as loaded:
        results = burst(loaded.signatures["writes"], [{"x": [[0, 0]]}] * 50)
        assert len(results) == 50 == loaded.signatures["writes"](x=[[0, 0]])["y"][0, 0] - 1
    warned = dict(
        line.partition(" runs its signature ")[2].split(" unbatched: ") for line in caplog.messages
    )
    assert warned['"total"'] == 'its output "y" is float32 [], whose first dimension is no batch.'
    assert warned['"writes"'] == "it writes state, or draws from a seeded random op."
    assert re.fullmatch(
        r'Max ".*" reduces over the rows. If .*assume_independent_rows=True.', warned['"late"']
    )


def test_a_load_fails_only_if_no_graph_with_its_signatures_could_be_batched(caplog):
    with pytest.raises(GatewayError, match=r"(?s)no signature that can be batched.*writes state"):
        gateway.load(model("basic/counter"), batching=True)
    with gateway.load(model("busy/centred"), batching=True) as loaded:
        assert {each["y"][0] for each in burst(loaded, [{"x": [i]} for i in range(99)])} == {0}
    (warning,) = caplog.messages
    assert "reduces over the rows" in warning


def test_a_trial_overrules_a_user_who_vouches_wrongly(caplog):
    gateway.load(model("busy/not_rows"), batching=True, assume_independent_rows=True).close()
    tried = [re.search(r'"(\w+)" unbatched: .* in a trial (.*)', line) for line in caplog.messages]
    found = dict(each.groups() for each in tried if each)
    assert found.keys() == {"centred", "sizes", "flat", "one_row"}
    assert (
        found["centred"]
        == found["sizes"]
        == 'its output "y" has other values in a batch than alone.'
    )
    assert "does not have one row for each row" in found["flat"]
    assert found["one_row"].startswith("rows that succeed alone fail together")


def test_the_trial_takes_the_warm_up_and_is_not_blinded_by_a_mask(caplog):
    for warm_up in False, True:
        options = {"batching": True, "assume_independent_rows": True, "warm_up": warm_up}
        gateway.load(model("busy/masked"), **options).close()
        assert ("has other values in a batch" in caplog.text) == warm_up


def test_a_jax_export_is_batched_once_vouched_for_unless_it_changes_a_variable(caplog):
    def check(request, result):
        assert result["y"].tolist() == [2 * request["x"][0]]

    with gateway.load(
        model("busy/jax_variables"), batching=True, assume_independent_rows=True
    ) as loaded:
        (warning,) = caplog.messages
        assert '"counting" unbatched: it writes state' in warning
        until_joined(loaded.signatures["serving_default"], [{"x": [i]} for i in range(99)], check)
        assert [loaded.signatures["counting"](x=[1])["y"][0] for _ in range(2)] == [2, 3]


def test_an_optional_input_of_fixed_size_keeps_its_call_alone():
    def check(request, result):
        assert result["y"].tolist() == [[request["x"][0] * request.get("by", [1])[0]] * 2]

    requests = [{"x": [i]} | ({"by": [i]} if i % 3 == 0 else {}) for i in range(99)]
    with gateway.load(model("busy/optional"), batching=True) as loaded:
        until_joined(loaded.signatures["serving_default"], requests, check)


def with_parameters(tmp_path, content):
    folder = shutil.copytree(model("busy/rows"), tmp_path / "rows")
    (folder / FILE).parent.mkdir()
    (folder / FILE).write_bytes(content)
    return folder


def planned(folder, **options):
    ref, plan = loader.load(folder, Options(batching=True, **options))
    ref.close()
    return plan.batching, plan.max_pending


SERVING = b"""# as TensorFlow Serving's guide has it
max_batch_size { value: 8 }
batch_timeout_micros { value: 1500 }
max_enqueued_batches { value: 9 }
num_batch_threads { value: 1 }
thread_pool_name { value: "batch" }
allowed_batch_sizes: 4
allowed_batch_sizes: 8
pad_variable_length_inputs: true
"""


@pytest.mark.parametrize("content", [SERVING, b"\xef\xbb\xbf" + SERVING.replace(b"\n", b"\r\n")])
def test_tensorflow_servings_parameters_are_followed_and_options_win(tmp_path, content):
    folder = with_parameters(tmp_path, content)
    assert planned(folder) == (Batching(8, 1500, True, (4, 8), 1), 80)
    options = {"max_batch_size": 5, "batch_delay": 0, "batch_padding": False, "max_pending": 7}
    assert planned(folder, **options) == (Batching(5, 0, False, (4,), 1), 7)


def test_runs_on_openvino_are_planned_to_go_abreast(tmp_path):
    tuned = tuning.force("rows/words", tmp_path, [tuning.request({"text": ["a", "b"]})], "engine")
    assert planned(tuned)[0].abreast == processors.count()
    settings.write(settings.Settings(), tuned)
    assert planned(tuned)[0].abreast == 1


def test_a_batch_is_filled_up_to_an_allowed_size_and_no_caller_sees_that(tmp_path, caplog):
    def check(request, result):
        assert result["y"].tolist() == [[2 * request["x"][0][0]]]

    folder = with_parameters(tmp_path, b"allowed_batch_sizes: [7, 50]")
    with gateway.load(folder, batching=True) as loaded:
        until_joined(loaded.signatures["checked"], [{"x": [[i]]} for i in range(99)], check)
    assert caplog.messages == []


def test_an_unknown_parameter_is_warned_of(tmp_path, caplog):
    assert planned(with_parameters(tmp_path, b"max_batch { value: 3 }"))[0].most_rows == 32
    assert 'has no field named "max_batch"' in caplog.text


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        (b"max_batch_size: 3", {}, r"(?s)cannot be read: 1:.*max_batch_size \{ value: 32 \}"),
        (b"max_batch_size { value: 0 }", {}, "max_batch_size in the .* must be a whole number"),
        (b"batch_timeout_micros { value: -1 }", {}, "must lie between zero and an hour"),
        (b"allowed_batch_sizes: 1000000000", {}, "is over 65536"),
        ("max_batch_size {}".encode("utf-16"), {}, "cannot be read: 'utf-8' codec"),
        (b"a {" * 9999, {}, "cannot be read"),
        (b"", {"max_batch_size": 0}, "size of a batch must be a whole number"),
        (b"", {"batch_delay": float("nan")}, "must lie between zero and an hour"),
        (b"", {"batching": 64}, "Give a size as max_batch_size"),
        (b"", {"batching": False, "max_batch_size": 4}, "Add batching=True"),
    ],
    ids=range(10),
)
def test_bad_parameters_are_refused(tmp_path, content, options, words):
    with pytest.raises(GatewayError, match=words):
        gateway.load(with_parameters(tmp_path, content), **{"batching": True} | options)


def test_each_version_of_a_watched_model_is_batched(tmp_path):
    def check(request, result):
        assert result["y"].tolist() == [request["x"][0] * result.version]

    versions.add(tmp_path, 1)
    with gateway.watch(tmp_path, interval=0.01, batching=True) as loaded:
        signature, requests = loaded.signatures["serving_default"], [{"x": [i]} for i in range(99)]
        versions.add(tmp_path, 2)
        until(lambda: until_joined(signature, requests, check) or loaded.version == 2)
        before = signature.metrics()
        until(
            lambda: (
                burst(signature, requests) and signature.metrics().since(before).mean_batch_size > 1
            )
        )


@pytest.mark.parametrize("way", ["engine", "rows"])
def test_a_tuned_model_runs_its_batches_on_the_engine(tmp_path, way, caplog):
    def check(request, result):
        ((name, want),) = untuned(**request).items()
        np.testing.assert_allclose(result[name], want, rtol=1e-4, atol=1e-6)

    tuned = tuning.force("rows/words", tmp_path, [tuning.request({"text": ["a", "b"]})], way)
    loaded = gateway.load(tuned, batching=True, max_batch_size=8)
    with loaded, gateway.load(model("rows/words")) as untuned:
        signature = loaded.signatures["serving_default"]
        until_joined(signature, [{"text": [word]} for word in "abcz" * 25], check)
        answered, declined = zip(*tuning.partition_counts(loaded), strict=True)
        assert min(answered) >= signature.metrics().batches
        assert declined == (0, 0)
    assert caplog.messages == []
