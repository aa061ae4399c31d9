package savedmodel.gateway;

import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.host.Job;
import savedmodel.gateway.internal.jfr.Recorder;

/**
 * Is the future of an async call. It cancels the call if the user completes it first, as {@code
 * orTimeout} does too.
 */
final class Pending<T> extends CompletableFuture<T> {
  private final SessionFunction function;
  private final Function<Result, T> make;
  private final Recorder.@Nullable Timing timing = Recorder.beginCall();
  private volatile @Nullable Job begun;
  private volatile boolean isGivenUp;
  private volatile @Nullable Throwable failure;

  Pending(SessionFunction function, Function<Result, T> make) {
    this.function = function;
    this.make = make;
  }

  void begin(Map<String, ?> inputs) {
    function.versions.ref.awaitHost(0, false);
    Route route = function.route(inputs);
    Layout layout = route.layout();
    Job job = route.begin(layout, SessionFunction.values(route, inputs), function.timeoutMillis);
    begun = job;
    try {
      job.whenEnded(() -> end(route, job, layout));
    } catch (OutOfMemoryError e) {
      job.discard();
      throw e;
    }
  }

  /** This is called again if it runs out of memory, and then only reports the first failure. */
  private void end(Route route, Job job, @Nullable Layout layout) {
    Throwable known = failure;
    if (known == null) {
      try {
        deliver(make.apply(route.collect(job, layout, null)));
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
    Job job = begun;
    if (job != null) {
      job.cancel();
    }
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
