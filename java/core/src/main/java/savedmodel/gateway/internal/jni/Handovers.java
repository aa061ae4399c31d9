package savedmodel.gateway.internal.jni;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * Waits for the calls that were handed to the core's workers, which it knows by their tickets. Any
 * thread may use it.
 *
 * <p>One of its threads leads: it waits in the core for the next call to end. It passes the lead on
 * before it runs a user's callbacks, so those can block neither a worker nor another result. The
 * threads are daemons, and each ends when it has been idle for a second.
 */
public final class Handovers {
  private static final long IDLE_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** This is also the lock on the two fields below. */
  private static final Map<Long, Runnable> WAITING = new HashMap<>();

  private static boolean hasLeader;
  private static int idle;

  private Handovers() {}

  /** Has the action run once the call has ended. */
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

  /** Parks until the call has ended. An interrupt cancels it, and stays set. */
  public static void park(long ticket) {
    CountDownLatch ended = new CountDownLatch(1);
    whenEnded(ticket, ended::countDown);
    try {
      ended.await();
    } catch (InterruptedException e) {
      Native.cancel(ticket);
      Thread.currentThread().interrupt();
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
        } catch (InterruptedException e) {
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

  private static void deliver() {
    while (takeLead()) {
      long ticket = Native.nextEnded();
      Runnable action;
      synchronized (WAITING) {
        action = WAITING.remove(ticket);
        hasLeader = false;
        try {
          rouse();
        } catch (OutOfMemoryError noThread) {
          // This thread takes the lead again once it has delivered its result.
        }
      }
      if (action != null) {
        action.run();
      }
      Thread.interrupted(); // a callback's interrupt is not for the next one
      synchronized (WAITING) {
        idle++;
      }
    }
  }
}
