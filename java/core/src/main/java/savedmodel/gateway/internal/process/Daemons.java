package savedmodel.gateway.internal.process;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/** Runs tasks that may block, on daemon threads that start on demand and end when idle. */
final class Daemons {
  private static final Executor POOL =
      new ThreadPoolExecutor(
          0, Integer.MAX_VALUE, 2, TimeUnit.SECONDS, new SynchronousQueue<>(), Daemons::thread);
  private static final Queue<Runnable> TURNS = new ConcurrentLinkedQueue<>();
  private static final AtomicInteger NOT_BEGUN = new AtomicInteger();

  private static final Runnable TAKE_TURN = Daemons::takeTurn;

  @SuppressWarnings("UnnecessaryLambda") // a method reference would be linked on a full heap
  private static final Runnable PASS_TURN = () -> run(TAKE_TURN);

  private static final long FULL_HEAP_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

  static {
    LockSupport.parkNanos(0); // nothing can be linked on a full heap
  }

  private Daemons() {}

  /** Pauses a thread that has found the heap full. The application may soon free some of it. */
  static void awaitRoom() {
    LockSupport.parkNanos(FULL_HEAP_NANOS);
  }

  /** Runs the task again for as long as it runs out of memory. */
  static void withRoom(Runnable task) {
    while (true) {
      try {
        task.run();
        return;
      } catch (OutOfMemoryError full) {
        awaitRoom();
      }
    }
  }

  private static Thread thread(Runnable work) {
    Runnable quietly =
        () -> {
          try {
            work.run();
          } catch (OutOfMemoryError full) {
            // The pool's own waiting needs memory. It starts another thread when it needs one.
          }
        };
    Thread thread = new Thread(null, quietly, "gateway-process", 0, false);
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
      withRoom(PASS_TURN);
    }
  }

  private static void takeTurn() {
    Runnable task = TURNS.remove();
    if (NOT_BEGUN.decrementAndGet() > 0) {
      withRoom(PASS_TURN);
    }
    withRoom(task);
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
