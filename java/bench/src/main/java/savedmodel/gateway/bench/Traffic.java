package savedmodel.gateway.bench;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Phaser;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;

/** Generates load, and holds the times of its calls. Each call is given a number. */
final class Traffic {
  private final long start = System.nanoTime();
  private long[] times = new long[1024];
  private int successes;
  private int failures;
  private long longestFailure;
  private long lastSuccess;

  private Traffic() {}

  private synchronized void record(long due, boolean succeeded) {
    long now = System.nanoTime();
    if (!succeeded) {
      failures++;
      longestFailure = Math.max(longestFailure, now - due);
      return;
    }
    if (successes == times.length) {
      times = Arrays.copyOf(times, 2 * successes);
    }
    times[successes++] = now - due;
    lastSuccess = now;
  }

  /** Has each caller make its next call when the last has returned, for as long as it is told. */
  static Traffic closed(int callers, BooleanSupplier goesOn, IntConsumer call) {
    Traffic traffic = new Traffic();
    List<CompletableFuture<Void>> all = new ArrayList<>();
    for (int caller = 0; caller < callers; caller++) {
      int first = caller;
      Runnable calls =
          () -> {
            for (int number = first; goesOn.getAsBoolean(); number++) {
              long begun = System.nanoTime();
              call.accept(number);
              traffic.record(begun, true);
            }
          };
      all.add(CompletableFuture.runAsync(calls, work -> new Thread(work).start()));
    }
    all.forEach(CompletableFuture::join);
    return traffic;
  }

  /**
   * Begins calls at random moments, at a mean rate, whether or not earlier ones have ended. A call
   * is timed from when it was due, so a stall of this thread counts too. Its future says whether it
   * was answered.
   */
  static Traffic open(double rate, double seconds, IntFunction<CompletableFuture<Boolean>> call) {
    Traffic traffic = new Traffic();
    SplittableRandom chance = new SplittableRandom();
    Phaser pending = new Phaser(1);
    CompletableFuture<Void> verdict = new CompletableFuture<>();
    double at = 0;
    for (int number = 0; (at += chance.nextExponential() / rate) < seconds; number++) {
      long due = traffic.start + (long) (at * 1e9);
      while (due - System.nanoTime() > 0) {
        LockSupport.parkNanos(due - System.nanoTime());
      }
      pending.register();
      var unused =
          call.apply(number)
              .whenComplete(
                  (answered, fault) -> {
                    if (fault == null) {
                      traffic.record(due, answered);
                    } else {
                      verdict.completeExceptionally(fault);
                    }
                    pending.arriveAndDeregister();
                  });
    }
    pending.arriveAndAwaitAdvance();
    verdict.getNow(null);
    return traffic;
  }

  /** Gives its figures as fields of JSON. Times are in microseconds. */
  synchronized String fields() {
    long[] sorted = Arrays.copyOf(times, successes);
    Arrays.sort(sorted);
    return "\"rate\": %s, \"median\": %s, \"p99\": %s, \"failures\": %s, \"longest_failure\": %s"
        .formatted(
            successes * 1e9 / (double) (lastSuccess - start),
            (double) sorted[successes / 2] / 1e3,
            (double) sorted[(int) (successes * 0.99)] / 1e3,
            failures,
            (double) longestFailure / 1e3);
  }
}
