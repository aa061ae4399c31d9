package savedmodel.gateway;

import java.util.Arrays;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ToLongFunction;

/** Remembers what a new process needs to take a watch up after a crash. It is thread-safe. */
final class Resumption {
  private static final int MOST_CRASHES = 2;

  private final boolean requiresCompatible;
  private final AtomicLong served = new AtomicLong(-1);
  private volatile byte[] servedSignatures = {};
  private volatile boolean isResuming;

  // These describe the last version to pass its checks.
  private volatile long passedVersion;
  private volatile byte[] passedSignatures = {};

  /** This counts, for each version, the loads that began and were cut short by a crash. */
  private final Map<Long, Integer> unfinished = new ConcurrentHashMap<>();

  volatile boolean isPinned;

  Resumption(boolean requiresCompatible) {
    this.requiresCompatible = requiresCompatible;
  }

  void beganWith(long version) {
    if (served.compareAndSet(-1, version)) {
      servedSignatures = passedSignatures;
    }
  }

  void swappedTo(long version) {
    served.set(version);
    servedSignatures = passedSignatures;
    unfinished.remove(version);
  }

  /**
   * Begins the watch again, with the version that was served, since a newer one must be compared
   * with that. {@code watch} takes the version to pin, and returns the id of the reference.
   */
  long resume(ToLongFunction<OptionalLong> watch) {
    isResuming = true;
    try {
      return watch.applyAsLong(OptionalLong.of(served.get()));
    } catch (GatewayException e) {
      if (isPinned || e.code() != StatusCode.NOT_FOUND) {
        throw e;
      }
      long id = watch.applyAsLong(OptionalLong.empty()); // that version has been removed meanwhile
      swappedTo(passedVersion);
      return id;
    } finally {
      isResuming = false;
    }
  }

  /** Counts a load as it begins. Returns false for a version that keeps crashing the process. */
  boolean mayLoad(long version) {
    return unfinished.merge(version, 1, Integer::sum) <= MOST_CRASHES;
  }

  void loaded(long version, boolean hasFailed) {
    if (hasFailed || version == served.get()) {
      survived(version); // no check follows
    }
  }

  void survived(long version) {
    unfinished.remove(version);
  }

  /**
   * The served version is not checked again: a check that called the model would deadlock. Python
   * cannot compare another with a version that is gone, so its signatures must be equal.
   */
  boolean needsChecks(long version, byte[] signatures) {
    if (isResuming && version == served.get()) {
      return false;
    }
    if (isResuming && requiresCompatible && !Arrays.equals(signatures, servedSignatures)) {
      throw new GatewayException(
          StatusCode.FAILED_PRECONDITION,
          Reason.INCOMPATIBLE_VERSION,
          "It has other signatures than version " + served + ", which has been removed.",
          null);
    }
    return true;
  }

  void passed(long version, byte[] signatures) {
    passedVersion = version;
    passedSignatures = signatures;
  }
}
