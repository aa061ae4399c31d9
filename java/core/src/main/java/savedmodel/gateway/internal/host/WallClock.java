package savedmodel.gateway.internal.host;

import java.time.Instant;
import java.time.temporal.ChronoUnit;

/** Reads the clock that traces use. */
public final class WallClock {
  private WallClock() {}

  /** Returns the nanoseconds since 1970. */
  public static long nanos() {
    return ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now());
  }
}
