"""`gateway codegen` for models that are too large for one Java method or class."""

import struct

import pytest

from gateway import GatewayError
from gateway._codegen import java as names
from gateway._codegen import limits, op_class, sources
from gateway._tf import protos
from support.models import model
from support.processes import java, javac

PROGRAM = """
import com.example.*;
import savedmodel.gateway.*;

public class Large {
  public static void main(String[] args) throws Exception {
    try (Widest model = Widest.load(args[0] + "/widest")) {
      var builder = Widest.ServingDefaultInputs.builder();
      for (int i = 0; i < 3000; i++) {
        builder.getClass().getMethod("in" + i, long[].class).invoke(builder, new long[] {i});
      }
      builder.few(SparseTensor.of(new long[][] {{0, 1}}, Tensor.of(new float[] {4}), 1, 2));
      var first = builder.extra(1).build();
      var second = builder.extra((Tensor) null).build();
      var out = model.servingDefault(second);
      long[] all = new long[3000];
      for (int i = 0; i < all.length; i++) {
        all[i] = ((Tensor) out.getClass().getMethod("out" + i).invoke(out)).toLongArray()[0];
      }
      System.out.println(java.util.Arrays.toString(all));
      SparseTensor few = out.few();
      System.out.println(few.toList() + " " + first.in2999().toList() + " " + second.extra());
      System.out.println(first.extra().toList() + " " + out.extra().toList());
    }
    try (Many model = Many.load(args[0] + "/many")) {
      System.out.println(model.add59(new Many.Add59Inputs(1)).y59().toList());
    }
    try {
      Widest.load(args[0] + "/many").close();
    } catch (GatewayException e) {
      System.out.println(e.code());
    }
  }
}
"""


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    for name in ("widest", "many"):
        sources.for_model(str(model(f"formats/{name}")), (), "com.example", None).write(folder)
    (folder / "Large.java").write_text(PROGRAM)
    quick = ["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"]  # javac is done three times sooner
    return javac(folder / "classes", *quick, *folder.rglob("*.java"))


def test_large_models_compile_and_give_the_right_answers(classes):
    done = java("Large", model("formats/widest").parent, classpath=[classes])
    assert done.stdout.splitlines() == [
        str([-i for i in range(3000)]),
        "[[0.0], [4.0]] [2999] null",
        "[1] [14]",
        "[60]",
        "FAILED_PRECONDITION",
    ]


@pytest.mark.parametrize(
    ("name", "count", "limit"),
    [
        ("Many", 61, limits.MAX_ASYNC_SIGNATURES),
        ("Widest$ServingDefaultInputs", 3002, limits.MAX_FIELDS),
        ("Widest$ServingDefaultInputs$Builder", 3002, limits.MAX_FIELDS),
        ("Widest$ServingDefaultOutputs", 3002, limits.MAX_FIELDS),
    ],
)
def test_a_class_would_have_room_for_its_constants_at_the_limit(classes, name, count, limit):
    """It extrapolates, since compiling a model at the limit is slow."""
    (constants,) = struct.unpack_from(">H", (classes / f"com/example/{name}.class").read_bytes(), 8)
    assert constants / count * limit < 65_535


def test_without_async_methods_a_class_has_room_for_more_signatures(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ASYNC_SIGNATURES", 60)
    sources.for_model(str(model("formats/many")), (), "com.example", None).write(tmp_path)
    compiled = javac(tmp_path, *tmp_path.rglob("*.java")) / "com/example/Many.class"
    (constants,) = struct.unpack_from(">H", compiled.read_bytes(), 8)
    assert constants / 61 * limits.MAX_SIGNATURES < 65_535


def written(folder, signatures):
    """Writes a model of signatures alone. Each is given as its outputs' shapes by name."""
    saved = protos.message("SavedModel")()
    meta = saved.meta_graphs.add()
    for key, outputs in signatures.items():
        for name, shape in outputs.items():
            info = meta.signature_def[key].outputs[name]
            info.name, info.dtype = "y:0", 1
            for size in shape:
                info.tensor_shape.dim.add(size=size)
    (folder / "saved_model.pb").write_bytes(saved.SerializeToString())
    return str(folder)


@pytest.mark.parametrize(
    ("signatures", "words"),
    [
        ({f"s{i}": {"y": []} for i in range(3501)}, "3,501 signatures, .* room for 3,500"),
        ({"s": {f"y{i}": [] for i in range(16_001)}}, "16,001 outputs, .* room for 16,000"),
        ({"s": {f"y{i}": [i] for i in range(5001)}}, "5,001 different sizes .* room for 5,000"),
        ({"s": {"y": [1] * 255}}, '255 dimensions in "y", .* room for 254'),
        ({"s": {"y" * 65_535: []}}, "65,535 bytes in the name .* room for 65,534"),
        ({"\U0001f600" * 11_000: {"y": []}}, "66,000 bytes in the name"),
    ],
    ids=["signatures", "outputs", "sizes", "rank", "name", "key"],
)
def test_a_model_past_a_limit_is_refused_with_that_limit(signatures, words, tmp_path):
    with pytest.raises(GatewayError, match=words):
        sources.for_model(written(tmp_path, signatures), (), "a", "A")


def test_many_texts_with_one_name_are_numbered_without_starting_again():
    texts = [chr(0x20000 + i) for i in range(40_000)]
    numbered = ["input", *(f"input_{i}" for i in range(2, 40_001))]
    assert list(names.members(texts, "input").values()) == numbered


def test_an_op_with_more_arguments_than_java_allows_is_left_out():
    op = protos.message("OpDef")(name="Wide")
    op.output_arg.add(name="y", type=1)
    for i in range(127):
        op.attr.add(name=f"a{i}", type="int")
    assert op_class.obstacle(op) == ""
    op.input_arg.add(name="x", type=1)
    assert "than the 254 that Java allows" in op_class.obstacle(op)
