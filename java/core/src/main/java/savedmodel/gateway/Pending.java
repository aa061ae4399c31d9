package savedmodel.gateway;

import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.jfr.Recorder;
import savedmodel.gateway.internal.jni.Handovers;
import savedmodel.gateway.internal.jni.Native;
import savedmodel.gateway.internal.jni.Superseded;

/**
 * Is the future of an async call, from its wait for a version, if it has one, to its result. It
 * cancels its call if the user completes it first, as {@code orTimeout} does too.
 */
final class Pending<T> extends CompletableFuture<T> {
  private final SessionFunction function;
  private final Function<Result, T> make;
  private final Recorder.@Nullable Timing timing = Recorder.beginCall();
  private volatile long ticket;
  private volatile boolean isGivenUp;
  private volatile @Nullable Throwable failure;

  Pending(SessionFunction function, Function<Result, T> make) {
    this.function = function;
    this.make = make;
  }

  /** Hands the call over, or else has that done once there is a version. */
  void begin(Map<String, ?> inputs, long waitedNanos) {
    Versions versions = function.versions;
    for (Version version = versions.known(); ; version = versions.latest()) {
      try {
        Call call = function.in(version).prepare(inputs);
        Route route = call.route;
        LongConsumer atItsEnd = job -> deliver(make.apply(route.read(Native.collect(job, null))));
        follow(call.begin(function.timeoutMillis, waitedNanos), atItsEnd);
        return;
      } catch (Superseded swapped) {
        if (sitsOut(inputs, waitedNanos)) {
          return;
        }
      }
    }
  }

  private boolean sitsOut(Map<String, ?> inputs, long waitedNanos) {
    long start = System.nanoTime();
    // The copy comes first, though most swaps have no gap: if it threw later, a ticket would leak.
    Map<String, ?> kept = waitedNanos > 0 ? inputs : Snapshot.of(inputs);
    LongConsumer atItsEnd =
        job -> {
          Versions.endOf(job);
          if (!isGivenUp) {
            begin(kept, waitedNanos + System.nanoTime() - start);
          }
        };
    long gap =
        function.versions.sitOut(
            function.key, function.timeoutMillis, waitedNanos, null, Native.ASYNC);
    if (gap != 0) {
      follow(gap, atItsEnd);
    }
    return gap != 0;
  }

  private void follow(long job, LongConsumer atItsEnd) {
    ticket = job;
    if (isGivenUp) {
      Native.cancel(job);
    }
    try {
      Handovers.whenEnded(job, () -> end(job, atItsEnd));
    } catch (OutOfMemoryError e) {
      Handovers.discard(job);
      throw e;
    }
  }

  /** This is called again if it runs out of memory, and then only reports the first failure. */
  private void end(long job, LongConsumer atItsEnd) {
    Throwable known = failure;
    if (known == null) {
      try {
        atItsEnd.accept(job);
        return;
      } catch (RuntimeException | Error e) {
        failure = known = e;
      }
    }
    fail(known);
  }

  private void deliver(T value) {
    function.versions.record(timing, function.key, null);
    if (!isGivenUp) {
      super.complete(value);
    }
  }

  void fail(Throwable cause) {
    function.versions.record(timing, function.key, cause);
    if (!isGivenUp) {
      super.completeExceptionally(cause);
    }
  }

  /** This comes before the completion, which runs callbacks that may take long. */
  private void giveUp() {
    isGivenUp = true;
    Native.cancel(ticket);
  }

  @Override
  public boolean cancel(boolean mayInterruptIfRunning) {
    giveUp();
    return super.cancel(mayInterruptIfRunning);
  }

  @Override
  public boolean complete(T value) {
    giveUp();
    return super.complete(value);
  }

  @Override
  public boolean completeExceptionally(Throwable cause) {
    Objects.requireNonNull(cause, "failure");
    giveUp();
    return super.completeExceptionally(cause);
  }
}
