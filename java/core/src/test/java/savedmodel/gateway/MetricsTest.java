package savedmodel.gateway;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Metrics read the same in Java as tests/api/test_metrics.py finds them in Python. */
final class MetricsTest {
  @Test
  void callsErrorsAndTimesAreReadForEachSignature() {
    try (SavedModelBundle model = Models.load("basic/loop")) {
      SessionFunction loop = model.function("serving_default");
      loop.call(Map.of("n", 10));
      Metrics earlier = loop.metrics();
      long start = System.nanoTime();
      loop.call(Map.of("n", 1000));
      long outside = System.nanoTime() - start;
      assertThrows(GatewayException.class, () -> loop.call(Map.of("n", "many")));
      Metrics later = loop.metrics().since(earlier);
      assertEquals(
          List.of(3L, 2L, 1L), List.of(loop.metrics().calls(), later.calls(), later.errors()));
      long time = later.totalTime().toNanos();
      long bound = later.quantile(0.5).toNanos();
      assertTrue(
          0 < time && time <= outside && time <= bound && bound <= time * 1.125, later::toString);
      assertEquals(Duration.ZERO, model.function("entered").metrics().quantile(0.99));
      assertThrows(GatewayException.class, () -> later.quantile(99));
    }
  }
}
