package savedmodel.gateway;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static savedmodel.gateway.Refusals.assertRefused;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Tests Java's own values, without a model. What both languages have is in tests/table. */
final class TensorTest {
  @Test
  void aTensorSharesItsArrayButNotItsShape() {
    float[] flat = {1, 2, 3, 4};
    long[] shape = {2, 2};
    Tensor tensor = Tensor.of(flat, shape);
    shape[0] = 9;
    tensor.shape()[1] = 9;
    assertSame(flat, tensor.toFloatArray());
    assertEquals(List.of(List.of(1f, 2f), List.of(3f, 4f)), tensor.toList());
  }

  @Test
  void aShapeMustBePossibleAndFitItsArray() {
    assertRefused("No tensor can have shape [-1]", () -> Tensor.of(new int[1], -1));
    assertRefused("product must fit", () -> Tensor.of(new int[0], 1L << 32, 1L << 32, 0));
    assertRefused(
        "holds 6 values of int32, but the array's length is 5", () -> Tensor.of(new int[5], 2, 3));
    assertRefused("length is 3", () -> Tensor.of(DataType.COMPLEX64, new float[3]));
    assertRefused(
        "is made from short[], not from float[]", () -> Tensor.of(DataType.FLOAT16, new float[1]));
    assertRefused("a null at [1]", () -> Tensor.of(new String[] {"a", null}));
  }

  @Test
  void readingWidensButNeverNarrows() {
    Tensor bytes = Tensor.of(DataType.UINT8, new byte[] {-1});
    assertArrayEquals(new int[] {255}, bytes.toIntArray());
    assertArrayEquals(new byte[] {-1}, bytes.toByteArray());
    assertArrayEquals(
        new float[] {1.5f}, Tensor.of(DataType.FLOAT16, new short[] {0x3e00}).toFloatArray());
    assertRefused("a tensor of int64. Use toLongArray()", () -> Tensor.scalar(1L).toIntArray());
    assertRefused("Use toDoubleArray()", () -> Tensor.scalar(1.0).toFloatArray());
    assertRefused("Use toStringArray() or toByteArrays()", () -> Tensor.scalar("1").toByteArray());
    assertRefused("Read it with toByteArrays()", () -> Tensor.scalar(new byte[] {-1}).toList());
  }

  @Test
  void raggedAndSparseTensorsAreReadAsListsOrByTheirParts() {
    Tensor values = Tensor.of(new int[] {1, 2, 3});
    RaggedTensor ragged = RaggedTensor.of(values, new long[] {0, 2, 3});
    assertEquals(List.of(List.of(1, 2), List.of(3)), ragged.toList());
    assertEquals("RaggedTensor(int32 [2, ?])", ragged.toString());
    assertRefused("This is a RaggedTensor", ragged::toIntArray);
    SparseTensor sparse = SparseTensor.of(new long[][] {{0, 0}, {0, 1}, {1, 1}}, values, 2, 2);
    assertEquals(List.of(List.of(1, 2), List.of(0, 3)), sparse.toList());
    assertRefused("are jagged", () -> SparseTensor.of(new long[][] {{0, 0}, {1}}, values, 2, 2));
    assertRefused("must be dense", () -> RaggedTensor.of(sparse, new long[] {0}));
  }

  @Test
  void anExampleRefusesWhatItCannotHold() {
    assertRefused("\"a\" has a null at [1]", () -> Example.of(Map.of("a", Arrays.asList(1, null))));
    assertRefused("both text and numbers", () -> Example.of(Map.of("a", List.of(1, "x"))));
    assertRefused("an unusable value at [0]", () -> Example.of(Map.of("a", new int[][] {{1}})));
    assertRefused(
        "an unusable value at [1]", () -> Example.of(Map.of("a", new double[] {1, 1e39})));
  }
}
