package savedmodel.gateway;

import java.time.Duration;
import java.util.OptionalLong;

/**
 * Holds one reading of a signature's counters, which does not change afterwards. Times are those of
 * the calls that succeeded, from the inputs entering the native core to the outputs being ready,
 * with their wait. Warm-up is not counted.
 */
public final class Metrics {
  private static final int IN_FLIGHT = 0;
  private static final int ERRORS = 1;
  private static final int TIME = 2;
  private static final int REFUSALS = 3;
  private static final int QUEUE_TIME = 4;
  private static final int BATCHES = 5;
  private static final int BATCH_ROWS = 6;
  private static final int BY_CODE = 7;
  private static final int BUCKETS = BY_CODE + 16;

  /** These are laid out as {@code native/core/scheduling/meter.h} says. */
  private final long[] words;

  private final OptionalLong version;

  Metrics(long[] words, OptionalLong version) {
    this.words = words;
    this.version = version;
  }

  /** {@return the number of calls, with those that failed} */
  public long calls() {
    long calls = errors();
    for (int i = BUCKETS + 1; i < words.length; i += 2) {
      calls += words[i];
    }
    return calls;
  }

  /** {@return the number of calls that failed, for bad input or by a refusal too} */
  public long errors() {
    return words[ERRORS];
  }

  /**
   * {@return the number of calls that failed with a code}
   *
   * @param code the code of their {@link GatewayException}
   */
  @SuppressWarnings("EnumOrdinal") // The order is TensorFlow's numbering.
  public long errors(StatusCode code) {
    return code == StatusCode.OK ? 0 : words[BY_CODE + code.ordinal() - 1];
  }

  /** {@return the time that the calls which succeeded took together} */
  public Duration totalTime() {
    return Duration.ofNanos(words[TIME]);
  }

  /** {@return the number of calls that had begun and not ended when this was read} */
  public long inFlight() {
    return words[IN_FLIGHT];
  }

  /** {@return the number of calls turned away by the bound, or for a deadline out of reach} */
  public long refusals() {
    return words[REFUSALS];
  }

  /** {@return the time that the calls which ran had waited for a slot, together} */
  public Duration queueTime() {
    return Duration.ofNanos(words[QUEUE_TIME]);
  }

  /** {@return the number of batches, with those of one call, which is zero without batching} */
  public long batches() {
    return words[BATCHES];
  }

  /** {@return the mean number of rows in a batch, or zero if there was none} */
  public double meanBatchSize() {
    return batches() == 0 ? 0 : (double) words[BATCH_ROWS] / (double) batches();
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
    for (int i = BUCKETS; left > 0; i += 2) {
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
    for (int i = ERRORS; i < BUCKETS; i++) {
      later[i] -= earlier.words[i];
    }
    for (int i = BUCKETS + 1; i < later.length; i += 2) {
      later[i] -= earlier.words[i];
    }
    return new Metrics(later, version);
  }

  @Override
  public String toString() {
    return "Metrics(" + calls() + " calls, " + errors() + " errors, median " + quantile(0.5) + ")";
  }
}
