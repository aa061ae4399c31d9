"""`gateway codegen`. Everything here is compiled under -Xlint:all -Werror, and run."""

import re
import textwrap
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway._codegen import java as names
from gateway._java.environment import core_jar
from support import packs, pages
from support.models import model
from support.processes import gateway, java, run
from support.versions import publish

PROGRAM = """
import com.example.*;
import java.util.*;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import savedmodel.gateway.*;

public class Program {
  static void show(String label, Callable<Object> step) throws Exception {
    Object outcome;
    try {
      outcome = step.call();
    } catch (GatewayException e) {
      outcome = e.code() + " " + e.getMessage();
    }
    Object shown = outcome instanceof Tensor tensor ? tensor.toList() : outcome;
    System.out.println(label + "=" + shown.toString().replace('\\n', ' '));
  }

  public static void main(String[] args) throws Exception {
%s
  }
}
"""

MODEL_STEPS = """
    try (Awkward model = Awkward.load(args[0] + "/awkward")) {
      var in = Awkward.Class_Inputs.builder().class_(1).aB0(1).input(1).sayHiX(1).x(1).x_2(1)
          .hashCode_(1).build_(1).input1St(1).u000ACodeB(1).lineBreak(1).input_2(1).value(1).build();
      var out = model.class_(in);
      show("awkward", () -> List.of(out.class_(), out.aB0(), out.output(), out.sayHiX(), out.x(),
          out.x_2(), out.hashCode_(), out.build_(), out.output1St(), out.u000ACodeB(),
          out.lineBreak(), out.output_2(), out.value())
          .stream().map(t -> t.toIntArray()[0]).toList());
      show("forgotten", () -> model.predict_2(Awkward.Predict_2Inputs.builder().x(1).build()));
    }
    try (Wide model = Wide.load(java.nio.file.Path.of(args[0], "wide"))) {
      var in = Wide.AllInputs.builder();
      WIDE
      show("wide", () -> model.all(in.build()).f259());
      show("wide async", () -> model.allAsync(in.build()).get().f259());
    }
    try (Typed model = Typed.load(args[0] + "/typed")) {
      float[][] x = {{1, 2, 3}, {4, 5, 6}};
      show("plain", () -> model.scale(new Typed.ScaleInputs(2f, x)).y());
      show("default", () -> model.scale(Typed.ScaleInputs.builder().x(x).build()).y());
      show("empty", () -> Arrays.toString(
          model.scale(new Typed.ScaleInputs(1f, new float[0][])).y().shape()));
      show("jagged", () -> new Typed.ScaleInputs(1f, new float[][] {{1, 2, 3}, {4}}));
      show("binary", () -> model.length(
          Typed.LengthInputs.builder().s(new byte[][] {{-1, 0, -1}}).build()).n());
      RaggedTensor rows = RaggedTensor.of(Tensor.of(new int[] {1, 2, 3}), new long[] {0, 1, 3});
      RaggedTensor more = model.rows(new Typed.RowsInputs(rows)).y();
      show("ragged", () -> more);
      SparseTensor few = SparseTensor.of(new long[][] {{0, 1}}, Tensor.of(new float[] {4}), 1, 2);
      show("sparse", () -> model.sparse(new Typed.SparseInputs(few)).y().values());
      show("nothing", () -> model.nothing().y());
      show("async", () -> model.scaleAsync(new Typed.ScaleInputs(2f, x)).get().y());
    }
    try (Loop model = Loop.load(args[0] + "/../basic/loop")) {
      var endless = new Loop.ServingDefaultInputs(Long.MAX_VALUE);
      show("late", () -> model.withTimeout(java.time.Duration.ofMillis(9)).servingDefault(endless));
      show("cancelled", () -> model.servingDefaultAsync(endless).cancel(true));
    }
    for (String name : List.of("grown", "reshaped", "retyped", "renamed", "rekeyed")) {
      show(name, () -> {
        try (Original model = Original.load(args[0] + "/revisions/" + name)) {
          return model.servingDefault(new Original.ServingDefaultInputs(new float[1][3])).y();
        }
      });
    }
    var watched = java.nio.file.Path.of(args[1]);
    var loader = SavedModelBundle.loader(watched).withPollInterval(java.time.Duration.ofMillis(5));
    try (Original first = Original.watch(watched);
        Original second = Original.watch(loader);
        Original third = Original.of(loader.requireCompatible(false).watch(1))) {
      show("watching", () -> first.version() + " " + first.bundle().status().rejected().keySet());
      show("pinned", () -> { third.bundle().pin(2); return "served"; });
      java.nio.file.Files.move(watched.resolve("next"), watched.resolve("3"));
      while (second.version().getAsLong() != 3) {
        Thread.sleep(5);
      }
      var zeros = new Original.ServingDefaultInputs(new float[1][3]);
      show("followed", () -> second.servingDefault(zeros).y());
    }
    show("left open", () -> Gateway.stats().models());
""".replace("WIDE", "".join(f"in.f{i}({i});" for i in range(260)))

OP_STEPS = """
    show("list", () -> TensorflowTextOps.caseFoldUtf8(List.of(List.of("A", "B"))));
    show("bytes", () -> TensorflowTextOps.caseFoldUtf8(new byte[] {'A'}));
    show("split", () ->
        TensorflowTextOps.regexSplitWithOffsets(List.of("a,bc"), "(,)", "").tokens());
    show("rank", () -> TensorflowTextOps.regexSplitWithOffsets("a,bc", ",", ""));
    show("type", () -> TensorflowTextOps.caseFoldUtf8(1));
    show("form", () -> TensorflowTextOps.normalizeUtf8("a", "?"));
    long before = Gateway.stats().models();
    show("threads", () -> IntStream.range(0, 200).parallel().allMatch(i ->
        TensorflowTextOps.caseFoldUtf8(List.of("A" + i)).toStringArray()[0].equals("a" + i)));
    show("models", () -> Gateway.stats().models() - before);

    show("defaults", () -> AttributesOps.showAttributes("*/", 1));
    show("attributes", () -> AttributesOps.showAttributes("c", 2,
        new AttributesOps.ShowAttributesOptions().note(new byte[] {-1}).ratio(0.25f).options(true)
            .dtype(DataType.INT32).shape(new long[] {2, -1}).words(List.of("a", ""))
            .sizes(new long[] {1L << 40}).ratios(new float[] {1.5f}).flags(new boolean[] {false})
            .dtypes(List.of(DataType.STRING)).shapes(List.of(new long[] {}, new long[] {3}))));
    show("minimum", () -> AttributesOps.showAttributes("c", 0));
    show("null", () -> AttributesOps.showAttributes(null, 1));
    show("size", () -> AttributesOps.showAttributes("c", 1,
        new AttributesOps.ShowAttributesOptions().shape(new long[] {-5})));
    var same = IntStream.range(0, 12).mapToObj(Tensor::scalar).toList();
    var out = AttributesOps.switcheroo(same, List.of(Tensor.scalar("s"), Tensor.scalar(1f)), 7);
    show("same", () -> out.sameOut().stream().map(t -> t.toIntArray()[0]).toList());
    show("mixed", () -> out.mixedOut().stream().map(Tensor::toList).toList());
    show("single", out::hashCode_);
    show("no tensors", () -> AttributesOps.switcheroo(List.of(), List.of(), 7));
    show("cases", () ->
        AttributesOps.class_(1).dataType() + " " + AttributesOps.class_2(1).dataType());
"""


def generate(folder, *arguments, **options):
    return gateway("codegen", *arguments, "--package", "com.example", "-o", folder, **options)


def outcomes(folder, steps, *arguments, classpath=()):
    classes = pages.compiled(folder / "program", PROGRAM % steps, [folder / "com"])
    done = java("Program", *arguments, classpath=[classes, *classpath])
    return dict(line.split("=", 1) for line in done.stdout.splitlines())


@pytest.fixture(scope="module")
def model_sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name in ("awkward", "wide", "typed", "revisions/original"):
        generate(folder, model(f"packed/{name}"))
    generate(folder, model("basic/loop"))
    return folder


@pytest.fixture(scope="module")
def from_models(model_sources):
    for number, name in {1: "original", 2: "reshaped", "next": "grown"}.items():
        publish(model_sources / "watched", number, f"packed/revisions/{name}")
    return outcomes(
        model_sources, MODEL_STEPS, model("packed/typed").parent, model_sources / "watched"
    )


@pytest.fixture(scope="module")
def attributes_pack():
    return packs.library_pack(packs.cpp_library("attributes"))


@pytest.fixture(scope="module")
def op_sources(tmp_path_factory, attributes_pack):
    folder = tmp_path_factory.mktemp("ops")
    generate(folder, "--ops", "tensorflow-text")
    generate(folder, "--ops", attributes_pack)
    return folder


@pytest.fixture(scope="module")
def from_ops(op_sources, attributes_pack):
    return outcomes(op_sources, OP_STEPS, classpath=[attributes_pack])


def test_awkward_names_each_reach_their_own_tensor(from_models):
    assert from_models["awkward"] == str(list(range(1, 14)))
    assert from_models["forgotten"].startswith("INVALID_ARGUMENT")


def test_a_signature_may_have_more_inputs_than_a_record_can(from_models):
    assert from_models["wide"] == "[260]"


def test_inputs_are_plain_values_or_tensors_of_their_kind(from_models):
    assert from_models["plain"] == "[[2.0, 4.0, 6.0], [8.0, 10.0, 12.0]]"
    assert from_models["default"] == "[[10.0, 20.0, 30.0], [40.0, 50.0, 60.0]]"
    assert from_models["empty"] == "[0, 3]"
    assert 'Input "x" must be rectangular' in from_models["jagged"]
    assert from_models["binary"] == "[3]"
    assert from_models["ragged"] == "[[2], [3, 4]]"
    assert from_models["sparse"] == "[8.0]"
    assert from_models["nothing"] == "[7]"


def test_calls_may_be_async_have_a_deadline_and_be_cancelled(from_models):
    assert (from_models["async"], from_models["wide async"]) == (from_models["plain"], "[260]")
    assert from_models["late"].startswith("DEADLINE_EXCEEDED")
    assert from_models["cancelled"] == "true"  # or else closing would have waited for ever


def test_a_class_watches_only_the_versions_that_it_fits(from_models):
    assert from_models["watching"] == "OptionalLong[1] [2]"
    assert "not the one that this class was generated from" in from_models["pinned"]
    assert from_models["followed"] == "[[0.0, 0.0, 0.0]]"


def test_a_model_that_has_only_grown_still_loads(from_models):
    assert from_models["grown"] == "[[0.0, 0.0, 0.0]]"


@pytest.mark.parametrize(
    ("revision", "words"),
    [
        ("reshaped", 'input "x" was float32 [?, 3] and is now float32 [?, 4]'),
        ("retyped", 'output "y" was float32 [?, 3] and is now int32 [?, 3]'),
        ("renamed", 'input "x" is gone; input "w" is new'),
        ("rekeyed", "it is gone, and the model's signatures are [other]"),
    ],
)
def test_a_model_that_no_longer_matches_is_refused_and_closed(revision, words, from_models):
    assert from_models[revision].startswith("FAILED_PRECONDITION")
    assert words in from_models[revision]
    assert from_models["left open"] == "0"


def test_a_wrong_name_or_type_is_a_compile_error(model_sources, tmp_path):
    wrong = """
        class Wrong {
          void use(com.example.Typed model) {
            com.example.Typed.ScaleInputs.builder().xs(new float[1][3]);
            com.example.Typed.ScaleInputs.builder().x(new float[3]);
            model.nothing().z();
            model.missing();
          }
        }
    """
    (tmp_path / "Wrong.java").write_text(textwrap.dedent(wrong))
    sources = [tmp_path / "Wrong.java", model_sources / "com/example/Typed.java"]
    done = run("javac", "-cp", core_jar(), "-d", tmp_path, *sources, check=False)
    assert re.findall(r"Wrong.java:(\d): error", done.stderr) == ["4", "5", "6", "7"]


def test_the_javadoc_is_valid_whatever_the_names(model_sources, op_sources, tmp_path):
    sources = [model_sources / "com/example/Awkward.java", *op_sources.glob("com/example/*")]
    flags = ["-Xdoclint:all,-missing", "-Werror", "-encoding", "ascii", "-cp", core_jar()]
    assert run("javac", *flags, "-d", tmp_path, *sources).stderr == ""


@given(st.sets(st.text() | st.sampled_from(["a", "A", "a_", "a_2", "a2", "int", "Int", "int_"])))
def test_any_texts_get_distinct_identifiers(texts):
    chosen = names.members(texts, "input").values()
    assert len({name.lower() for name in chosen}) == len(texts)
    assert all(re.fullmatch(r"[a-z][A-Za-z0-9_]*", name) and name != "int" for name in chosen)


def test_the_documented_op_example_runs_from_a_pack_with_no_model(op_sources, tmp_path):
    source = pages.example("codegen.md", "java", "class Fold")
    classes = pages.compiled(tmp_path, source, [op_sources / "com"])
    env = {"GATEWAY_PYTHON": packs.bare_python(), "TMPDIR": tmp_path / "tmp"}
    (tmp_path / "tmp").mkdir()
    done = java("Fold", classpath=[classes, packs.tokenizer_pack()], env=env)
    length = len(unicodedata.normalize("NFD", "\u00e9"))
    assert done.stdout == pages.promised(source) == f"[hello]\n{length}\n"
    assert done.stderr == ""
    assert list((tmp_path / "tmp").iterdir()) == []

    done = java("Fold", classpath=[classes], env=env, check=False)
    assert "CaseFoldUTF8.\nThey come with tensorflow-text" in done.stderr


def test_op_wrappers_take_plain_data_of_any_rank(from_ops):
    assert (from_ops["list"], from_ops["bytes"]) == ("[[a, b]]", "[a]")
    assert from_ops["split"] == "[a, bc]"


def test_calls_with_the_same_attributes_share_one_model(from_ops):
    assert (from_ops["threads"], from_ops["models"]) == ("true", "1")


def test_every_kind_of_attribute_reaches_the_kernel(from_ops):
    for words in ('class="*/"', "count=1", "ratio=0.5", "options=false", "words=[]"):
        assert words in from_ops["defaults"]
    expected = r"""
        class="c"; count=2; note="\377"; ratio=0.25; options=true; dtype=DT_INT32; shape=[2,?]
        words=["a", ""]; sizes=[1099511627776]; ratios=[1.5]; flags=[false]; dtypes=[DT_STRING]
        shapes=[[], [3]]
    """
    for words in re.split(r"; |\n +", expected.strip()):
        assert words in from_ops["attributes"]


def test_lists_of_tensors_keep_their_order_and_set_their_attributes(from_ops):
    assert from_ops["same"] == str(list(range(12)))
    assert (from_ops["mixed"], from_ops["single"]) == ("[[s], [1.0]]", "[7]")


def test_ops_that_differ_only_in_case_each_have_a_method(from_ops):
    assert from_ops["cases"] == "FLOAT32 INT32"


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("rank", "rank 1"),
        ("type", '"input"'),
        ("form", "normalization form"),
        ("minimum", "at least minimum 1"),
        ("null", '"class" of Test>ShowAttributes is or holds null'),
        ("size", "-5 is not a size"),
        ("no tensors", '"same" of Switcheroo is empty'),
    ],
)
def test_a_bad_argument_to_an_op_is_explained(step, words, from_ops):
    assert from_ops[step].startswith("INVALID_ARGUMENT")
    assert words in from_ops[step]


def test_a_library_gives_the_same_class_as_its_pack_less_its_stateful_ops(op_sources, tmp_path):
    done = generate(tmp_path, "--ops", packs.cpp_library("attributes"))
    assert "Left out Ticking: it is stateful." in done.stdout
    file = "com/example/AttributesOps.java"
    assert (tmp_path / file).read_text() == (op_sources / file).read_text()


@pytest.mark.parametrize(
    ("name", "expected"), [("string", "StringModel"), ("2 */ b", "Model2B"), ("模型", "Model")]
)
def test_the_class_is_named_after_the_model_as_far_as_java_allows(name, expected, tmp_path):
    link = tmp_path / name.replace("/", "\\")
    link.symlink_to(model("packed/revisions/original"))
    generate(tmp_path, link)
    assert [path.stem for path in tmp_path.glob("com/example/*")] == [expected]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--package", "a"], "Give either a MODEL"),
        (["absent", "--package", "a"], "does not exist"),
        (["absent", "--package", "../a"], "cannot be the name of a Java package"),
        (["absent", "--package", "a.class"], "cannot be the name of a Java package"),
        (["absent", "--package", "a", "--class", "A {"], "cannot be the name of the class"),
        (["--ops", "ydf-tf", "--package", "a"], "no op that can be called by itself"),
    ],
)
def test_bad_flags_are_explained_and_write_nothing(arguments, words, tmp_path):
    done = gateway("codegen", *arguments, "-o", tmp_path, check=False)
    assert done.returncode != 0
    assert words in done.stderr
    assert list(tmp_path.iterdir()) == []
