package savedmodel.gateway.micrometer;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MockClock;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.config.MeterFilter;
import io.micrometer.core.instrument.simple.SimpleConfig;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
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

  private static Path path(String model) {
    return Path.of(System.getProperty("models"), model);
  }

  @Test
  void countersOutliveACollectionWhenAFilterDeniesTheGauges() {
    registry.config().meterFilter(MeterFilter.deny(id -> id.getType() == Meter.Type.GAUGE));
    try (SavedModelBundle model = SavedModelBundle.load(path("basic/counter"))) {
      new ModelMetrics("m", model).bindTo(registry);
      System.gc();
      model.call(Map.of());
      assertEquals(
          1,
          registry
              .get("savedmodel.calls")
              .tag("signature", "serving_default")
              .functionCounter()
              .count());
    }
  }

  @Test
  void modelsOfOneNameCountTogetherWithAWarningIfBothAreOpen() {
    List<String> log = new ArrayList<>();
    Logger logger = Logger.getLogger("savedmodel.gateway");
    logger.setFilter(line -> !log.add(line.getMessage()));
    try (SavedModelBundle first = SavedModelBundle.load(path("basic/versions"))) {
      new ModelMetrics("m", first).bindTo(registry);
      new ModelMetrics("m", first).bindTo(registry);
      first.call(Map.of());
      assertEquals(List.of(1.0, 0.0, 1.0), counts());
    }
    try (SavedModelBundle second = SavedModelBundle.load(path("basic/versions"));
        SavedModelBundle third = SavedModelBundle.load(path("basic/versions"))) {
      new ModelMetrics("m", second).bindTo(registry);
      assertEquals(List.of(), log);
      new ModelMetrics("m", third).bindTo(registry);
      second.call(Map.of());
      third.call(Map.of());
      assertEquals(List.of(3.0, 0.0, 3.0), counts());
      assertEquals(10, registry.get("savedmodel.version").gauge().value());
      assertTrue(log.get(0).startsWith("Two open models have the name \"m\""), log.toString());
    } finally {
      logger.setFilter(null);
    }
  }

  @Test
  @Timeout(120)
  void neitherASwapNorAReplacementMakesMicrometerWarn() throws Exception {
    List<String> log = new CopyOnWriteArrayList<>();
    Logger logger = Logger.getLogger(MeterRegistry.class.getName());
    logger.setLevel(Level.ALL);
    logger.setFilter(line -> !log.add(line.getMessage()));
    try {
      for (int i = 0; i < 2; i++) {
        try (SavedModelBundle model = SavedModelBundle.watch(path("basic/versions"))) {
          new ModelMetrics("m", model).bindTo(registry);
          CountDownLatch told = new CountDownLatch(1);
          model.addListener(event -> told.countDown());
          model.rollBack();
          told.await();
        }
      }
      assertEquals(List.of(), log);
      registry.gauge("savedmodel.version", Tags.of("model", "m"), 1);
      assertEquals(1, log.size(), "This is the log in which Micrometer warns.");
    } finally {
      logger.setFilter(null);
      logger.setLevel(null);
    }
  }

  @Test
  void bindingAgainBringsBackMetersThatWereRemoved() {
    try (SavedModelBundle model = SavedModelBundle.load(path("basic/versions"))) {
      new ModelMetrics("m", model).bindTo(registry);
      registry.clear();
      new ModelMetrics("m", model).bindTo(registry);
      model.call(Map.of());
      assertEquals(List.of(1.0, 0.0, 1.0), counts());
      assertEquals(10, registry.get("savedmodel.version").gauge().value());
    }
  }

  @Test
  @Timeout(120)
  void prometheusShowsRolloutsANewSignatureAndErrorsByCode(@TempDir Path folder) throws Exception {
    var prometheus =
        new PrometheusMeterRegistry(PrometheusConfig.DEFAULT).throwExceptionOnRegistrationFailure();
    Files.createSymbolicLink(folder.resolve("1"), path("basic/half_plus_two"));
    try (SavedModelBundle model =
        SavedModelBundle.loader(folder)
            .withPollInterval(Duration.ofMillis(5))
            .requireCompatible(false)
            .watch()) {
      new ModelMetrics("m", model).bindTo(prometheus);
      model.call(Map.of("x", List.of(1)));
      Files.createSymbolicLink(folder.resolve("2"), path("basic/loop"));
      Files.createDirectory(folder.resolve("3"));
      while (prometheus
                  .find("savedmodel.latency.percentile")
                  .tag("signature", "entered")
                  .meters()
                  .size()
              < 2
          || model.status().rejections() == 0) {
        Thread.sleep(5);
      }
      model.function("entered").call(Map.of());
      assertThrows(GatewayException.class, () -> model.call(Map.of("x", 1)));
      var limited = model.function("serving_default").withTimeout(Duration.ofMillis(1));
      assertThrows(GatewayException.class, () -> limited.call(Map.of("n", Long.MAX_VALUE)));
      String text = prometheus.scrape();
      String wanted =
          """
          # TYPE savedmodel_calls_total counter
          savedmodel_calls_total{model="m",signature="entered"} 1.0
          savedmodel_calls_total{model="m",signature="serving_default"} 3.0
          savedmodel_errors_total{model="m",signature="serving_default"} 2.0
          savedmodel_errors_by_code_total{code="DEADLINE_EXCEEDED",model="m",signature="serving_default"} 1.0
          savedmodel_errors_by_code_total{code="INVALID_ARGUMENT",model="m",signature="serving_default"} 1.0
          savedmodel_errors_by_code_total{code="INTERNAL",model="m",signature="serving_default"} 0.0
          savedmodel_latency_seconds_count{model="m",signature="serving_default"} 1
          # TYPE savedmodel_latency_percentile_seconds gauge
          # TYPE savedmodel_queue_seconds summary
          savedmodel_in_flight{model="m",signature="entered"} 0.0
          savedmodel_version{model="m"} 2.0
          savedmodel_swaps_total{model="m"} 1.0
          savedmodel_rejections_total{model="m"} 1.0
          savedmodel_rejected{model="m"} 1.0
          # TYPE savedmodel_last_read_age_seconds gauge
          """;
      assertEquals(
          List.of(), wanted.lines().filter(line -> !text.contains(line + "\n")).toList(), text);
    }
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
