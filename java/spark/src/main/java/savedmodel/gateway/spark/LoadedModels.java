package savedmodel.gateway.spark;

import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.SavedModelBundle;

/**
 * Keeps one reference to each model that this process's tasks run, so that a model is loaded only
 * once.
 *
 * <p>Any thread may call it. Only this class closes a reference, and never while a task uses it.
 */
final class LoadedModels {
  /** A model that no task has used for this long is closed when a task next asks for another. */
  private static final Duration IDLE = Duration.ofMinutes(10);

  private static final Duration NEVER = Duration.ofNanos(Long.MAX_VALUE);

  /**
   * Identifies a model by its tags and its archive's name, which stands for the content.
   *
   * @param joinedRows the size of the model's own batches, or zero if it is loaded without batching
   */
  private record Key(String file, List<String> tags, int joinedRows, boolean requiresTuned) {}

  /**
   * Loads one model at its first use, and keeps the reference to it.
   *
   * <p>Its own lock guards the load, so that a slow one delays no other model's tasks. The lock of
   * {@link LoadedModels} guards {@code users} and {@code lastUsedAt}.
   */
  private static final class ModelRef {
    int users;
    long lastUsedAt;
    private @Nullable SavedModelBundle model;

    synchronized SavedModelBundle get(Supplier<SavedModelBundle> load) {
      if (model == null) {
        model = load.get();
      }
      return model;
    }

    synchronized void close() {
      if (model != null) {
        model.close();
      }
    }
  }

  /** Keeps a model open until it is closed. Its user must not close the model itself. */
  static final class Use implements AutoCloseable {
    final SavedModelBundle model;
    private final ModelRef ref;

    private Use(Key key, Supplier<SavedModelBundle> load) {
      ref = startUsing(key);
      try {
        model = ref.get(load);
      } catch (RuntimeException | Error e) {
        stopUsing(ref);
        throw e;
      }
    }

    @Override
    public void close() {
      stopUsing(ref);
    }
  }

  private static final Map<Key, ModelRef> REFS = new HashMap<>();

  private LoadedModels() {}

  static Use use(
      String url, List<String> tags, int joinedRows, boolean requiresTuned, PythonSetting python) {
    Key key = new Key(Shipping.nameIn(url), tags, joinedRows, requiresTuned);
    closeIdle(other -> other.equals(key) ? NEVER : IDLE);
    return new Use(
        key,
        () -> {
          closeIdle(
              other ->
                  other.file().equals(key.file()) && other.tags().equals(tags)
                      ? Duration.ZERO
                      : IDLE);
          return load(Shipping.fetch(url), key, python.onExecutor());
        });
  }

  /**
   * Asks a model about itself on the driver. The driver keeps its reference only in local mode,
   * where it runs the tasks too.
   */
  static <T> T ask(
      SparkContext context, Path file, List<String> tags, Function<SavedModelBundle, T> question) {
    Key key = new Key(file.getFileName().toString(), tags, 0, false);
    Supplier<SavedModelBundle> load = () -> load(file, key, PythonSetting.forDriver());
    if (!context.isLocal()) {
      try (SavedModelBundle model = load.get()) {
        return question.apply(model);
      }
    }
    context.removeSparkListener(CloseAtEnd.INSTANCE);
    context.addSparkListener(CloseAtEnd.INSTANCE);
    try (Use use = new Use(key, load)) {
      return question.apply(use.model);
    }
  }

  private static SavedModelBundle load(Path file, Key key, PythonSetting python) {
    SavedModelBundle.Loader loader =
        SavedModelBundle.loader(file).withTags(key.tags().toArray(String[]::new));
    if (key.joinedRows() > 0) {
      // Each task limits its own calls.
      loader.withBatching(key.joinedRows()).withMaxPending(Integer.MAX_VALUE);
    }
    if (key.requiresTuned()) {
      loader.requireTuned();
    }
    return python.during(loader::load);
  }

  private static synchronized ModelRef startUsing(Key key) {
    ModelRef ref = REFS.computeIfAbsent(key, unused -> new ModelRef());
    ref.users++;
    return ref;
  }

  private static synchronized void stopUsing(ModelRef ref) {
    ref.users--;
    ref.lastUsedAt = System.nanoTime();
  }

  private static void closeIdle(Function<Key, Duration> idle) {
    removeIdle(idle).forEach(ModelRef::close);
  }

  private static synchronized List<ModelRef> removeIdle(Function<Key, Duration> idle) {
    List<ModelRef> removed = new ArrayList<>();
    long now = System.nanoTime();
    REFS.forEach(
        (key, ref) -> {
          if (ref.users == 0 && now - ref.lastUsedAt >= idle.apply(key).toNanos()) {
            removed.add(ref);
          }
        });
    REFS.values().removeAll(removed);
    return removed;
  }

  /** Closes the unused models when a local application ends, since its JVM may outlive it. */
  private static final class CloseAtEnd extends SparkListener {
    static final CloseAtEnd INSTANCE = new CloseAtEnd();

    @Override
    public void onApplicationEnd(SparkListenerApplicationEnd end) {
      closeIdle(key -> Duration.ZERO);
    }
  }
}
