package savedmodel.gateway.micrometer;

import io.micrometer.core.instrument.Clock;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.TimeGauge;
import java.lang.System.Logger.Level;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.ToDoubleFunction;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.ModelStatus;
import savedmodel.gateway.SavedModelBundle;
import savedmodel.gateway.Signature;

/** Has the meters of all the models that one registry knows by one name. It is thread-safe. */
final class NamedModels {
  private static final ToDoubleFunction<ModelStatus> SWAPS = ModelStatus::swaps;
  private static final ToDoubleFunction<ModelStatus> REJECTIONS = ModelStatus::rejections;

  private final String name;
  private final WeakReference<MeterRegistry> registry;
  private final Clock clock;
  private final Sources<ModelStatus> statuses = new Sources<>(List.of(SWAPS, REJECTIONS));
  private final Map<String, SignatureMeters> signatures = new ConcurrentHashMap<>();

  /** Micrometer warns of a meter that is registered twice, so this has the groups that are done. */
  private final Set<Tags> registered = ConcurrentHashMap.newKeySet();

  private final AtomicBoolean mayHaveLostMeters = new AtomicBoolean();

  NamedModels(String name, MeterRegistry registry) {
    this.name = name;
    this.registry = new WeakReference<>(registry);
    this.clock = registry.config().clock();
    registry.config().onMeterRemoved(meter -> mayHaveLostMeters.set(true));
  }

  void add(SavedModelBundle model) {
    boolean isShared = statuses.newest().isPresent();
    if (statuses.add(model, model::status)) {
      model.addListener(event -> registerUnlessClosed(model));
      if (isShared) {
        System.getLogger("savedmodel.gateway")
            .log(
                Level.WARNING,
                "Two open models have the name \""
                    + name
                    + "\" in one registry, so their calls are counted together."
                    + " Unless one is replacing the other, give each a name of its own.");
      }
    }
    if (mayHaveLostMeters.getAndSet(false)) {
      registered.clear();
    }
    register(model);
  }

  private void registerUnlessClosed(SavedModelBundle model) {
    try {
      register(model);
    } catch (GatewayException gone) {
      // It has been closed since the event, or has moved on, of which another event will tell.
    }
  }

  private void register(SavedModelBundle model) {
    MeterRegistry into = registry.get();
    if (into == null) {
      return;
    }
    Tags tags = Tags.of("model", name);
    if (registered.add(tags)) {
      registerRollouts(into, tags);
    }
    for (Signature signature : model.signatures()) {
      SignatureMeters meters =
          signatures.computeIfAbsent(signature.key(), key -> new SignatureMeters(clock));
      meters.add(model, signature.key());
      Tags own = tags.and("signature", signature.key());
      if (registered.add(own)) {
        meters.register(into, own);
      }
    }
  }

  private void registerRollouts(MeterRegistry into, Tags tags) {
    Gauge.builder("savedmodel.version", statuses, gauge(NamedModels::version))
        .description("The version being served")
        .tags(tags)
        .register(into);
    Gauge.builder("savedmodel.rejected", statuses, gauge(status -> status.rejected().size()))
        .description("Versions in the folder that stand rejected")
        .tags(tags)
        .register(into);
    TimeGauge.builder(
            "savedmodel.last.read.age", statuses, TimeUnit.MILLISECONDS, gauge(NamedModels::age))
        .description("The time since a watch last read its folder")
        .tags(tags)
        .register(into);
    FunctionCounter.builder("savedmodel.swaps", statuses, all -> all.sum(SWAPS))
        .description("Versions that took the place of another")
        .tags(tags)
        .register(into);
    FunctionCounter.builder("savedmodel.rejections", statuses, all -> all.sum(REJECTIONS))
        .description("Versions that failed to load, to warm up or to pass a check")
        .tags(tags)
        .register(into);
  }

  private static ToDoubleFunction<Sources<ModelStatus>> gauge(ToDoubleFunction<ModelStatus> read) {
    return all -> all.newest().map(read::applyAsDouble).orElse(Double.NaN);
  }

  private static double version(ModelStatus status) {
    return status.version().stream().asDoubleStream().findAny().orElse(Double.NaN);
  }

  private static double age(ModelStatus status) {
    Optional<Duration> age = status.lastRead().map(read -> Duration.between(read, Instant.now()));
    return age.map(time -> (double) time.toMillis()).orElse(Double.NaN);
  }
}
