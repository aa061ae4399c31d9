package savedmodel.gateway.internal.load;

import java.lang.System.Logger.Level;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Log;
import savedmodel.gateway.internal.host.Wire;

/**
 * Gives a watcher in {@code gateway/_load/watch} its turns, on a daemon thread of its own. It has
 * no hold on the model. It ends once the model has been closed or collected, and for no other
 * reason: each request may be repeated, so it simply tries again after any error.
 */
public final class Poller {
  /** This is the pause after a failure. */
  static final long RETRY_NANOS = 250_000_000;

  /** Python knows a watch by the id of the hold that it gave Java. */
  private final String hold;

  private final Consumer<Wire> check;
  private final Thread thread = new Thread(this::run, "gateway-watch");
  private volatile boolean isWoken;
  private volatile boolean isOver;

  // Only the thread uses these.
  private @Nullable Attempt attempt;
  private boolean hasWarned;

  /** The check is given the description of each candidate, and throws to reject it. */
  public Poller(long hold, Consumer<Wire> check) {
    this.hold = Long.toUnsignedString(hold);
    this.check = check;
    thread.setDaemon(true);
  }

  /** Has it take a turn now. The first of these starts it. */
  public synchronized void wake() {
    isWoken = true;
    if (thread.getState() == Thread.State.NEW) {
      thread.start();
    }
    LockSupport.unpark(thread);
  }

  boolean isOver() {
    return isOver;
  }

  private void run() {
    while (!isOver) {
      isWoken = false;
      long delay = RETRY_NANOS;
      try {
        delay = turn();
        hasWarned = false;
      } catch (Throwable e) {
        warn(e);
      }
      long end = System.nanoTime() + delay;
      while (!isWoken && !isOver && end - System.nanoTime() > 0) {
        Thread.interrupted(); // or it would not park
        LockSupport.parkNanos(end - System.nanoTime());
      }
    }
    if (attempt != null) {
      attempt.giveUp();
    }
  }

  /** Returns the nanoseconds until the next. */
  private long turn() {
    Wire reply = Host.request("turn", Map.of("hold", hold));
    if (!reply.has("attempt")) {
      isOver = true;
      return 0;
    }
    long wanted = reply.get("attempt").number();
    if (attempt != null && attempt.id != wanted) {
      attempt.giveUp();
      attempt = null;
    }
    if (attempt == null && wanted != 0) {
      attempt = new Attempt(this, hold, wanted, check).start();
    }
    return reply.get("delay_ms").number() * 1_000_000;
  }

  private void warn(Throwable failure) {
    try {
      if (!hasWarned) {
        Log.log(Level.WARNING, "The watch will try again: " + failure);
        hasWarned = true;
      }
    } catch (Throwable unlogged) {
      // The heap is still full, or it is the log that fails.
    }
  }

  /** Ends the watch, and frees a version that is being loaded. */
  public void stop() {
    Host.request("unwatch", Map.of("hold", hold));
    isOver = true;
    LockSupport.unpark(thread);
  }
}
