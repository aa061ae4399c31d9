package savedmodel.gateway;

import java.lang.ref.Reference;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.host.Wire;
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
  final Hold hold;
  private final boolean watched;

  /** This may have been superseded. It is null only while a watched model is being constructed. */
  private volatile @Nullable Version known;

  /** Takes over the model that {@code of_model} in {@code gateway/_java/describe.py} describes. */
  Versions(Wire model) {
    hold = new Hold(model.get("hold").number());
    watched = !model.has("version");
    known = watched ? latest() : new Version(hold, model.get("version"));
  }

  /** Returns the version that was last seen, without asking the core. */
  Version known() {
    return run(Function.identity());
  }

  Version latest() {
    return runOnLatest(Function.identity());
  }

  /** Runs an attempt that goes to the core, and so finds out by itself if it is out of date. */
  <T> T run(Function<Version, T> attempt) {
    return retry(known, attempt);
  }

  /** Runs an attempt that might not go to the core, after asking the core for the version. */
  <T> T runOnLatest(Function<Version, T> attempt) {
    return retry(watched ? null : known, attempt);
  }

  /** Tries {@code first}, if there is one, and then each latest version until one lasts. */
  private <T> T retry(@Nullable Version first, Function<Version, T> attempt) {
    for (Version version = first; ; version = null) {
      try {
        return attempt.apply(version != null ? version : refresh());
      } catch (Superseded swapped) {
        Thread.onSpinWait();
      } finally {
        Reference.reachabilityFence(hold); // or the collector could end it during the attempt
      }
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
