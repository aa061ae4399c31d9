package savedmodel.gateway.micrometer;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MockClock;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.simple.SimpleConfig;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.SavedModelBundle;

final class ModelMetricsTest {
  private final MockClock clock = new MockClock();
  private final MeterRegistry registry = new SimpleMeterRegistry(SimpleConfig.DEFAULT, clock);

  private List<Double> counts() {
    return List.of(
        registry
            .get("savedmodel.calls")
            .tags("model", "m", "signature", "serving_default")
            .functionCounter()
            .count(),
        registry.get("savedmodel.errors").functionCounter().count(),
        registry.get("savedmodel.latency").functionTimer().count());
  }

  private double median() {
    return registry.get("savedmodel.latency.percentile").tag("phi", "0.5").timeGauge().value();
  }

  @Test
  void metersShowTheLoad() {
    Path models = Path.of(System.getProperty("models"));
    try (SavedModelBundle model =
        SavedModelBundle.loader(models.resolve("basic/loop")).withMaxPending(1).load()) {
      new ModelMetrics("loop", model).bindTo(registry);
      var endless = model.callAsync(Map.of("n", Long.MAX_VALUE));
      assertThrows(GatewayException.class, () -> model.call(Map.of("n", 1)));
      var tags = Tags.of("signature", "serving_default");
      assertEquals(1, registry.get("savedmodel.in.flight").tags(tags).gauge().value());
      assertEquals(1, registry.get("savedmodel.refusals").tags(tags).functionCounter().count());
      endless.cancel(true);
    }
    try (SavedModelBundle model =
        SavedModelBundle.loader(models.resolve("basic/half_plus_two")).withBatching().load()) {
      new ModelMetrics("half", model).bindTo(registry);
      model.callAsync(Map.of("x", new float[3])).join();
      assertEquals(3, registry.get("savedmodel.batch.size").tag("model", "half").gauge().value());
      assertTrue(
          registry.get("savedmodel.queue").tag("model", "half").functionTimer().mean(NANOSECONDS)
              > 0);
    }
  }

  @Test
  void metersFollowTheModelAndOutliveIt() {
    try (SavedModelBundle model =
        SavedModelBundle.watch(Path.of(System.getProperty("models"), "basic/versions"))) {
      new ModelMetrics("m", model).bindTo(registry);
      model.call(Map.of());
      model.call(Map.of());
      assertThrows(GatewayException.class, () -> model.call(Map.of("extra", 1)));
      System.gc();
      assertEquals(List.of(3.0, 1.0, 2.0), counts());
      assertEquals(10, registry.get("savedmodel.version").gauge().value());
      clock.addSeconds(60);
      assertTrue(median() > 0);
      clock.addSeconds(60);
      assertEquals(0, median());
    }
    assertEquals(List.of(3.0, 1.0, 2.0), counts());
    assertEquals(Double.NaN, registry.get("savedmodel.version").gauge().value());
  }
}
