"""The same sources on the real TensorFlow Java and on gateway-tfjava, in separate JVMs."""

import re
from importlib import metadata

import pytest

from gateway._backends import SETTINGS_FILE
from support import environments, models, tfjava, tuning
from support.paths import ROOT, TESTS

SOURCES = TESTS / "tfjava"
OPS = "tensorflow_text/python/ops"
TOKENS = "[a, b, c, d, [UNK]]\n[0, 5]\n"
REAL_ONLY = ("BesideRealNatives", "ExportFromJava")
ONLY_MENTIONED = ("ConcreteFunction", "EagerSession", "Exporter", "OperationBuilder")
FLOAT = "TFloat32 DT_FLOAT 4B []"
REWOUND = "[count=TInt64 DT_INT64 8B [] [1];, count=TInt64 DT_INT64 8B [] [1];]"
EXCEPTIONS = "threw org.tensorflow.exceptions"


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    """Each side's classpath, with the programs compiled against it."""
    sources = [file for file in SOURCES.glob("*.java") if file.stem not in REAL_ONLY]
    sources.append(ROOT / "java/tfjava/bench/SameSource.java")
    compiled = []
    only_on = [SOURCES / "ExportFromJava.java"], []
    for classpath, own in zip(tfjava.classpaths(), only_on, strict=True):
        classes = tmp_path_factory.mktemp("classes")
        tfjava.javac(classpath, classes, *sources, *own)
        compiled.append((*classpath, classes))
    return tfjava.Classpaths(*compiled)


def outcomes(classpath, main, *arguments, **options):
    """Each case's outcome and, if that is an exception, its message."""
    models.build("basic", "frozen", "legacy", "keras3", "serving")
    lines = tfjava.java(classpath, main, models.FOLDER, *arguments, **options).stdout.splitlines()
    rows = [[*line.split("\t", 2), ""] for line in lines]
    assert len({row[0] for row in rows}) == len(rows), "two cases have one name"
    return {row[0]: row[1] for row in rows}, {row[0]: row[2] for row in rows}


@pytest.fixture(scope="module")
def from_java(sides, tmp_path_factory):
    """A model that TensorFlow Java has exported."""
    folder = tmp_path_factory.mktemp("from_java")
    tfjava.java(sides.real, "ExportFromJava", folder)
    return folder


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    """The folder that each side's Parity writes in."""
    return {side: tmp_path_factory.mktemp(side) for side in tfjava.Classpaths._fields}


@pytest.fixture(scope="module")
def parity(sides, scratch, from_java):
    real = outcomes(sides.real, "Parity", scratch["real"], from_java)
    ours = outcomes(sides.ours, "Parity", scratch["ours"], from_java)
    return real[0], *ours


@pytest.fixture(scope="module")
def gains(sides, tmp_path_factory):
    return outcomes(sides.ours, "Gains", tmp_path_factory.mktemp("gains"), flags=["-Xmx64m"])


def test_both_give_the_same_values_and_exception_types(parity):
    real, ours = (
        {name: outcome for name, outcome in side.items() if not name.startswith("differs: ")}
        for side in parity[:2]
    )
    assert real["call"] == "y=TFloat32 DT_FLOAT 8B [2] [2.5, 3.0];"
    assert [name for name, outcome in real.items() if outcome.startswith(("BROKEN", "gave"))] == []
    assert ours == real


def test_they_differ_as_the_migration_page_says(parity):
    real, ours, _ = parity
    found = {
        name.removeprefix("differs: "): (real[name], ours[name])
        for name in real
        if name.startswith("differs: ")
    }
    assert found == {
        "Keras 3": (f"{EXCEPTIONS}.TFFailedPreconditionException", f"gave {real['Keras export']}"),
        "wrong rank": (
            "gave y=TFloat32 DT_FLOAT 12B [1, 3] [2.5, 3.0, 3.5];",
            f"{EXCEPTIONS}.TFInvalidArgumentException",
        ),
        "no tags": (f"{EXCEPTIONS}.TensorFlowException", "gave 1"),
        "a quantized output": (
            "threw java.lang.IllegalArgumentException",
            "gave y=TUint8 DT_UINT8 1B [1] [1];",
        ),
        "writing a string": (
            "threw java.nio.ReadOnlyBufferException",
            "gave TString DT_STRING 24B [1] [b]",
        ),
        "floats viewed as integers": (
            f"gave {0x3F800000}",
            "threw java.lang.UnsupportedOperationException",
        ),
        "strings from raw bytes": (
            "gave TString DT_STRING 24B [] []",
            "threw java.lang.UnsupportedOperationException",
        ),
        "a key of an input and an output": ("threw java.lang.IllegalArgumentException", "gave 1"),
        "empty metadata": (f"{EXCEPTIONS}.TensorFlowException", "gave 0"),
        "bytes to spare": ("gave 20", "gave 8"),
        "the size of a closed tensor": ("threw java.lang.IllegalStateException", "gave 4"),
        "a variable that nothing reads": (
            "gave unread=TInt32 DT_INT32 4B [] [5];",
            f"{EXCEPTIONS}.TFUnimplementedException",
        ),
        "variables of TensorFlow 1": (
            "threw java.lang.IndexOutOfBoundsException",
            f"gave Variable={FLOAT} [0.5];Variable_1:0={FLOAT} [2.0];",
        ),
        "a table of TensorFlow 1 from an asset": (
            f"{EXCEPTIONS}.TensorFlowException",
            "gave id=TInt64 DT_INT64 8B [1] [1];runs=TInt32 DT_INT32 4B [] [1];",
        ),
        "a run over early state and a late import": (
            "gave 2",
            "threw java.lang.IllegalStateException",
        ),
        "a prefix twice": ("gave imported", f"{EXCEPTIONS}.TFInvalidArgumentException"),
        "exported without a saver": ("threw java.lang.IllegalArgumentException", f"gave {REWOUND}"),
    }


@pytest.mark.parametrize(
    ("case", "outcome"),
    [
        ("save and restore", REWOUND),
        ("warm-up writes no state", f"total={FLOAT} [1.0];"),
        ("a variable named like a key", "product=TFloat64 DT_DOUBLE 8B [] [0.25];"),
        ("a URI with signs", "TInt64 DT_INT64 8B [1] [2]"),
        ("a table after its target", "y=TInt32 DT_INT32 8B [2] [2, 0];"),
        ("a table before its target", f"{EXCEPTIONS}.TFFailedPreconditionException"),
        ("a vocabulary that is fed", "y=TInt64 DT_INT64 8B [1] [2];"),
        ("two sessions", f"[y={FLOAT} [12.0];, y={FLOAT} [11.0];]"),
        ("a graph without a saver", f"y={FLOAT} [13.0];"),
        ("restoring with Python's saver", "y=TFloat32 DT_FLOAT 8B [2] [3.0, 6.0];"),
        ("an input's shape", "[-1, 3]"),
        ("MLeap's saved_model format", "[[[6.0], [6.0]], Mul]"),
    ],
)
def test_what_they_agree_on_is_right(parity, case, outcome):
    assert (parity[0][case], parity[1][case]) == (outcome, outcome)


@pytest.mark.usefixtures("parity")
@pytest.mark.parametrize(("writer", "reader"), [("real", "ours"), ("ours", "real")])
def test_each_restores_what_the_other_saved(sides, scratch, from_java, writer, reader):
    shown, _ = outcomes(getattr(sides, reader), "Exchange", scratch[writer], from_java)
    before_and_after = {
        name: re.findall(r"\] \[(.*?)\]", outcome) or outcome for name, outcome in shown.items()
    }
    assert before_and_after == {
        "TensorFlow 2": ["1.0, 2.0, 3.0", "4.0, 5.0, 6.0"],
        "a mutable table": ["7, -1", "7, 9"],
        "TensorFlow 1": ["3.0", "22.0"],
        "a reference variable": ["0.0", "1.0"],
        "TensorFlow Java": ["6.0", "8.0"],
    }


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("unknown feed", "serving_default: (value = x:0) -> (out = y:0)"),
        ("unknown function", "[batch_of_one, fail, length,"),
        ("missing input", 'Input "b" of signature "pair" is missing. The inputs are: a, b.'),
        ("numbers of another type", 'Feed "x" wants float32, but got a TInt32.'),
        ("ragged output of a function", "y = PartitionedCall_2:0 + PartitionedCall_2:1"),
        ("wrong tag", "Give exactly one of these sets: [train, gpu], [serve]."),
        ("restoring absent", 'absent" cannot be restored. Give the prefix under which this same'),
        ("restoring another model", "count/.ATTRIBUTES/VARIABLE_VALUE not found in checkpoint"),
        ("restoring another type", "expected dtype int32"),
        ("saving in no folder", "in a local folder that exists"),
        ("saving no state", "exported with no state that a checkpoint holds"),
        ("feeding a variable", "Feed the node that reads it."),
        ("an escaped URI", "give Path.of(uri).toString()"),
        ("a URI with one slash", 'must begin with "file:///"'),
        ("an unknown scheme", "needs a file system provider"),
        ("a name without its prefix", 'Did you mean "a/x"?'),
        ("importing an unknown op", "needs ops that are not installed: Nonesuch"),
        ("importing a node with no op", "Load a saved_model.pb with SavedModelBundle"),
        ("importing the same names", "under a new prefix"),
        ("differs: a run over early state and a late import", "Import both before the first run"),
    ],
)
def test_an_error_says_what_would_be_right(parity, case, words):
    assert words in parity[2][case]


@pytest.fixture(scope="module")
def surfaces(sides):
    """For each side, a (class, member, declaration) for everything public."""
    listings = (tfjava.java(side, "Surface", side[0]).stdout for side in sides)
    return [{tuple(line.split("\t")) for line in text.splitlines()} for text in listings]


def test_everything_public_exists_in_tensorflow_java_with_the_same_signature(surfaces):
    real, ours = surfaces
    assert ("org.tensorflow.Session$Runner", "setOptions") in {row[:2] for row in ours}
    assert ours - real == set()


def test_the_migration_page_names_all_that_is_left_out(surfaces):
    real, ours = surfaces
    real = {row for row in real if not re.search("|".join([r"\.op\.", *ONLY_MENTIONED]), row[0])}
    classes, members = {row[0] for row in ours}, {row[:2] for row in ours}
    outer = {row[0].partition("$")[0] for row in real}
    nested = {row[0] for row in real if row[0].partition("$")[0] in classes}
    absent = {re.split(r"[.$]", name)[-1] for name in (outer | nested) - classes}
    absent |= {row[1] for row in real if row[0] in classes and row[1] and row[:2] not in members}
    page = (ROOT / "docs/tensorflow-java.md").read_text().partition("## Left out")[2]
    assert {"Server", "whileLoop", "attributes"} <= absent
    assert absent - set(re.findall(r"\w+", " ".join(re.findall(r"`(.+?)`", page)))) == set()


def test_the_tokenizer_runs_without_its_load_library_lines(sides):
    done = tfjava.java(sides.ours, "Tokenize", models.model("text/tokenizer"))
    assert (done.stdout, done.stderr) == (TOKENS, "")


def test_the_tokenizer_runs_with_its_load_library_lines_as_on_tensorflow_java(sides):
    tokenizer = models.model("text/tokenizer")
    sites = environments.text_for_tensorflow_2_18(), environments.SITE
    for side, site in zip(sides, sites, strict=True):
        done = tfjava.java(side, "Tokenize", tokenizer, site / OPS)
        assert done.stdout == "[WordpieceTokenizeWithOffsets]\n" + TOKENS


def test_a_tuned_model_answers_as_it_does_on_tensorflow_java(sides, tmp_path):
    folder = tuning.ranker(tmp_path)
    real, ours = (tfjava.java(side, "Tuned", folder) for side in sides)
    want = list(map(float, real.stdout.split()))
    assert (len(want), 0 in want, ours.stderr) == (2, False, "")
    assert list(map(float, ours.stdout.split())) == pytest.approx(want, 1e-5)
    (folder / SETTINGS_FILE).unlink()
    flags = ["-Dgateway.tfjava.requireTuned=true"]
    refused = tfjava.java(sides[1], "Tuned", folder, flags=flags, check=False)
    assert "is required to run tuned" in refused.stderr


def test_the_version_is_that_of_the_wheel(gains):
    assert gains[0]["version"] == metadata.version("tensorflow")


def test_tensors_that_are_never_closed_do_not_leak(gains):
    assert int(gains[0]["megabytes kept"]) < 250


def test_a_timeout_stops_a_run_that_was_meant_for_the_callers_thread(gains):
    outcome, message = gains
    for asker in ("config wants", "options want"):
        case = f"timeout, {asker} the caller's thread"
        assert outcome[case] == f"{EXCEPTIONS}.TensorFlowException"
        assert "stopped at its deadline" in message[case]


def test_impossible_requests_are_refused(gains):
    outcome, message = gains
    assert outcome["first pool size"] == "gave 1"
    assert outcome["second pool size"] == f"{EXCEPTIONS}.TFFailedPreconditionException"
    assert "to 5, but an earlier model fixed that pool at 3" in message["second pool size"]
    assert outcome["negative pool size"] == f"{EXCEPTIONS}.TFInvalidArgumentException"
    assert outcome["a NUL in a prefix"] == "threw java.lang.IllegalArgumentException"
    assert outcome["huge tensor"] == "threw java.lang.IllegalArgumentException"


def test_the_benchmark_program_prints_a_time(sides):
    done = tfjava.java(sides.ours, "SameSource", models.model("basic/half_plus_two"), 0.05)
    assert float(done.stdout) > 0
