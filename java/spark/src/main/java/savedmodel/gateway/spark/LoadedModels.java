package savedmodel.gateway.spark;

import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.SavedModelBundle;
import savedmodel.gateway.Signature;

/** The models of this process. Each is loaded once, and shared between tasks. */
final class LoadedModels {
  /** A model that no task has used for this long is closed when a task next asks for another. */
  private static final Duration IDLE = Duration.ofMinutes(10);

  private record Key(String file, List<String> tags) {}

  /** Its own lock guards the load, so that a slow one holds up no other model's tasks. */
  private static final class Entry {
    int users;
    long releasedAt;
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

  private static final Map<Key, Entry> ENTRIES = new HashMap<>();

  private LoadedModels() {}

  /** Open until the calling task ends. */
  static SavedModelBundle forTask(String url, List<String> tags, PythonSetting python) {
    Entry entry = acquire(new Key(Shipping.nameIn(url), tags));
    TaskContext.get().addTaskCompletionListener((TaskCompletionListener) task -> release(entry));
    closeIdle(IDLE);
    return entry.get(() -> load(Shipping.fetch(url), tags, python.onExecutor()));
  }

  /** On the driver, which keeps the model only in local mode, where it runs the tasks too. */
  static List<Signature> describe(SparkContext context, Path file, List<String> tags) {
    Supplier<SavedModelBundle> load = () -> load(file, tags, PythonSetting.forDriver());
    if (!context.isLocal()) {
      try (SavedModelBundle model = load.get()) {
        return model.signatures();
      }
    }
    context.removeSparkListener(CloseAtEnd.INSTANCE);
    context.addSparkListener(CloseAtEnd.INSTANCE);
    Entry entry = acquire(new Key(file.getFileName().toString(), tags));
    try {
      return entry.get(load).signatures();
    } finally {
      release(entry);
    }
  }

  private static SavedModelBundle load(Path file, List<String> tags, PythonSetting python) {
    return python.during(() -> SavedModelBundle.load(file, tags.toArray(String[]::new)));
  }

  private static synchronized Entry acquire(Key key) {
    Entry entry = ENTRIES.computeIfAbsent(key, unused -> new Entry());
    entry.users++;
    return entry;
  }

  private static synchronized void release(Entry entry) {
    entry.users--;
    entry.releasedAt = System.nanoTime();
  }

  private static void closeIdle(Duration idle) {
    removeIdle(idle).forEach(Entry::close);
  }

  private static synchronized List<Entry> removeIdle(Duration idle) {
    List<Entry> removed = new ArrayList<>(ENTRIES.values());
    long now = System.nanoTime();
    removed.removeIf(entry -> entry.users > 0 || now - entry.releasedAt < idle.toNanos());
    ENTRIES.values().removeAll(removed);
    return removed;
  }

  /** A local application's JVM may outlive it. */
  private static final class CloseAtEnd extends SparkListener {
    static final CloseAtEnd INSTANCE = new CloseAtEnd();

    @Override
    public void onApplicationEnd(SparkListenerApplicationEnd end) {
      closeIdle(Duration.ZERO);
    }
  }
}
