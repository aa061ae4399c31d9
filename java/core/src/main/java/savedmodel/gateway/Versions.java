package savedmodel.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.ModelRef;
import savedmodel.gateway.internal.host.Wire;
import savedmodel.gateway.internal.jfr.Recorder;
import savedmodel.gateway.internal.load.Place;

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

  /**
   * Stands for the model that {@code of_model} in {@code gateway/_java/describe.py} describes.
   *
   * @param reload loads it on another host, and describes it likewise; null if nothing can
   */
  Versions(Host host, Wire model, @Nullable Function<Host, Wire> reload) {
    rollout = null;
    known = new Version(model.get("version"));
    ref =
        host.adopt(
            model.get("ref").number(), reload == null ? null : next -> renew(reload.apply(next)));
  }

  /** Stands for a watched model that has had a version. */
  Versions(Host host, long id, Rollout rollout) {
    this.ref = host.adopt(id, rollout::resume);
    this.rollout = rollout;
    knownSerial = ref.serial();
    known = new Version(Wire.decode(ref.report(false)));
    rollout.beganWith(known.number.orElseThrow());
  }

  private long renew(Wire model) {
    known = new Version(model.get("version"));
    return model.get("ref").number();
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
    int serial = ref.serial();
    if (serial != knownSerial) {
      known = new Version(Wire.decode(ref.report(false)));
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
      ref.requireSignature(key == null ? null : key.getBytes(UTF_8));
    }
  }

  ModelStatus status() {
    try {
      if (ref.outage().isEmpty()) {
        Wire fields =
            rollout == null ? known.status(Optional.empty()) : Wire.decode(ref.report(true));
        return new ModelStatus(fields, ref.lostTuning());
      }
    } catch (GatewayException e) {
      if (ref.outage().isEmpty()) {
        throw e;
      }
    }
    return new ModelStatus(known.status(ref.outage()), new byte[0]);
  }

  /** For a watched model, Python saves whichever version it serves by then. */
  void save(Place folder, boolean isPartial) {
    try (folder) {
      ref.request(
          "save",
          host ->
              Map.of("origin", latest().origin(), "folder", folder.on(host), "partial", isPartial));
    }
  }

  RowIndependence rowIndependence(Signature signature, List<String> outputs) {
    if (!signature.outputs().keySet().containsAll(outputs)) {
      throw GatewayException.invalid(
          "Signature \"%s\" has the outputs %s, and not all of %s."
              .formatted(signature.key(), signature.outputs().keySet(), outputs));
    }
    Wire reply =
        ref.request(
            "rows",
            host -> Map.of("origin", known.origin(), "key", signature.key(), "outputs", outputs));
    return new RowIndependence(
        RowIndependence.Verdict.valueOf(reply.get("verdict").text()), reply.get("reason").text());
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
