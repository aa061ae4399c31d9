package savedmodel.gateway;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static savedmodel.gateway.Refusals.assertRefused;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Lists and arrays that repeat their rows can stand for far more items than memory holds. */
final class SharedRowsTest {
  private static final String TOO_MANY = "expand to over 250,000,000 more items than they hold";

  private static Object doubled(int times) {
    Object list = List.of(1f);
    for (int i = 0; i < times; i++) {
      list = List.of(list, list);
    }
    return list;
  }

  private static float[][] oneRow(int times, int length) {
    float[][] rows = new float[times][];
    Arrays.fill(rows, new float[length]);
    return rows;
  }

  @Test
  void aCallRefusesThemBeforeTheyExpand() {
    try (SavedModelBundle model = Models.load("basic/echo")) {
      SessionFunction echo = model.function("float32");
      Object boxed = Collections.nCopies(40_000, Collections.nCopies(40_000, 1f));
      for (Object value : List.of(doubled(30), oneRow(40_000, 40_000), boxed)) {
        assertRefused(TOO_MANY, () -> echo.call(Map.of("x", value)));
      }
      assertRefused("nested over 32 deep", () -> echo.call(Map.of("x", doubled(40))));
      assertArrayEquals(
          new long[] {2, 2, 2, 1}, echo.call(Map.of("x", doubled(3))).get("y").shape());
    }
  }

  @Test
  void generatedCodeRefusesThemEvenIfTheyEndInNoElements() {
    float[][][] empty = new float[100_000][][];
    Arrays.fill(empty, oneRow(100_000, 0));
    assertRefused(TOO_MANY, () -> GeneratedCode.tensor("x", DataType.FLOAT32, empty, -1, -1, -1));
    assertRefused(
        TOO_MANY,
        () -> GeneratedCode.tensor("x", DataType.FLOAT32, oneRow(40_000, 40_000), -1, -1));
    assertArrayEquals(
        new long[] {3, 2},
        GeneratedCode.tensor("x", DataType.FLOAT32, oneRow(3, 2), -1, -1).shape());
  }
}
