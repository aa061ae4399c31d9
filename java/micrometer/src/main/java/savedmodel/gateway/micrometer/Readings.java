package savedmodel.gateway.micrometer;

import io.micrometer.core.instrument.Clock;
import java.time.Duration;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.Metrics;
import savedmodel.gateway.SessionFunction;

/**
 * Reads one signature's counters as a registry needs them: without ever failing, and with a window
 * of recent calls. Any thread may call it.
 */
final class Readings {
  private static final long WINDOW_NANOS = Duration.ofMinutes(1).toNanos();

  private final SessionFunction function;
  private final Clock clock;
  private Metrics latest;
  private Metrics windowStart;
  private Metrics nextWindowStart;
  private long turned;

  Readings(SessionFunction function, Clock clock) {
    this.function = function;
    this.clock = clock;
    latest = function.metrics();
    windowStart = latest;
    nextWindowStart = latest;
    turned = clock.monotonicTime();
  }

  synchronized Metrics total() {
    try {
      latest = function.metrics();
    } catch (GatewayException gone) {
      // The model is closed, or its version lacks this signature. The last reading stands.
    }
    return latest;
  }

  long successes() {
    Metrics now = total();
    return now.calls() - now.errors();
  }

  synchronized Metrics recent() {
    Metrics now = total();
    if (clock.monotonicTime() - turned >= WINDOW_NANOS) {
      windowStart = nextWindowStart;
      nextWindowStart = now;
      turned = clock.monotonicTime();
    }
    return now.since(windowStart);
  }
}
