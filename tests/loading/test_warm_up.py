"""Replaying TensorFlow Serving's warm-up file. The model sums all that it has been given."""

import shutil
import sys

import pytest

import gateway
from gateway._load.warmup import FILE, messages
from support import processes
from support.models import model
from support.paths import TESTS
from support.processes import run

DTYPE_COUNT = 16


@pytest.mark.parametrize(
    ("name", "total"),
    [
        ("none", 0),
        ("default", 5),
        ("dtypes", DTYPE_COUNT * (2 + 1 + 3)),
        ("examples", 1 + 2 + 10 + 20 + 2 * 100),
        ("ragged", 2 + 4),
        ("most", 5000),
        ("empty", 10),
    ],
)
def test_each_record_runs_once_and_is_not_counted(name, total):
    with gateway.load(model(f"serving/warm/{name}"), warm_up="all") as loaded:
        assert sum(signature.metrics().calls for signature in loaded.signatures.values()) == 0
        assert loaded(x=[0])["total"] == total


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("too_many", "record 1001 .* over 1000 records"),
        ("wrong_input", 'record 2 .* has no input "z". The inputs are: x'),
        ("wrong_signature", 'record 1 .* has no signature "absent"'),
        ("huge", r'Input "x" is float32 with shape \[1099511627776\]'),
        ("not_a_log", "is not a PredictionLog"),
        ("session_run", "is a session run, not a predict"),
        ("compressed", "is not an uncompressed TFRecord file"),
    ],
)
def test_a_record_that_fails_fails_the_load_unless_warm_up_is_off(name, message):
    before = gateway.stats()
    with pytest.raises(gateway.GatewayError, match=message):
        gateway.load(model(f"serving/warm/{name}"))
    assert gateway.stats() == before
    with gateway.load(model(f"serving/warm/{name}"), warm_up=False) as loaded:
        assert loaded(x=[0])["total"] == 0


def test_a_request_that_writes_state_is_replayed_only_if_all_are_asked_for(caplog):
    path = model("objects/keras3_training/warm")
    for warm_up, want in (True, 1), ("all", 2):
        with gateway.load(path, warm_up=warm_up) as loaded:
            assert (loaded(x=[[1]])["y"].item(), caplog.messages) == (want, [])


@pytest.mark.parametrize(
    ("name", "writers"),
    [
        ("leftovers/write_in_loop", ["serving_default"]),
        ("objects/no_saver", ["count", "put"]),
        ("objects/tables_of_one_file", []),
        ("keras3/saved_in_module", ["noisy", "serving_default"]),
        ("text/sentencepiece", []),
        ("serving/random", []),
    ],
)
def test_the_signatures_that_write_state_are_known(name, writers):
    with gateway.load(model(name)) as loaded:
        assert [each.key for each in loaded._plan.signatures if each.writes_state] == writers


def test_a_record_that_holds_something_else_is_skipped_with_a_warning(caplog):
    gateway.load(model("serving/warm/no_request")).close()
    (warning,) = caplog.messages
    assert "1 records" in warning


def test_a_record_runs_only_the_outputs_that_it_asks_for(caplog):
    with gateway.load(model("serving/filtered/length")) as loaded:
        assert (loaded(x="12"), caplog.messages) == ({"length": 2, "number": 12}, [])
    for name, message in [("number", "could not correctly convert"), ("absent", "length, number")]:
        with pytest.raises(gateway.GatewayError, match=message):
            gateway.load(model(f"serving/filtered/{name}"))


def test_a_file_that_is_cut_or_changed_anywhere_is_refused(tmp_path):
    copy = shutil.copytree(model("serving/warm/default"), tmp_path / "copy")
    whole = (copy / FILE).read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in (7, 20)]
    for content in [whole[:5], whole[:12], whole[:-1], *flipped]:
        (copy / FILE).write_bytes(content)
        with pytest.raises(gateway.GatewayError, match="damaged"):
            gateway.load(copy)


def test_the_command_can_switch_it_off():
    path, request = model("serving/warm/wrong_input"), '{"inputs": [1]}'
    warm, cold = (
        processes.gateway("run", *flags, path, input=request, check=False)
        for flags in ([], ["--no-warm-up"])
    )
    assert "failed its warm-up" in warm.stderr
    assert cold.stdout.replace(" ", "") == '{"outputs":1.0}\n'


def test_the_descriptors_are_those_of_tensorflow_servings_own_package(tmp_path):
    run(sys.executable, TESTS / "support/serving_protos.py", tmp_path / "generated")
    assert (tmp_path / "generated").read_bytes() == messages.DESCRIPTORS.read_bytes()


def test_a_failed_warm_up_has_its_own_reason():
    with pytest.raises(gateway.GatewayError) as failure:
        gateway.load(model("serving/warm/wrong_input"))
    assert failure.value.reason is gateway.Reason.WARM_UP_FAILED
