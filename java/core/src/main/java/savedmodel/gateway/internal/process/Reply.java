package savedmodel.gateway.internal.process;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;

/**
 * Stands for a request that has been sent. One thread ends it, and any may wait for that. It is no
 * CompletableFuture, since waiting for one makes a ForkJoinPool start more threads.
 */
final class Reply {
  /** The other side keeps a deadline itself. This side does so only if the other is stuck. */
  private static final long GRACE_MILLIS = 1000;

  private static final long SPIN_NANOS = 150_000;

  final long id;
  final long timeoutMillis;

  /** This says that ending it may run a user's code. */
  final boolean mayBlock;

  private final long sent = System.nanoTime();
  private final CountDownLatch ended = new CountDownLatch(1);
  private @Nullable Object outcome;
  private @Nullable Runnable action;

  Reply(long id, long timeoutMillis, boolean mayBlock) {
    this.id = id;
    this.timeoutMillis = timeoutMillis;
    this.mayBlock = mayBlock;
  }

  boolean hasEnded() {
    return ended.getCount() == 0;
  }

  boolean isOverdue() {
    long waited = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - sent);
    return timeoutMillis > 0 && waited - GRACE_MILLIS > timeoutMillis;
  }

  /** Takes the value, or a GatewayException, or an OutOfMemoryError. */
  void end(@Nullable Object valueOrError) {
    Runnable next;
    synchronized (this) {
      outcome = valueOrError;
      ended.countDown();
      next = action;
    }
    if (next != null) {
      next.run();
    }
  }

  void whenEnded(Runnable next) {
    synchronized (this) {
      if (!hasEnded()) {
        action = next;
        return;
      }
    }
    next.run();
  }

  /** Stays awake for as long as a small call takes, which saves the time of waking up. */
  @SuppressWarnings("ThreadPriorityCheck") // the threads that answer may need this processor
  void spin() {
    long start = System.nanoTime();
    while (!hasEnded() && System.nanoTime() - start < SPIN_NANOS) {
      Thread.yield();
    }
  }

  void await() throws InterruptedException {
    ended.await();
  }

  /** Waits, whatever interrupts come, and returns the value or throws the error. */
  @Nullable Object value() {
    if (!hasEnded()) {
      Daemons.within(Long.MAX_VALUE, ended::await);
    }
    if (outcome instanceof GatewayException known) {
      known.fillInStackTrace();
      throw known;
    } else if (outcome instanceof OutOfMemoryError full) {
      throw full;
    }
    return outcome;
  }
}
