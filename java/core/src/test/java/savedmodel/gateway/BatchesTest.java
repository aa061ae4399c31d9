package savedmodel.gateway;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static savedmodel.gateway.Refusals.assertRefused;

import java.nio.file.Files;
import java.util.AbstractList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;

/** Many rows run as several calls, and give one result. */
final class BatchesTest extends Watching {
  @Test
  void denseOutputsAreJoinedInOrderWhateverTheBatchSize() {
    try (SavedModelBundle model = Models.load("basic/shapes")) {
      SessionFunction pair = model.function("pair");
      Map<String, List<?>> inputs =
          Map.of("a", List.of(1, 2, 3, 4, 5), "b", List.of(6, 7, 8, 9, 0));
      for (int[] sizeAndCalls : new int[][] {{1, 5}, {2, 3}, {5, 1}, {Integer.MAX_VALUE, 1}}) {
        long before = pair.metrics().calls();
        Result out = pair.callInBatches(inputs, sizeAndCalls[0]);
        assertArrayEquals(new float[] {7, 9, 11, 13, 5}, out.get("sum").toFloatArray());
        assertArrayEquals(new float[] {6, 14, 24, 36, 0}, out.get("product").toFloatArray());
        assertEquals(sizeAndCalls[1], pair.metrics().calls() - before);
      }
      List<float[]> rows = List.of(new float[] {1, 2, 3}, new float[] {4, 5, 6});
      assertArrayEquals(
          new float[][] {{2, 4, 6}, {8, 10, 12}},
          model.function("matrix").callInBatches(Map.of("x", rows), 1).get("y").toFloatRows());
      SessionFunction length = model.function("length");
      for (List<String> texts : List.of(List.of("é", "", "abc"), List.<String>of())) {
        assertEquals(texts, length.callInBatches(Map.of("x", texts), 2).get("copy_bytes").toList());
      }
    }
  }

  @Test
  void raggedAndSparseOutputsAreJoined() {
    List<?> rows =
        List.of(List.of(List.of("a", "b"), List.of()), List.of(), List.of(List.of("c")), List.of());
    try (SavedModelBundle model = Models.load("basic/composites")) {
      Result out = model.function("ragged_text").callInBatches(Map.of("x", rows), 2);
      assertEquals(rows, out.getRagged("y").toList());
    }
    List<byte[]> examples =
        List.of(List.of("a"), List.of("b", "c"), List.of("d")).stream()
            .map(tags -> Example.of(Map.of("tags", tags)))
            .toList();
    try (SavedModelBundle model = Models.load("basic/example")) {
      Result out = model.function("serving_default").callInBatches(Map.of("examples", examples), 1);
      assertEquals(
          List.of(List.of("a", ""), List.of("b", "c"), List.of("d", "")),
          out.getSparse("tags").toList());
    }
  }

  @Test
  void whatCannotBeSplitOrJoinedIsRefused() {
    try (SavedModelBundle model = Models.load("basic/echo")) {
      SessionFunction echo = model.function("int32");
      assertRefused("at least 1", () -> echo.callInBatches(Map.of("x", List.of(1)), 0));
      assertRefused("one or more inputs", () -> echo.callInBatches(Map.of(), 1));
      assertRefused(
          "They have {x=1, z=2}",
          () -> echo.callInBatches(Map.of("x", List.of(1), "z", List.of(1, 2)), 1));
      assertRefused(
          "Tensor(int32 [1, 1]) in one batch and a Tensor(int32 [1, 2]) in another",
          () -> echo.callInBatches(Map.of("x", List.of(List.of(1), List.of(2, 3))), 1));
      assertRefused(
          "In the batch that starts at row 2: ",
          () -> echo.callInBatches(Map.of("x", Arrays.asList(1, 2, null)), 2));
    }
    try (SavedModelBundle model = Models.load("basic/training")) {
      Map<String, List<?>> inputs = Map.of("x", List.of(1), "y", List.of(1));
      assertRefused(
          "Output \"loss\" is a Tensor(float32 []) for a batch of 1",
          () -> model.function("train").callInBatches(inputs, 1));
    }
  }

  /** Returns the numbers from 1 to 6. Taking the second half swaps versions 1 and 2, so often. */
  private static List<Integer> swapping(SavedModelBundle model, int times) {
    return new AbstractList<>() {
      private int left = times;

      @Override
      public List<Integer> subList(int from, int to) {
        if (from > 0 && left-- > 0) {
          model.pin(3 - model.version().orElseThrow());
        }
        return super.subList(from, to);
      }

      @Override
      public Integer get(int index) {
        return index + 1;
      }

      @Override
      public int size() {
        return 6;
      }
    };
  }

  @Test
  void oneVersionAnswersAllRowsAcrossASwap() throws Exception {
    add(1, false);
    add(2, false);
    try (SavedModelBundle model = quick().watch(1)) {
      SessionFunction scale = model.function("serving_default");
      Result out = scale.callInBatches(Map.of("x", swapping(model, 1)), 3);
      assertArrayEquals(new float[] {2, 4, 6, 8, 10, 12}, out.get("y").toFloatArray());
      assertEquals(OptionalLong.of(2), out.version());
      assertAborted("3 times", scale, swapping(model, 3));
    }
  }

  @Test
  void callsThatWriteStateAreNotRepeated() throws Exception {
    Files.move(draft("basic/counter"), folder.resolve("1"));
    Files.move(draft("basic/counter"), folder.resolve("2"));
    try (SavedModelBundle model = quick().watch(1)) {
      assertAborted("have written state", model.function("assign"), swapping(model, 1));
      assertEquals(2, model.function("assign").metrics().calls());
    }
  }

  private static void assertAborted(String why, SessionFunction function, List<Integer> rows) {
    GatewayException e =
        assertThrows(GatewayException.class, () -> function.callInBatches(Map.of("x", rows), 3));
    assertEquals(503, e.code().httpStatus());
    assertEquals(StatusCode.ABORTED, e.code());
    assertTrue(e.getMessage().contains(why), e.getMessage());
  }
}
