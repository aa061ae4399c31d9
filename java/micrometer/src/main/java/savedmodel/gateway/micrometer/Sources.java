package savedmodel.gateway.micrometer;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.SavedModelBundle;
import savedmodel.gateway.StatusCode;

/**
 * Takes readings of one kind from the models that share a name, without ever failing. A model that
 * has been closed is dropped, and its last counts are carried on. It is thread-safe.
 */
final class Sources<R> {
  /** Keeps one model's last reading. */
  private final class Source {
    final Supplier<R> read;
    R last;

    Source(Supplier<R> read) {
      this.read = read;
      this.last = read.get();
    }

    /** Returns false once the model is closed. */
    boolean update() {
      try {
        R before = last;
        last = read.get();
        // A model that has been loaded again in a new process counts from zero.
        carried.replaceAll(
            (count, sum) -> {
              double was = count.applyAsDouble(before);
              return count.applyAsDouble(last) < was ? sum + was : sum;
            });
        return true;
      } catch (GatewayException e) {
        if (e.code() == StatusCode.UNAVAILABLE) {
          return true; // its process is being started again
        }
        carried.replaceAll((count, sum) -> sum + count.applyAsDouble(last));
        return false;
      }
    }
  }

  private final Map<SavedModelBundle, Source> open = new LinkedHashMap<>();
  private final Map<ToDoubleFunction<R>, Double> carried = new HashMap<>();

  /** These counts outlast a model. */
  Sources(List<ToDoubleFunction<R>> counts) {
    counts.forEach(count -> carried.put(count, 0.0));
  }

  /** Returns false if it has the model already. Reading must fail only once that is closed. */
  synchronized boolean add(SavedModelBundle model, Supplier<R> read) {
    return open.putIfAbsent(model, new Source(read)) == null;
  }

  private void update() {
    open.values().removeIf(source -> !source.update());
  }

  synchronized double sum(ToDoubleFunction<R> count) {
    update();
    return carried.getOrDefault(count, 0.0)
        + open.values().stream().mapToDouble(source -> count.applyAsDouble(source.last)).sum();
  }

  /** Returns a reading of the open model that was added last. */
  synchronized Optional<R> newest() {
    update();
    return open.values().stream().reduce((earlier, later) -> later).map(source -> source.last);
  }
}
