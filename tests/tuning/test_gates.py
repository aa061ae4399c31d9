"""The gates and samples of `gateway tune --precision`, and the choice among precisions."""

import gzip
import json
import re
from types import SimpleNamespace

import click
import numpy as np
import pytest

from gateway import GatewayError
from gateway._backends.openvino import instructions
from gateway._backends.settings import Reduced
from gateway._cli.main import main
from gateway._graph.specs import TensorSpec
from gateway._tune.precision import choosing, gates
from gateway._tune.precision.choosing import Attempt
from gateway._tune.precision.gates import Gate
from gateway._tune.precision.scoring import Score, Tally
from gateway._tune.trials.timing import Clock, Timing
from support import precision
from support.models import model


def score(gate, got, want):
    tally = Tally(gates.parse(gate))
    for number, pair in enumerate(zip(got, want, strict=True), 1):
        tally.add(number, *map(np.asarray, pair))
    return tally.score()


@pytest.mark.parametrize(
    ("gate", "got", "want", "value", "worst"),
    [
        ("y:cosine:0.9", [[2.0, 0], [3.0, 4], [0.0, 0]], [[1.0, 0], [1.0, 0], [0.0, 0]], 0.6, [2]),
        ("y:cosine:0.9", [[0.0, 0]], [[1.0, 0]], 0, [1]),
        ("y:top1:0.9", [[1.0, 2], [4.0, 3], [0.0, 9], [1.0, 2]], [[1.0, 2]] * 4, 0.75, [2]),
        ("y:top1:0.9", [[[1.0, 2], [2.0, 1]]], [[[1.0, 2], [1.0, 2]]], 0.5, [1]),
        ("y:error:0.1", [[1.5, np.nan], [1.0, 2]], [[1.0, np.nan], [1.0, 2.25]], 0.5, [1, 2]),
        ("y:error:0.1", [[np.nan]], [[1.0]], np.inf, [1]),
        ("y:error:0.1", [[1.0, 1]], [[1.0]], np.inf, [1]),
        ("y:rank:0.9", [1.0, 30, 20, 40], [1.0, 2, 3, 4], 1 - 6 * 2 / (4 * 15), [2, 3]),
        ("y:rank:0.9", [5.0, 5, 5], [1.0, 2, 3], 0, [1, 3]),
        ("y:agreement:0.9", [b"a", b"b", b"c", b"d"], [b"a", b"b", b"c", b"e"], 0.75, [4]),
    ],
)
def test_each_metric_has_its_value_and_its_worst_rows(gate, got, want, value, worst):
    found = score(gate, got, want)
    assert (found.value, [n for n, _ in found.worst]) == (pytest.approx(value), worst)
    assert not found.passes
    assert score(gate, want, want).passes


def test_a_plan_may_use_four_fifths_of_a_gates_allowance():
    wrong = [[[1.0, 0]] * count + [[0.0, 1]] * (1000 - count) for count in (0, 8, 9)]
    assert [score("y:top1:0.99", each, wrong[0]).passes for each in wrong] == [True, True, False]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("logits", "is not OUTPUT:METRIC:VALUE"),
        ("logits:top1:99%", "is not OUTPUT:METRIC:VALUE"),
        ("logits:top5:0.9", "unknown metric"),
        ("logits:top1:99", "For 99%, write 0.99"),
        ("logits:cosine:nan", "above 0 and at most 1"),
        ("logits:error:-1", "largest absolute error"),
    ],
)
def test_a_wrong_gate_is_refused(text, said):
    with pytest.raises(GatewayError, match=said):
        gates.parse(text)


def test_an_outputs_name_may_have_a_colon():
    assert gates.parse("dense/BiasAdd:0:Top1:0.9") == Gate("dense/BiasAdd:0", "top1", 0.9)


@pytest.mark.parametrize(
    ("name", "shape", "metric"),
    [
        ("logits", (None, 1000), "top1"),
        ("output_0", (None, 10), "top1"),
        ("output_0", (None, 384), "cosine"),
        ("output_0", None, "cosine"),
        ("logits", (None, 1), "rank"),
        ("y", (None,), "rank"),
    ],
)
def test_the_suggested_gate_suits_the_output(name, shape, metric):
    assert gates.suggestion(TensorSpec(name, "dense", "float32", shape, ())).metric == metric


def lines():
    return (model("precision/classifier") / "samples.jsonl").read_text().splitlines(keepends=True)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--precision=auto", "for example: --samples FILE.jsonl --accept logits:top1:0.99\n"),
        ("--precision=int8 --samples=F", "for example: --accept logits:top1:0.99\n"),
        ("--samples=F", "Add --precision auto"),
        ("--precision=auto --samples=F --accept=logit:top1:0.9", "Use one of: .*logits"),
        ("--precision=auto --samples=F --accept=logits:agreement:0.9", "for integers and strings"),
        (
            "--precision=auto --samples=F --accept=logits:top1:0.9 --accept=name:error:1",
            "Use name:agreement",
        ),
        (
            "--precision=auto --samples=F --accept=logits:top1:0.999",
            "has 200 different .* needs 1128",
        ),
    ],
)
def test_missing_and_unsuitable_flags_are_named_with_their_cure(tmp_path, flags, said):
    folder = model("precision/classifier")
    given = [flag.replace("=F", f"={folder}/samples.jsonl") for flag in flags.split()]
    with pytest.raises(click.ClickException, match=said):
        main(["tune", str(folder), "-o", str(tmp_path / "out"), *given], standalone_mode=False)
    assert not list(tmp_path.iterdir())


def with_bad_id(number):
    rows = lines()
    rows[number - 1] = json.dumps(json.loads(rows[0]) | {"id": 10}) + "\n"
    return "".join(rows).encode()


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (lambda: b"", "has 0 different samples, and the gate logits:top1:0.99 needs 133"),
        (lambda: "".join(lines()[:132] * 2).encode(), "has 132 different samples"),
        (lambda: "\ufeff".encode() + "\r\n".join(lines()[:9]).encode(), "has 9 different samples"),
        (lambda: with_bad_id(17), "Line 17: .*10"),
        (lambda: "".join([*lines(), '{"x": [1], "id": 1}']).encode(), 'Line 201: .*"x"'),
        (lambda: "".join([*lines(), '{"x": [[1], 2], "id": 1.5}']).encode(), "Line 201: "),
        (lambda: (lines()[0] + "[1, 2").encode(), "line 2"),
        (
            lambda: json.dumps({"instances": list(map(json.loads, lines()))}).encode(),
            "Line 1: .*instances",
        ),
        (lambda: gzip.compress(b"{}"), "compressed"),
        (lambda: (model("precision/classifier") / "samples").read_bytes()[:-3], "truncated"),
        (lambda: (model("precision/parser") / "samples").read_bytes(), "Record 1: .*feature"),
    ],
)
def test_bad_samples_are_refused_with_their_place(tmp_path, content, said):
    (file := tmp_path / "rows").write_bytes(content())
    with pytest.raises(click.ClickException, match=f"(?s){re.escape(str(file))}.*{said}"):
        precision.tune("classifier", tmp_path / "out", "logits:top1:0.99", samples=file)


def test_a_gate_that_one_score_would_always_pass_is_refused(tmp_path):
    with pytest.raises(click.ClickException, match="needs several numbers in each row"):
        precision.tune("parser", tmp_path / "out", "score:top1:0.9", samples="samples")


def attempt(*speeds, loss=0.0):
    timings = {size: Timing(1, speed) for size, speed in enumerate(speeds)}
    return Attempt(
        "int8", None, Reduced((), 1, {}), timings, [Score(Gate("y", "error", 1), loss, 1, ())]
    )


def test_each_size_takes_the_fastest_that_passes_unless_its_weights_would_gain_little():
    small, large, failed = attempt(2, 1.2), attempt(1.2, 3), attempt(9, 9, loss=1)
    assert choosing.choose([small, large, failed], [0, 1]) == {0: small, 1: large}
    assert choosing.choose([attempt(1.25, 1), large], [0, 1]) == {0: large, 1: large}
    assert choosing.choose([slow := attempt(0.5, 3)], [0, 1]) == {0: None, 1: slow}
    assert choosing.choose([attempt(1.02, 1), failed], [0, 1]) == {0: None, 1: None}


def test_only_a_failed_plan_that_could_win_is_tried_with_layers_in_float32():
    fast, slow = attempt(1, 2, loss=1), attempt(1, 0.9, loss=1)
    assert [choosing.is_worth_repair(each, []) for each in (fast, slow)] == [True, False]
    assert not choosing.is_worth_repair(fast, [attempt(1, 3)])


@pytest.mark.parametrize(
    ("flags", "limit", "left"),
    [
        ("avx2 avx512_vnni avx512_bf16", "", "avx2 vnni bf16"),
        ("avx2 avx512_vnni avx512_bf16", "avx512_core_vnni", "avx2 vnni"),
        ("avx2 avx512_vnni avx512_bf16", "AVX2_VNNI", "avx2"),
        ("avx2 avx_vnni", "AVX512_CORE_AMX", "avx2 vnni"),
        ("avx2 avx_vnni", "SSE41", ""),
    ],
)
def test_a_limit_on_onednn_takes_instructions_away(monkeypatch, flags, limit, left):
    monkeypatch.setattr(instructions, "_flags", lambda: set(flags.split()))
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", limit)
    assert instructions.available() == set(left.split())


@pytest.mark.parametrize(("ranks", "speed"), [(True, 2), (False, 1.5)])
def test_a_noisy_start_does_not_decide_the_order_of_precisions(ranks, speed):
    def taking(*seconds):
        turns = iter(seconds)
        return SimpleNamespace(ask=lambda method, *_: method == "time" and next(turns))

    clock = Clock(taking(*[6] * 9), threads=1, seconds=3600, ranks=ranks)
    assert clock.time(taking(*[4] * 3, *[3] * 6)).speed == speed
