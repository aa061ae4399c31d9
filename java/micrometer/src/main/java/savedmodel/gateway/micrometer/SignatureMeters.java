package savedmodel.gateway.micrometer;

import io.micrometer.core.instrument.Clock;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.FunctionTimer;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.TimeGauge;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.ToDoubleFunction;
import savedmodel.gateway.Metrics;
import savedmodel.gateway.SavedModelBundle;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.micrometer.Window.Reading;

/** Has the meters of one signature, over the models that share a name. It is thread-safe. */
final class SignatureMeters {
  private static final ToDoubleFunction<Reading> CALLS = total(m -> (double) m.calls());
  private static final ToDoubleFunction<Reading> ERRORS = total(m -> (double) m.errors());
  private static final ToDoubleFunction<Reading> REFUSALS = total(m -> (double) m.refusals());
  private static final ToDoubleFunction<Reading> ADMITTED =
      total(m -> (double) (m.calls() - m.refusals()));
  private static final ToDoubleFunction<Reading> SUCCESSES =
      total(m -> (double) (m.calls() - m.errors()));
  private static final ToDoubleFunction<Reading> QUEUE_NANOS =
      total(m -> (double) m.queueTime().toNanos());
  private static final ToDoubleFunction<Reading> NANOS =
      total(m -> (double) m.totalTime().toNanos());
  private static final Map<StatusCode, ToDoubleFunction<Reading>> BY_CODE =
      new EnumMap<>(StatusCode.class);

  static {
    for (StatusCode code : EnumSet.complementOf(EnumSet.of(StatusCode.OK))) {
      BY_CODE.put(code, total(m -> (double) m.errors(code)));
    }
  }

  private final Clock clock;
  private final Sources<Reading> sources;

  SignatureMeters(Clock clock) {
    List<ToDoubleFunction<Reading>> counts = new ArrayList<>(BY_CODE.values());
    counts.addAll(List.of(CALLS, ERRORS, REFUSALS, ADMITTED, SUCCESSES, QUEUE_NANOS, NANOS));
    this.clock = clock;
    this.sources = new Sources<>(counts);
  }

  private static ToDoubleFunction<Reading> total(ToDoubleFunction<Metrics> count) {
    return reading -> count.applyAsDouble(reading.total());
  }

  void add(SavedModelBundle model, String key) {
    sources.add(model, new Window(model.function(key), clock)::update);
  }

  private double recent(ToDoubleFunction<Metrics> read) {
    return sources.newest().map(last -> read.applyAsDouble(last.window().recent())).orElse(0.0);
  }

  private void counter(
      MeterRegistry registry,
      String name,
      Tags tags,
      ToDoubleFunction<Reading> count,
      String about) {
    FunctionCounter.builder(name, sources, all -> all.sum(count))
        .description(about)
        .tags(tags)
        .register(registry);
  }

  private void timer(
      MeterRegistry registry,
      String name,
      Tags tags,
      ToDoubleFunction<Reading> count,
      ToDoubleFunction<Reading> nanos,
      String about) {
    FunctionTimer.builder(
            name,
            sources,
            all -> (long) all.sum(count),
            all -> all.sum(nanos),
            TimeUnit.NANOSECONDS)
        .description(about)
        .tags(tags)
        .register(registry);
  }

  void register(MeterRegistry registry, Tags tags) {
    counter(registry, "savedmodel.calls", tags, CALLS, "Calls, those that failed included");
    counter(registry, "savedmodel.errors", tags, ERRORS, "Calls that failed");
    counter(
        registry,
        "savedmodel.refusals",
        tags,
        REFUSALS,
        "Calls that were turned away for overload");
    BY_CODE.forEach(
        (code, count) ->
            counter(
                registry,
                "savedmodel.errors.by.code",
                tags.and("code", code.name()),
                count,
                "Calls that failed, by status code"));
    timer(
        registry,
        "savedmodel.queue",
        tags,
        ADMITTED,
        QUEUE_NANOS,
        "The wait of the calls that were admitted");
    timer(registry, "savedmodel.latency", tags, SUCCESSES, NANOS, "Calls that succeeded");
    Gauge.builder(
            "savedmodel.in.flight", sources, all -> all.sum(total(m -> (double) m.inFlight())))
        .description("Calls that wait or run")
        .tags(tags)
        .register(registry);
    Gauge.builder("savedmodel.batch.size", this, self -> self.recent(Metrics::meanBatchSize))
        .description("The mean rows in a batch, over the last one to two minutes")
        .tags(tags)
        .register(registry);
    for (double fraction : new double[] {0.5, 0.99}) {
      TimeGauge.builder(
              "savedmodel.latency.percentile",
              this,
              TimeUnit.NANOSECONDS,
              self -> self.recent(m -> (double) m.quantile(fraction).toNanos()))
          .description("Over the last one to two minutes")
          .tags(tags.and("phi", Double.toString(fraction)))
          .register(registry);
    }
  }
}
