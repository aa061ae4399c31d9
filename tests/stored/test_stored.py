"""Tuned models, op packs and generated Java that a release wrote still work as they did.

tests/stored/README.md says what wrote each. Every load is in a process of its own, since ops
last as long as the process.
"""

import json
import sys

import numpy as np
import pytest

import gateway
from gateway._pack.runtime import upgrading
from support import packs, processes
from support.paths import TESTS

STORED = TESTS / "stored/0.1.0-84b373e"
WEIGHTS = [1.0, 2.0, 3.0]


def scaled(row):
    return [value * weight for value, weight in zip(row, WEIGHTS, strict=True)]


def stepped(value):
    """Both tuned models take the absolute value and add one, twelve times over."""
    return abs(value) + 12


def printed(code, *arguments, **options):
    done = processes.python(code, *arguments, **options)
    assert done.stderr == ""
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def frozen():
    code = """
        import json, sys, gateway
        with gateway.load(sys.argv[1]) as model:
            seen = {
                "y": model(x=[[1, -2, 3]])["y"].tolist(),
                "ids": model.signatures["look_up"](word=["blue", "red", "pink"])["id"].tolist(),
                "counts": [model.signatures["count"](by=5)["count"].tolist() for _ in range(2)],
            }
        try:
            gateway.load(sys.argv[1], config={"intra_op_parallelism_threads": 3}).close()
        except gateway.GatewayError as error:
            seen["refusal"] = str(error)
        print(json.dumps(seen))
    """
    return printed(code, STORED / "tuned-frozen", env={"TF_NUM_INTRAOP_THREADS": 3})


def test_a_frozen_model_gives_its_answer(frozen):
    assert b"gateway_frozen" in (STORED / "tuned-frozen/saved_model.pb").read_bytes()
    assert frozen["y"] == [list(map(stepped, scaled([1, -2, 3])))]


def test_a_frozen_model_keeps_its_table_and_the_variable_that_it_writes(frozen):
    colours = (STORED / "tuned-frozen/assets/colours.txt").read_text().split()
    assert frozen["ids"] == [colours.index("blue"), colours.index("red"), -1]
    assert frozen["counts"] == [10 + 5, 10 + 5 + 5]


def test_a_model_tuned_for_one_thread_leaves_the_process_its_own(frozen):
    assert "refusal" not in frozen


def test_a_model_tuned_for_xla_answers_without_it(tmp_path):
    code = """
        import json, sys, gateway
        with gateway.load(sys.argv[1]) as model:
            print(json.dumps(model(x=[1, 2])["y"].tolist()))
    """
    got = printed(code, STORED / "tuned-xla", env={"XLA_FLAGS": f"--xla_dump_to={tmp_path}"})
    # The model adds each number below 2 ** 18, and keeps the largest result.
    assert got == [stepped(x + 2**18 - 1) for x in (1, 2)]
    assert not list(tmp_path.glob("*cluster*"))


@pytest.mark.parametrize("onednn", [0, 1])
def test_format_2_keeps_its_plan_and_fails_where_tensorflow_does(onednn):
    code = """
        import json, sys, gateway
        from support import tuning
        rows, xla = (gateway.load(f"{sys.argv[1]}/tuned-{name}") for name in ("rows", "xla"))
        x = [[1, 2, 3, 4]]
        seen = [rows(x=x)["y"].tolist(), int(tuning.answered(rows, rows, x=x))]
        seen += [[xla(x=x, count=[5])["y"].tolist() for _ in range(4)][-1]]
        print(json.dumps([*seen, tuning.outcome(xla, {"x": x, "count": [0]}).name]))
    """
    env = {"PYTHONPATH": TESTS, "TF_ENABLE_ONEDNN_OPTS": onednn, "TF_CPP_MIN_LOG_LEVEL": 2}
    flipped, runs, y, failure = printed(code, TESTS / "stored/0.1.0-f642f14", env=env)
    assert (flipped, runs, failure) == ([[4 + 5, 3 + 5, 2 + 5, 1 + 5]], 1, "INVALID_ARGUMENT")
    want = np.array([[1.0, 2, 3, 4]]) + 10 // 5
    for step in range(200):
        want += 0.1 * (np.sin if step % 2 else np.cos)(want)
    assert np.allclose(y, want, atol=1e-4)


def test_a_pack_serves_a_model_in_python_from_an_empty_cache(tmp_path):
    code = """
        import json, sys, gateway
        with gateway.load(sys.argv[1], op_packs=[sys.argv[2]]) as model:
            print(json.dumps(model(x=[1, 2])["y"].tolist()))
    """
    model, pack = STORED / "models/add-forty", STORED / "ops.jar"
    assert printed(code, model, pack, env={"GATEWAY_CACHE_DIR": tmp_path}) == [1 + 40, 2 + 40]


@pytest.fixture
def stored_runtime(tmp_path):
    """Is a runtime jar of the last release, without the large files that its listing names."""
    listing = (TESTS / "stored/0.1.0-f642f14/runtime-base.txt").read_bytes()
    entries = packs.entries(STORED / "ops.jar")
    name = "META-INF/savedmodel-gateway/runtime/linux-x86_64/base.txt"
    return packs.write_jar(tmp_path / "runtime.jar", entries | {name: listing})


def test_an_older_runtime_jar_names_the_command_that_upgrades_it(stored_runtime):
    arguments = STORED / "models/add-forty", "x", "1"
    done = processes.java("CallOnce", *arguments, classpath=[stored_runtime], check=False)
    assert "(interface 6), but the gateway-core jar is" in done.stdout
    assert "`gateway runtime upgrade`" in done.stdout


def test_an_upgrade_keeps_its_op_packs(stored_runtime, tmp_path):
    wanted = upgrading.wanted_by(stored_runtime, tmp_path, keeps_tensorflow=False)
    entries = packs.entries(STORED / "ops.jar").items()
    ours = {name: data for name, data in entries if "/savedmodel-gateway/" in name and data}
    assert ours.items() <= wanted.packs.items()
    with pytest.raises(gateway.GatewayError, match="is not a whole runtime jar"):
        upgrading.wanted_by(STORED / "ops.jar", tmp_path, keeps_tensorflow=False)


@pytest.fixture(scope="module")
def from_java(tmp_path_factory):
    """Compiles the generated classes with -Xlint:all -Werror, and runs them beside the pack."""
    sources = [*STORED.glob("generated/**/*.java"), TESTS / "stored/programs/UseStored.java"]
    classes = processes.javac(tmp_path_factory.mktemp("classes"), *sources)
    done = processes.run(
        *processes.java_command("UseStored", STORED, classpath=[classes, STORED / "ops.jar"]),
        env={"GATEWAY_PYTHON": sys.executable},
    )
    assert done.stderr == ""
    return dict(line.split("=", 1) for line in done.stdout.splitlines())


def test_a_tuned_model_gives_its_answer_in_java(from_java):
    assert json.loads(from_java["tuned"]) == [list(map(stepped, scaled([1, -2, 3])))]


def test_a_pack_on_the_classpath_serves_a_model(from_java):
    assert json.loads(from_java["packed"]) == [1 + 40, 2 + 40]


def test_a_generated_model_class_takes_dense_values_or_none(from_java):
    assert from_java["built"] == f"[[A], {[scaled([4, 5, 6])]}]"
    assert from_java["constructed"] == f"[[B], {[scaled([4, 5, 6])]}]"
    assert json.loads(from_java["weights"]) == WEIGHTS


def test_a_generated_model_class_takes_ragged_and_sparse_values(from_java):
    assert json.loads(from_java["ragged"]) == [[1 * 2, 2 * 2], [3 * 2]]
    assert json.loads(from_java["sparse"]) == [[0, 0, 7 + 1, 0]]


def test_a_generated_op_class_passes_tensors_and_lists_of_them(from_java):
    assert json.loads(from_java["op"]) == [3 + 40, 4 + 40]
    passed_through = [from_java[name] for name in ("same", "mixed", "single")]
    assert passed_through == ["[[1], [2]]", "[[s], [1.5]]", "[7]"]


def test_a_generated_op_class_passes_every_kind_of_attribute(from_java):
    given = """
        class="c"; count=2; note="n"; ratio=0.25; options=true; dtype=DT_INT32; shape=[2,?];
        words=["a", "b"]; sizes=[5]; ratios=[1.5]; flags=[false]; dtypes=[DT_STRING]; shapes=[[3]]
    """
    missing = [each for each in given.split(";") if each.strip() not in from_java["attributes"]]
    assert missing == [], from_java["attributes"]
