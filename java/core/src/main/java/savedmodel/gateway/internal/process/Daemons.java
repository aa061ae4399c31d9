package savedmodel.gateway.internal.process;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** Runs tasks that may block, on daemon threads that start on demand and end when idle. */
final class Daemons {
  private static final Executor POOL =
      new ThreadPoolExecutor(
          0, Integer.MAX_VALUE, 2, TimeUnit.SECONDS, new SynchronousQueue<>(), Daemons::thread);
  private static final Queue<Runnable> TURNS = new ConcurrentLinkedQueue<>();
  private static final AtomicInteger NOT_BEGUN = new AtomicInteger();

  private Daemons() {}

  private static Thread thread(Runnable work) {
    Thread thread = new Thread(null, work, "gateway-process", 0, false);
    thread.setDaemon(true);
    thread.setContextClassLoader(Daemons.class.getClassLoader());
    return thread;
  }

  static void run(Runnable task) {
    POOL.execute(task);
  }

  /** Begins the task once the one before has begun, so that a burst needs few threads. */
  static void runInTurn(Runnable task) {
    TURNS.add(task);
    if (NOT_BEGUN.getAndIncrement() == 0) {
      run(Daemons::takeTurn);
    }
  }

  private static void takeTurn() {
    Runnable task = TURNS.remove();
    if (NOT_BEGUN.decrementAndGet() > 0) {
      run(Daemons::takeTurn);
    }
    task.run();
  }

  /** Waits for something, as {@link CountDownLatch#await(long, TimeUnit)} does. */
  interface Wait {
    boolean await(long time, TimeUnit unit) throws InterruptedException;
  }

  /** Says whether it has happened in time. An interrupt does not end the wait, and stays set. */
  static boolean within(long millis, Wait wait) {
    long start = System.nanoTime();
    boolean isInterrupted = false;
    try {
      while (true) {
        try {
          long passed = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
          return wait.await(millis - passed, TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
          isInterrupted = true;
        }
      }
    } finally {
      if (isInterrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  static void sleep(long millis) {
    within(millis, new CountDownLatch(1)::await);
  }
}
