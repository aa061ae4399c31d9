package savedmodel.gateway.internal.jni;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Waits for the calls that were handed to the core's workers, which it knows by their tickets. Any
 * thread may use it.
 *
 * <p>One of its threads leads: it waits in the core for the next call to end. It passes the lead on
 * before it runs a user's callbacks, so those can block neither a worker nor another result. The
 * threads are daemons, and each ends when it has been idle for a second. None ends on a full heap:
 * it waits for room, so that no result is lost.
 */
public final class Handovers {
  private static final long IDLE_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final long FULL_HEAP_MILLIS = 10;

  /** This is also the lock on the two fields below. */
  private static final Map<Long, Runnable> WAITING = new HashMap<>();

  private static boolean hasLeader;
  private static int idle;

  private Handovers() {}

  /** Initialises this class, which would fail for good if the heap were full at its first use. */
  public static void prepare() {}

  /**
   * Has the action run once the call has ended, and again for as long as it runs out of memory. If
   * this throws, the caller must {@link #discard} the call.
   */
  public static void whenEnded(long ticket, Runnable action) {
    try {
      synchronized (WAITING) {
        WAITING.put(ticket, action);
        rouse();
      }
    } finally {
      Native.announce(ticket); // even if no thread could be started, for a later one to find
    }
  }

  /** Ends a call that nobody will wait for, and frees its results. */
  public static void discard(long ticket) {
    Native.cancel(ticket);
    try {
      Native.collect(ticket, null);
    } catch (RuntimeException | OutOfMemoryError unwanted) {
      // The core lets go of the call before it makes its results or its error.
    }
  }

  /** Sees to it that somebody leads, if a call is awaited. The caller has the lock. */
  private static void rouse() {
    if (hasLeader || WAITING.isEmpty()) {
      return;
    }
    if (idle > 0) {
      WAITING.notify();
      return;
    }
    Thread thread = new Thread(null, Handovers::deliver, "gateway-results", 0, false);
    thread.setDaemon(true);
    thread.setContextClassLoader(Handovers.class.getClassLoader());
    thread.start();
    idle++;
  }

  /** Waits as an idle thread, and returns whether it is now the leader. */
  private static boolean takeLead() {
    synchronized (WAITING) {
      long end = System.nanoTime() + IDLE_NANOS;
      while ((hasLeader || WAITING.isEmpty()) && end - System.nanoTime() > 0) {
        try {
          TimeUnit.NANOSECONDS.timedWait(WAITING, end - System.nanoTime());
        } catch (InterruptedException | OutOfMemoryError e) {
          end = System.nanoTime();
        }
      }
      idle--;
      if (hasLeader || WAITING.isEmpty()) {
        return false;
      }
      hasLeader = true;
      return true;
    }
  }

  /**
   * Returns the ticket's action, and has another thread lead. If it throws, nothing has changed.
   */
  private static @Nullable Runnable passLead(long ticket) {
    synchronized (WAITING) {
      Runnable action = WAITING.remove(ticket);
      hasLeader = false;
      try {
        rouse();
      } catch (OutOfMemoryError noThread) {
        // This thread takes the lead again once it has delivered its result.
      }
      return action;
    }
  }

  private static void deliver() {
    while (takeLead()) {
      long ticket = Native.nextEnded();
      Runnable action = null;
      for (boolean leads = true; leads || action != null; ) {
        try {
          if (leads) {
            action = passLead(ticket);
            leads = false;
          }
          if (action != null) {
            action.run();
            action = null;
          }
        } catch (OutOfMemoryError full) {
          waitForRoom();
        }
      }
      Thread.interrupted(); // a callback's interrupt is not for the next one
      synchronized (WAITING) {
        idle++;
      }
    }
  }

  private static void waitForRoom() {
    try {
      Thread.sleep(FULL_HEAP_MILLIS);
    } catch (InterruptedException | OutOfMemoryError e) {
      // The next try only comes sooner.
    }
  }
}
