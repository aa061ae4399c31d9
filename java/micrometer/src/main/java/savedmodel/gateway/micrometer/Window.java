package savedmodel.gateway.micrometer;

import io.micrometer.core.instrument.Clock;
import java.time.Duration;
import savedmodel.gateway.Metrics;
import savedmodel.gateway.SessionFunction;

/** Keeps one signature's last reading, and a window of its recent calls. It is thread-safe. */
final class Window {
  private static final long WINDOW_NANOS = Duration.ofMinutes(1).toNanos();

  /** Has the totals at one moment. */
  record Reading(Metrics total, Window window) {}

  private final SessionFunction function;
  private final Clock clock;
  private Metrics latest;
  private Metrics windowStart;
  private Metrics nextWindowStart;
  private long turned;

  Window(SessionFunction function, Clock clock) {
    this.function = function;
    this.clock = clock;
    latest = function.metrics();
    windowStart = latest;
    nextWindowStart = latest;
    turned = clock.monotonicTime();
  }

  /** Takes a reading, or throws once the model is closed. */
  synchronized Reading update() {
    Metrics now = function.metrics();
    if (now.calls() < latest.calls()) { // it has been loaded again, and counts from zero
      windowStart = now.since(now);
      nextWindowStart = windowStart;
    }
    latest = now;
    return new Reading(now, this);
  }

  synchronized Metrics recent() {
    if (clock.monotonicTime() - turned >= WINDOW_NANOS) {
      windowStart = nextWindowStart;
      nextWindowStart = latest;
      turned = clock.monotonicTime();
    }
    return latest.since(windowStart);
  }
}
