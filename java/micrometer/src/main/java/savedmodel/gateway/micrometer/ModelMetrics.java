package savedmodel.gateway.micrometer;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.WeakHashMap;
import savedmodel.gateway.SavedModelBundle;

/**
 * Reports a model's calls, errors, latency, load and rollouts as meters, tagged with its name and
 * each signature. The registry reads the model's own counters when it publishes, so a call costs no
 * more than it did. A signature that a new version adds gets its meters at the swap.
 *
 * <p>It takes no reference to the model: the caller still closes it, and the counters then keep
 * their last readings. Any thread may read the meters.
 *
 * <p>Models that are bound under one name count together, so one may replace another. If the
 * earlier is still open, a warning says so.
 */
public final class ModelMetrics implements MeterBinder {
  /** A registry refers to what its meters read only weakly, so this keeps that for it. */
  private static final Map<MeterRegistry, Map<String, NamedModels>> BOUND = new WeakHashMap<>();

  private final String name;
  private final SavedModelBundle model;

  /**
   * Prepares a model's meters. Nothing is registered until {@link #bindTo} is called.
   *
   * @param name the value of the tag "model" on every meter
   * @param model a model that must still be open when it is bound
   */
  public ModelMetrics(String name, SavedModelBundle model) {
    this.name = Objects.requireNonNull(name, "name");
    this.model = Objects.requireNonNull(model, "model");
  }

  /** Registers the meters of the model, and those of each of its signatures. */
  @Override
  public void bindTo(MeterRegistry registry) {
    NamedModels named;
    synchronized (BOUND) {
      named =
          BOUND
              .computeIfAbsent(registry, unused -> new HashMap<>())
              .computeIfAbsent(name, unused -> new NamedModels(name, registry));
    }
    named.add(model);
  }
}
