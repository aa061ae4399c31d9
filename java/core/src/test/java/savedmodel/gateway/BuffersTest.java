package savedmodel.gateway;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static savedmodel.gateway.Refusals.assertRefused;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Inputs can come from direct buffers, and outputs can be written to the caller's memory. */
final class BuffersTest {
  private static ByteBuffer floats(float... values) {
    ByteBuffer buffer = Tensor.allocateDirect(4 * values.length);
    buffer.asFloatBuffer().put(values);
    return buffer;
  }

  @Test
  void aBufferIsReadFromItsPositionAndConvertedIfNeedBe() {
    try (SavedModelBundle model = Models.load("basic/echo")) {
      Tensor aligned = Tensor.of(DataType.FLOAT32, floats(1, 2, 3, 4), 2, 2);
      Tensor shifted = Tensor.of(DataType.FLOAT32, floats(1, 2, 3).position(4));
      assertEquals(List.of(List.of(1f, 2f), List.of(3f, 4f)), aligned.toList());
      assertEquals(
          aligned.toList(), model.function("float32").call(Map.of("x", aligned)).get(0).toList());
      assertEquals(
          List.of(2f, 3f), model.function("float32").call(Map.of("x", shifted)).get(0).toList());
      assertEquals(
          List.of(2L, 3L), model.function("int64").call(Map.of("x", shifted)).get(0).toList());
      assertEquals(
          List.of(),
          model
              .function("float32")
              .call(Map.of("x", Tensor.of(DataType.FLOAT32, floats())))
              .get(0)
              .toList());
    }
  }

  @Test
  void aBufferNeverBecomesTheModelsWeights() {
    try (SavedModelBundle model = Models.load("basic/counter")) {
      for (boolean byName : new boolean[] {false, true}) {
        ByteBuffer buffer = floats(4, 5, 6);
        Tensor x = Tensor.of(DataType.FLOAT32, buffer);
        Result assigned =
            byName
                ? model.session().runner().feed("x", x).fetch("y").run()
                : model.function("assign").call(Map.of("x", x));
        buffer.putFloat(0, 0);
        assertEquals(List.of(4f, 5f, 6f), assigned.get(0).toList());
        assertEquals(
            List.of(4f, 5f, 6f), model.function("weights").call(Map.of()).get("a").toList());
      }
    }
  }

  @Test
  void outputsGoToTheCallersArraysAndBuffers() {
    try (SavedModelBundle model = Models.load("basic/shapes")) {
      float[] sum = new float[2];
      ByteBuffer product = floats(9, 9, 9, 9);
      Map<String, ?> inputs = Map.of("a", List.of(1, 2), "b", List.of(3, 4));
      Result result =
          model.function("pair").call(inputs, Map.of("sum", sum, "product", product.position(4)));
      assertSame(sum, result.get("sum").toFloatArray());
      assertArrayEquals(new float[] {4, 6}, sum);
      assertEquals(floats(9, 3, 8, 9), product.rewind());
      assertArrayEquals(new double[] {3, 8}, result.get("product").toDoubleArray());
    }
  }

  @Test
  void anOutputMayBeWrittenOverAnInputThatAnotherOutputStillIs() {
    try (SavedModelBundle model = Models.load("basic/swap")) {
      for (boolean both : new boolean[] {true, false}) {
        ByteBuffer x = floats(1, 2);
        ByteBuffer y = floats(3, 4);
        Map<String, ?> inputs =
            Map.of("x", Tensor.of(DataType.FLOAT32, x), "y", Tensor.of(DataType.FLOAT32, y));
        Result result =
            model
                .function("serving_default")
                .call(inputs, both ? Map.of("a", x, "b", y) : Map.of("a", x));
        assertArrayEquals(new float[] {3, 4}, result.get("a").toFloatArray());
        assertArrayEquals(new float[] {1, 2}, result.get("b").toFloatArray());
      }
    }
  }

  @Test
  void twoOutputsMayLieSideBySideInOneBufferButNotOverEachOther() {
    try (SavedModelBundle model = Models.load("basic/swap")) {
      SessionFunction swap = model.function("serving_default");
      Map<String, ?> inputs = Map.of("x", List.of(1, 2), "y", List.of(3, 4));
      ByteBuffer all = floats(0, 0, 0, 0);
      ByteBuffer rest = all.duplicate().order(all.order());
      swap.call(inputs, Map.of("a", all, "b", rest.position(8)));
      assertEquals(floats(3, 4, 1, 2), all);

      String refusal = "would be written over another output";
      float[] array = new float[2];
      assertRefused(refusal, () -> swap.call(inputs, Map.of("a", array, "b", array)));
      assertRefused(refusal, () -> swap.call(inputs, Map.of("a", all, "b", all)));
      assertRefused(refusal, () -> swap.call(inputs, Map.of("a", all, "b", rest.position(4))));
      assertRefused(refusal, () -> swap.call(inputs, Map.of("b", all, "a", rest.position(4))));
    }
  }

  @Test
  void memoryThatDoesNotFitIsRefusedAndLeftAlone() {
    try (SavedModelBundle model = Models.load("basic/shapes")) {
      SessionFunction pair = model.function("pair");
      Map<String, ?> inputs = Map.of("a", List.of(1, 2), "b", List.of(3, 4));
      float[] three = new float[3];
      assertRefused(
          "does not fit its array of length 3", () -> pair.call(inputs, Map.of("sum", three)));
      assertArrayEquals(new float[3], three);
      assertRefused(
          "does not fit its buffer of 4 bytes", () -> pair.call(inputs, Map.of("sum", floats(0))));
      assertRefused("give it a float[]", () -> pair.call(inputs, Map.of("sum", new int[2])));
      assertRefused(
          "can be written",
          () -> pair.call(inputs, Map.of("sum", floats(0, 0).asReadOnlyBuffer())));
      assertRefused("The outputs are: product, sum.", () -> pair.call(inputs, Map.of("y", three)));
      assertRefused(
          "is not dense numbers",
          () ->
              model
                  .function("length")
                  .call(Map.of("x", List.of("a")), Map.of("copy_bytes", three)));
    }
    assertRefused(
        "native byte order", () -> Tensor.of(DataType.INT32, ByteBuffer.allocateDirect(4)));
    assertRefused("must be direct", () -> Tensor.of(DataType.INT8, ByteBuffer.allocate(4)));
    assertRefused("cannot have 6 bytes", () -> Tensor.of(DataType.INT32, Tensor.allocateDirect(6)));
    assertRefused("holds numbers, not string", () -> Tensor.of(DataType.STRING, floats(1)));
    assertRefused("Shape [2] holds 2 values", () -> Tensor.of(DataType.FLOAT32, floats(1), 2));
  }
}
