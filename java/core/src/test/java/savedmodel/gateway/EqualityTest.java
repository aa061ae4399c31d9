package savedmodel.gateway;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import savedmodel.gateway.internal.host.Wire;

/** Tensors are compared by content on request, and specs always by value. */
final class EqualityTest {
  private static Tensor ints(int... values) {
    return Tensor.of(values);
  }

  /** Each differs from all the others. */
  private static List<Tensor> distinctTensors() {
    long[][] diagonal = {{0, 0}, {1, 1}};
    return List.of(
        ints(1, 2),
        ints(1, 3),
        ints(1),
        Tensor.scalar(1),
        Tensor.of(new int[] {1, 2}, 1, 2),
        Tensor.of(new int[0], 0, 2),
        Tensor.of(new int[0], 0, 3),
        Tensor.of(DataType.UINT32, new int[] {1, 2}),
        Tensor.of(new long[] {1, 2}),
        Tensor.of(new float[] {0f}),
        Tensor.of(new float[] {-0f}),
        Tensor.of(new float[] {Float.NaN}),
        Tensor.of(DataType.FLOAT16, new short[] {0}),
        Tensor.of(DataType.FLOAT16, new short[] {(short) 0x8000}),
        Tensor.of(DataType.COMPLEX128, new double[] {1, 2}),
        Tensor.of(DataType.COMPLEX128, new double[] {1, 3}),
        Tensor.of(new boolean[] {true}),
        Tensor.of(new boolean[] {false}),
        Tensor.of(new String[] {"ab", "c"}),
        Tensor.of(new String[] {"a", "bc"}),
        Tensor.of(new byte[][] {{-1}, {-2}}),
        Tensor.of(new byte[][] {{-1}, {-3}}),
        RaggedTensor.of(ints(1, 2), new long[] {0, 1, 2}),
        RaggedTensor.of(ints(1, 2), new long[] {0, 2, 2}),
        RaggedTensor.of(ints(1, 3), new long[] {0, 2, 2}),
        RaggedTensor.of(ints(1, 2), new long[] {0, 1, 2}, new long[] {0, 1, 2}),
        SparseTensor.of(diagonal, ints(1, 2), 2, 2),
        SparseTensor.of(diagonal, ints(1, 3), 2, 2),
        SparseTensor.of(diagonal, ints(1, 2), 2, 3),
        SparseTensor.of(new long[][] {{0, 0}, {1, 0}}, ints(1, 2), 2, 2));
  }

  @Test
  void aTensorHasTheContentOfItsCopyAloneAndEqualsOnlyItself() {
    List<Tensor> tensors = distinctTensors();
    List<Tensor> copies = distinctTensors();
    for (int i = 0; i < tensors.size(); i++) {
      for (int j = 0; j < copies.size(); j++) {
        assertEquals(i == j, tensors.get(i).contentEquals(copies.get(j)), i + " and " + j);
      }
      assertNotEquals(tensors.get(i), copies.get(i));
      assertFalse(tensors.get(i).contentEquals(null));
    }
  }

  @Test
  void contentIsTheSameHoweverItIsStored() {
    ByteBuffer buffer = Tensor.allocateDirect(8).putInt(0, 1).putInt(4, 2);
    assertTrue(Tensor.of(DataType.INT32, buffer).contentEquals(ints(1, 2)));
    assertTrue(Tensor.scalar("a").contentEquals(Tensor.scalar(new byte[] {'a'})));
    Tensor notANumber = Tensor.of(DataType.FLOAT16, new short[] {0x7e00});
    assertTrue(notANumber.contentEquals(Tensor.of(DataType.FLOAT16, new short[] {0x7e01})));
  }

  private static TensorSpec specWith(String field, Object value) {
    Map<String, Object> fields =
        new HashMap<>(
            Map.of(
                "name", "x", "kind", 0, "dtype", 1, "tensors", List.of("x:0"), "optional", false));
    fields.put(field, value);
    return new TensorSpec(Wire.decode(Wire.encode(fields)));
  }

  @Test
  void specsAreEqualExactlyWhenEveryFieldIs() {
    Supplier<List<TensorSpec>> distinct =
        () ->
            List.of(
                specWith("name", "x"),
                specWith("name", "y"),
                specWith("kind", 1),
                specWith("dtype", 2),
                specWith("shape", List.of()),
                specWith("shape", List.of(-1)),
                specWith("tensors", List.of("y:0")),
                specWith("optional", true));
    List<TensorSpec> specs = distinct.get();
    List<TensorSpec> copies = distinct.get();
    for (int i = 0; i < specs.size(); i++) {
      assertEquals(i, copies.indexOf(specs.get(i)));
      assertEquals(specs.get(i).hashCode(), copies.get(i).hashCode());
    }
  }

  @Test
  void twoLoadsOfAModelHaveEqualSignatures() {
    try (SavedModelBundle one = Models.load("basic/composites");
        SavedModelBundle two = Models.load("basic/composites")) {
      assertEquals(one.signatures(), two.signatures());
      assertEquals(one.signatures().hashCode(), two.signatures().hashCode());
      assertNotEquals(one.signatures().get(0), one.signatures().get(1));
    }
  }
}
