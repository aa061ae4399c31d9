package savedmodel.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.ref.Reference;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.host.Wire;
import savedmodel.gateway.internal.jfr.Recorder;
import savedmodel.gateway.internal.jni.Handovers;
import savedmodel.gateway.internal.jni.Hold;
import savedmodel.gateway.internal.jni.Native;
import savedmodel.gateway.internal.jni.Superseded;

/**
 * Knows which version a model serves, and repeats a call that a swap has overtaken. It follows a
 * swap by asking the core, and never Python. Any number of threads may use it at once.
 *
 * <p>A bundle and all its functions and runners refer to one of these, so the hold lasts as long as
 * any of them.
 */
final class Versions {
  /** This is the key of a run that is no signature's call. */
  static final String BY_NAMES = "";

  /** Makes one try at a call, which throws {@link Superseded} if nothing has run. */
  interface Attempt<T> {
    T run(Version version, long waitedNanos);
  }

  final Hold hold;

  /** This is null unless the model is watched. */
  final @Nullable Rollout rollout;

  /** This may have been superseded. It is null only while a watched model is being constructed. */
  private volatile @Nullable Version known;

  /** Stands for the model that {@code of_model} in {@code gateway/_java/describe.py} describes. */
  Versions(Wire model) {
    hold = new Hold(model.get("hold").number());
    rollout = null;
    known = new Version(hold, model.get("version"));
  }

  /** Stands for a watched model that has had a version. */
  Versions(Hold hold, Rollout rollout) {
    this.hold = hold;
    this.rollout = rollout;
    known = latest();
  }

  /** Returns the version that was last seen, without asking the core. */
  Version known() {
    return Objects.requireNonNull(known);
  }

  /** Returns the version that is served or, in a gap between two, the one that was. */
  Version latest() {
    return rollout == null ? known() : refresh();
  }

  /** Runs what is no call on the latest version, until one lasts. */
  <T> T run(Function<Version, T> attempt) {
    return retry(latest(), BY_NAMES, 0, null, (version, waited) -> attempt.apply(version));
  }

  /** Makes a blocking call, which goes to the core, and so finds out if it is out of date. */
  <T> T call(
      @Nullable String key, long timeoutMillis, byte @Nullable [] options, Attempt<T> attempt) {
    Recorder.Timing timing = Recorder.beginCall();
    try {
      T result = retry(known(), key, timeoutMillis, options, attempt);
      record(timing, key, null);
      return result;
    } catch (GatewayException e) {
      record(timing, key, e);
      throw e;
    }
  }

  private <T> T retry(
      Version first,
      @Nullable String key,
      long timeoutMillis,
      byte @Nullable [] options,
      Attempt<T> attempt) {
    long waited = 0;
    for (Version version = first; ; version = latest()) {
      try {
        return attempt.run(version, waited);
      } catch (Superseded swapped) {
        long start = System.nanoTime();
        long gap = sitOut(key, timeoutMillis, waited, options, Native.PARKING);
        if (gap != 0) {
          Handovers.park(gap);
          endOf(gap);
          waited += System.nanoTime() - start;
        }
      } finally {
        Reference.reachabilityFence(hold); // or the collector could end it during the attempt
      }
    }
  }

  /** Returns the ticket of a call's wait for the end of a gap, or zero if there is no gap. */
  long sitOut(
      @Nullable String key,
      long timeoutMillis,
      long waitedNanos,
      byte @Nullable [] options,
      int manner) {
    byte[] name = key == null ? null : key.getBytes(UTF_8);
    return Native.sitOutGap(hold.id, name, timeoutMillis, waitedNanos, options, manner);
  }

  /** Throws the error of a wait that has ended, unless a version has come. */
  static void endOf(long gap) {
    try {
      Native.collect(gap, null);
    } catch (Superseded over) {
      // This is how such a wait succeeds.
    }
  }

  /** Ends a call's event for the flight recorder, if it has one. */
  void record(Recorder.@Nullable Timing timing, @Nullable String key, @Nullable Throwable failure) {
    if (timing != null) {
      Version version = known();
      String said =
          failure instanceof GatewayException e ? e.code().name() : Objects.toString(failure, null);
      timing.finish(version.model, version.number, key == null ? version.defaultKey : key, said);
    }
  }

  private synchronized Version refresh() {
    Version version = known;
    byte[] newer = Native.newerVersion(hold.id, version == null ? 0 : version.id);
    if (newer != null) {
      version = new Version(hold, Wire.decode(newer));
      known = version;
    }
    return Objects.requireNonNull(version);
  }
}
