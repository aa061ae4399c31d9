package savedmodel.gateway;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static savedmodel.gateway.Refusals.assertRefused;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;

/** Results are read without casts, and can be made without a model. */
final class ResultTest {
  private static final Tensor DENSE = Tensor.of(new float[] {1, 2});
  private static final RaggedTensor RAGGED = RaggedTensor.of(DENSE, new long[] {0, 0, 2});
  private static final SparseTensor SPARSE =
      SparseTensor.of(new long[][] {{0, 1}, {1, 3}}, DENSE, 2, 4);

  @Test
  void aResultMadeByHandIsSortedByNameAndKeepsNoTieToItsMap() {
    Map<String, Tensor> outputs = new HashMap<>(Map.of("z", DENSE, "b", RAGGED, "m", SPARSE));
    Result result = Result.of(outputs);
    outputs.clear();
    assertEquals(List.of("b", "m", "z"), result.names());
    assertSame(RAGGED, result.getRagged("b"));
    assertSame(SPARSE, result.getSparse("m"));
    assertSame(DENSE, result.get(2));
    assertEquals(OptionalLong.empty(), result.version());
  }

  @Test
  void anOutputOfAnotherKindIsRefusedWithTheWayToReadIt() {
    Result result = Result.of(Map.of("d", DENSE, "r", RAGGED, "s", SPARSE));
    assertRefused(
        "Output \"d\" is a Tensor(float32 [2]), not a RaggedTensor. Read it with get().",
        () -> result.getRagged("d"));
    assertRefused("not a RaggedTensor. Read it with getSparse().", () -> result.getRagged("s"));
    assertRefused("not a SparseTensor. Read it with getRagged().", () -> result.getSparse("r"));
    assertRefused("Its outputs are: d, r, s.", () -> result.getSparse("y"));
  }

  @Test
  void aModelsRaggedAndSparseOutputsHaveTheContentOfThoseMadeByHand() {
    try (SavedModelBundle model = Models.load("basic/composites")) {
      Result echoed = model.function("ragged_int32_splits").call(Map.of("x", RAGGED));
      assertEquals(DataType.INT32, echoed.getRagged("y").nestedRowSplits().get(0).dataType());
      assertTrue(RAGGED.contentEquals(echoed.getRagged("y")));

      SparseTensor doubled = model.function("sparse").call(Map.of("x", SPARSE)).getSparse("y");
      Tensor twice = Tensor.of(new float[] {2, 4});
      assertTrue(doubled.contentEquals(SparseTensor.of(SPARSE.indices(), twice, 2, 4)));
    }
  }
}
