package savedmodel.gateway.internal.process;

import java.lang.System.Logger.Level;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Log;

/**
 * Keeps a process running for one value of {@code gateway.process}: it starts one on demand, starts
 * another and reloads the models if that dies, and ends one that has no models. It is thread-safe.
 */
final class Supervisor {
  private static final long FIRST_PAUSE_MILLIS = 100;
  private static final long LONGEST_PAUSE_MILLIS = 30_000;

  /** A process that has lived this long is forgiven its forerunners' failures. */
  private static final long HEALTHY_NANOS = TimeUnit.SECONDS.toNanos(60);

  /** An idle process would keep its memory, and its threads would keep this class loader. */
  private static final int IDLE_SECONDS = 60;

  private final String setting;
  private final Set<Consumer<Host>> steps = new CopyOnWriteArraySet<>();
  private final ReentrantLock starting = new ReentrantLock();

  /** Once a start has worked, later ones are the same, whatever has become of the settings. */
  private volatile @Nullable Launch proven;

  // This object's lock guards the rest.
  private final List<WeakReference<ProcessModel>> models = new ArrayList<>();
  private @Nullable ProcessHost current;
  private long started;
  private long nextStart = System.nanoTime();
  private long pauseMillis;
  private int idleSeconds;
  private boolean isRecovering;

  Supervisor(String setting) {
    this.setting = setting;
  }

  /** Returns the host that is running, or else starts one, after the pause that is due. */
  ProcessHost host() {
    starting.lock();
    try {
      synchronized (this) {
        idleSeconds = 0;
        if (current != null) {
          return current;
        }
      }
      Daemons.sleep(millisToNextStart());
      ProcessHost host =
          new ProcessHost(this, Objects.requireNonNullElseGet(proven, () -> Launch.of(setting)));
      synchronized (this) {
        current = host;
        started = System.nanoTime();
      }
      host.begin();
      steps.forEach(step -> repeatOn(host, step));
      return host;
    } finally {
      starting.unlock();
    }
  }

  private static void repeatOn(ProcessHost host, Consumer<Host> step) {
    try {
      step.accept(host);
    } catch (GatewayException e) {
      Log.log(Level.WARNING, "An op library is missing from the new process. " + e.getMessage());
    }
  }

  void repeat(Consumer<Host> step) {
    steps.add(step);
  }

  synchronized long millisToNextStart() {
    return Math.max(0, TimeUnit.NANOSECONDS.toMillis(nextStart - System.nanoTime()));
  }

  private synchronized void pauseLonger() {
    pauseMillis = Math.min(Math.max(FIRST_PAUSE_MILLIS, 2 * pauseMillis), LONGEST_PAUSE_MILLIS);
    nextStart = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(pauseMillis);
  }

  /** Returns the open models, oldest first, since the first to load sizes the thread pools. */
  private synchronized List<ProcessModel> open() {
    models.removeIf(
        each -> {
          ProcessModel model = each.get();
          return model == null || !model.isWanted();
        });
    return models.stream().map(WeakReference::get).filter(Objects::nonNull).toList();
  }

  synchronized void add(ProcessModel model, ProcessHost host) {
    models.add(new WeakReference<>(model));
    idleSeconds = 0;
    String ending = host.ending();
    if (ending != null) {
      model.lose(host, ending);
      recoverIfNeedBe();
    }
  }

  /** Is called each second. */
  synchronized void endIfIdle(ProcessHost host) {
    if (host.equals(current)) {
      idleSeconds = open().isEmpty() && !host.link.isAwaiting() ? idleSeconds + 1 : 0;
      if (idleSeconds >= IDLE_SECONDS) {
        dismiss(host);
      }
    }
  }

  /** Ends a process that has no models. */
  synchronized void dismiss(ProcessHost host) {
    if (host.equals(current)) {
      current = null;
      host.link.end(null);
    }
  }

  void keep(Launch launch) {
    proven = launch;
  }

  void lost(ProcessHost host, String ending) {
    synchronized (this) {
      if (!host.equals(current)) {
        return;
      }
      current = null;
      pauseMillis = System.nanoTime() - started > HEALTHY_NANOS ? 0 : pauseMillis;
      pauseLonger();
      open().forEach(model -> model.lose(host, ending));
      recoverIfNeedBe();
    }
    Daemons.run(() -> Log.log(Level.WARNING, ending.split("\n", 2)[0]));
  }

  private synchronized void recoverIfNeedBe() {
    if (!isRecovering) {
      isRecovering = true;
      Daemons.run(this::recover);
    }
  }

  private synchronized List<ProcessModel> toReload() {
    List<ProcessModel> away = open().stream().filter(ProcessModel::awaitsHost).toList();
    isRecovering = !away.isEmpty();
    return away;
  }

  private void recover() {
    while (reloadEach()) {
      Daemons.sleep(millisToNextStart());
    }
  }

  /** Returns false if no model was waiting. A model whose store is down holds up no other. */
  private boolean reloadEach() {
    Thread thread = Thread.currentThread();
    ClassLoader own = thread.getContextClassLoader();
    List<ProcessModel> away = toReload();
    try {
      for (ProcessModel model : away) {
        thread.setContextClassLoader(model.loader);
        ProcessHost host = host();
        if (model.isWanted()) {
          model.reload(host);
        }
        if (!host.isAlive()) {
          return true;
        }
      }
      if (away.stream().anyMatch(model -> model.isWanted() && model.awaitsHost())) {
        pauseLonger();
      }
    } catch (RuntimeException | Error e) {
      pauseLonger();
      String why = e instanceof GatewayException ? String.valueOf(e.getMessage()) : e.toString();
      open().forEach(each -> each.stillLacksHost(why));
    } finally {
      thread.setContextClassLoader(own);
    }
    return !away.isEmpty();
  }
}
