package savedmodel.gateway;

import java.time.Duration;
import java.util.OptionalLong;

/**
 * Holds one reading of a signature's counters, which does not change afterwards. Times are those of
 * the calls that succeeded, from the inputs entering the native core to the outputs being ready.
 * Warm-up is not counted.
 */
public final class Metrics {
  /** These are laid out as {@code native/core/serving/meter.h} says. */
  private final long[] words;

  private final OptionalLong version;

  Metrics(long[] words, OptionalLong version) {
    this.words = words;
    this.version = version;
  }

  /** {@return the number of calls, with those that failed} */
  public long calls() {
    long calls = errors();
    for (int i = 3; i < words.length; i += 2) {
      calls += words[i];
    }
    return calls;
  }

  /** {@return the number of calls that failed, for bad input too} */
  public long errors() {
    return words[0];
  }

  /** {@return the time that the calls which succeeded took together} */
  public Duration totalTime() {
    return Duration.ofNanos(words[1]);
  }

  /**
   * Finds the time that a fraction of the calls stayed within.
   *
   * @param fraction above 0 and at most 1: 0.5 gives the median
   * @return the time, rounded up by an eighth at most, or zero if no call has succeeded
   */
  public Duration quantile(double fraction) {
    if (!(fraction > 0 && fraction <= 1)) {
      throw GatewayException.invalid("A quantile is above 0 and at most 1, such as 0.99.");
    }
    double left = fraction * (double) (calls() - errors());
    for (int i = 2; left > 0; i += 2) {
      left -= (double) words[i + 1];
      if (left <= 0) {
        return Duration.ofNanos(words[i]);
      }
    }
    return Duration.ZERO;
  }

  /** {@return the version that was being served when this was read, if the model has versions} */
  public OptionalLong version() {
    return version;
  }

  /**
   * Subtracts an earlier reading.
   *
   * @param earlier a reading of the same signature
   * @return a reading of only the calls between the two
   */
  public Metrics since(Metrics earlier) {
    long[] later = words.clone();
    later[0] -= earlier.words[0];
    for (int i = 1; i < later.length; i += 2) {
      later[i] -= earlier.words[i];
    }
    return new Metrics(later, version);
  }

  @Override
  public String toString() {
    return "Metrics(" + calls() + " calls, " + errors() + " errors, median " + quantile(0.5) + ")";
  }
}
