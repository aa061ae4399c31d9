package savedmodel.gateway.micrometer;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.FunctionTimer;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.TimeGauge;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.SavedModelBundle;
import savedmodel.gateway.Signature;

/**
 * Reports a model's calls, errors, latency, load and version as meters, tagged with its name and
 * each signature. The registry reads the model's own counters when it publishes, so a call costs no
 * more than it did.
 *
 * <p>It takes no hold on the model: the caller still closes it, and the counters then keep their
 * last readings. Any thread may read the meters.
 *
 * <p>The meters are those of the signatures that the model has when it is bound. Bind it again
 * after a new version has added one.
 */
public final class ModelMetrics implements MeterBinder {
  private final Tags tags;
  private final SavedModelBundle model;

  /**
   * Prepares a model's meters. Nothing is registered until {@link #bindTo} is called.
   *
   * @param name the value of the tag "model" on every meter
   * @param model a model that must still be open when it is bound
   */
  public ModelMetrics(String name, SavedModelBundle model) {
    this.tags = Tags.of("model", name);
    this.model = Objects.requireNonNull(model, "model");
  }

  /** Registers the version's gauge, and the meters of each signature that has none there yet. */
  @Override
  public void bindTo(MeterRegistry registry) {
    Gauge.builder("savedmodel.version", this::version)
        .description("The version being served")
        .tags(tags)
        .register(registry);
    for (Signature signature : model.signatures()) {
      Tags withSignature = tags.and("signature", signature.key());
      if (registry.find("savedmodel.calls").tags(withSignature).meter() == null) {
        bind(
            registry,
            withSignature,
            new Readings(model.function(signature.key()), registry.config().clock()));
      }
    }
  }

  private double version() {
    try {
      return model.version().stream().asDoubleStream().findAny().orElse(Double.NaN);
    } catch (GatewayException closed) {
      return Double.NaN;
    }
  }

  /**
   * Registers one signature's meters. A registry refers to most meters' objects weakly, so it is
   * the gauges that keep the readings alive.
   */
  private static void bind(MeterRegistry registry, Tags tags, Readings readings) {
    FunctionCounter.builder("savedmodel.calls", readings, r -> (double) r.total().calls())
        .description("Calls, those that failed included")
        .tags(tags)
        .register(registry);
    FunctionCounter.builder("savedmodel.errors", readings, r -> (double) r.total().errors())
        .description("Calls that failed")
        .tags(tags)
        .register(registry);
    FunctionCounter.builder("savedmodel.refusals", readings, r -> (double) r.total().refusals())
        .description("Calls that were turned away for overload")
        .tags(tags)
        .register(registry);
    Gauge.builder("savedmodel.in.flight", () -> readings.total().inFlight())
        .description("Calls that wait or run")
        .tags(tags)
        .register(registry);
    Gauge.builder("savedmodel.batch.size", () -> readings.recent().meanBatchSize())
        .description("The mean rows in a batch, over the last one to two minutes")
        .tags(tags)
        .register(registry);
    FunctionTimer.builder(
            "savedmodel.queue",
            readings,
            r -> r.total().calls() - r.total().refusals(),
            r -> (double) r.total().queueTime().toNanos(),
            TimeUnit.NANOSECONDS)
        .description("The wait of the calls that were admitted")
        .tags(tags)
        .register(registry);
    FunctionTimer.builder(
            "savedmodel.latency",
            readings,
            Readings::successes,
            r -> (double) r.total().totalTime().toNanos(),
            TimeUnit.NANOSECONDS)
        .description("Calls that succeeded")
        .tags(tags)
        .register(registry);
    for (double fraction : new double[] {0.5, 0.99}) {
      TimeGauge.builder(
              "savedmodel.latency.percentile",
              () -> readings.recent().quantile(fraction).toNanos(),
              TimeUnit.NANOSECONDS)
          .description("Over the last one to two minutes")
          .tags(tags.and("phi", Double.toString(fraction)))
          .register(registry);
    }
  }
}
