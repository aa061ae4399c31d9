package savedmodel.gateway;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static org.junit.jupiter.api.Assertions.assertSame;
import static savedmodel.gateway.Refusals.assertRefused;

import java.nio.ByteBuffer;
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
  void theRowsOfAMatrixAreCopiesOfAnyElementType() {
    float[] flat = {1, 2, 3, 4, 5, 6};
    float[][] rows = Tensor.of(flat, 2, 3).toFloatRows();
    assertArrayEquals(new float[][] {{1, 2, 3}, {4, 5, 6}}, rows);
    assertNotSame(flat, Tensor.of(flat, 1, 6).toFloatRows()[0]);
    assertArrayEquals(
        new double[][] {{1, 2}, {3, 4}, {5, 6}}, Tensor.of(flat, 3, 2).toDoubleRows());
    assertArrayEquals(
        new float[][] {{1, 2}, {3, 4}, {5, 6}},
        Tensor.of(DataType.COMPLEX64, flat, 3, 1).toFloatRows());
    Tensor bytes = Tensor.of(DataType.UINT8, new byte[] {-1, 2}, 2, 1);
    assertArrayEquals(new int[][] {{255}, {2}}, bytes.toIntRows());
    assertArrayEquals(new long[][] {{255}, {2}}, bytes.toLongRows());
    assertArrayEquals(
        new boolean[][] {{true}, {false}},
        Tensor.of(new boolean[] {true, false}, 2, 1).toBooleanRows());
    assertArrayEquals(
        new String[][] {{"é"}, {""}}, Tensor.of(new String[] {"é", ""}, 2, 1).toStringRows());
    assertArrayEquals(new float[0][], Tensor.of(new float[0], 0, 3).toFloatRows());
    assertArrayEquals(new float[2][0], Tensor.of(new float[0], 2, 0).toFloatRows());
    ByteBuffer buffer = Tensor.allocateDirect(8).putFloat(0, 7).putFloat(4, 8);
    assertArrayEquals(
        new float[][] {{7}, {8}}, Tensor.of(DataType.FLOAT32, buffer, 2, 1).toFloatRows());
  }

  @Test
  void theRowsOfARaggedTensorHaveTheirOwnLengths() {
    Tensor values = Tensor.of(new int[] {1, 2, 3});
    assertArrayEquals(
        new int[][] {{1, 2}, {}, {3}},
        RaggedTensor.of(values, new long[] {0, 2, 2, 3}).toIntRows());
    for (long[] splits : new long[][] {{}, {1, 3}, {0, 2}, {0, 4, 3}}) {
      assertRefused("splits must rise from 0", RaggedTensor.of(values, splits)::toIntRows);
    }
  }

  @Test
  void onlyAMatrixOfTheRightTypeHasRows() {
    Tensor vector = Tensor.of(new float[2]);
    assertRefused("is a Tensor(float32 [2]). Use toFloatArray() or toList()", vector::toFloatRows);
    assertRefused("two dimensions", Tensor.of(new float[2], 1, 1, 2)::toFloatRows);
    assertRefused(
        "SparseTensor(float32 [2, 2]). Use toList()",
        SparseTensor.of(new long[][] {{0, 0}, {1, 1}}, vector, 2, 2)::toFloatRows);
    assertRefused(
        "toFloatRows() cannot read a tensor of int64. Use toLongRows().",
        Tensor.of(new long[1], 1, 1)::toFloatRows);
    assertRefused("Use toIntRows().", Tensor.of(DataType.INT8, new byte[1], 1, 1)::toFloatRows);
    assertRefused("Use toStringRows().", Tensor.of(new String[] {""}, 1, 1)::toBooleanRows);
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
