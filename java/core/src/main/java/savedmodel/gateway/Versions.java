package savedmodel.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Objects;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.host.Wire;
import savedmodel.gateway.internal.jfr.Recorder;
import savedmodel.gateway.internal.jni.ModelRef;
import savedmodel.gateway.internal.jni.Native;

/**
 * Describes the version that a model serves. It follows a swap by asking the core, and never
 * Python. Any number of threads may use it at once.
 *
 * <p>A bundle and all its functions and runners share one of these, so the model stays loaded for
 * as long as any of them is reachable.
 */
final class Versions {
  final ModelRef ref;

  /** This is null unless the model is watched. */
  final @Nullable Rollout rollout;

  private volatile Version known;
  private int knownSerial;

  /** Stands for the model that {@code of_model} in {@code gateway/_java/describe.py} describes. */
  Versions(Wire model) {
    ref = new ModelRef(model.get("ref").number());
    rollout = null;
    known = new Version(model.get("version"));
  }

  /** Stands for a watched model that has had a version. */
  Versions(long id, Rollout rollout) {
    this.ref = new ModelRef(id);
    this.rollout = rollout;
    knownSerial = Native.serial(id);
    known = new Version(Wire.decode(Native.report(id, false)));
  }

  /** Returns a number that changes with each swap. */
  int serial() {
    return rollout == null ? 0 : Native.serial(ref.id);
  }

  /** Returns the version that was last seen, without asking the core. */
  Version known() {
    return known;
  }

  /** Returns the version that is served or, while there is none, the one that was. */
  Version latest() {
    return rollout == null ? known : refresh();
  }

  private synchronized Version refresh() {
    int serial = serial();
    if (serial != knownSerial) {
      known = new Version(Wire.decode(Native.report(ref.id, false)));
      knownSerial = serial;
    }
    return known;
  }

  /** Describes the signature with that key or, if the key is null, the default one. */
  Signature signature(@Nullable String key) {
    while (true) {
      Signature found = latest().signature(key);
      if (found != null) {
        return found;
      }
      // The core words the error, unless a new version has the key.
      Native.requireSignature(ref.id, key == null ? null : key.getBytes(UTF_8));
    }
  }

  /** Ends a call's event for the flight recorder, if it has one. */
  void record(Recorder.@Nullable Timing timing, @Nullable String key, @Nullable Throwable failure) {
    if (timing != null) {
      Version version = known;
      String said =
          failure instanceof GatewayException e ? e.code().name() : Objects.toString(failure, null);
      timing.finish(version.model, version.number, key == null ? version.defaultKey : key, said);
    }
  }
}
