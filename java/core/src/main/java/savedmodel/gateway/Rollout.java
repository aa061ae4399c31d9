package savedmodel.gateway;

import java.lang.System.Logger.Level;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import savedmodel.gateway.internal.host.Callback;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Log;
import savedmodel.gateway.internal.host.Wire;
import savedmodel.gateway.internal.jfr.Recorder;
import savedmodel.gateway.internal.jni.Native;
import savedmodel.gateway.internal.load.OpPacks;

/**
 * Is Java's side of one watch, which Python drives. It sends pins, and answers Python's requests to
 * run the checks, to log and to record. {@code gateway/_java/watches.py} is the other end. It is
 * thread-safe.
 */
final class Rollout extends OpPacks {
  private final CopyOnWriteArrayList<Consumer<SavedModelBundle>> checks;

  /** This is false for a watch that Python began, and exported to Java. */
  private final boolean isOwn;

  /** Python keeps no callback alive, since a listener may refer to the model. */
  private final List<Callback> listeners = new CopyOnWriteArrayList<>();

  private final Map<Long, Thread> checking = new ConcurrentHashMap<>();
  private final Map<Long, Recorder.Timing> loads = new ConcurrentHashMap<>();

  Rollout(List<Consumer<SavedModelBundle>> checks, boolean isOwn) {
    this.checks = new CopyOnWriteArrayList<>(checks);
    this.isOwn = isOwn;
  }

  /** Gives the checks the model that is described, and then closes that reference to it. */
  static void check(Wire described, List<Consumer<SavedModelBundle>> checks) {
    try (SavedModelBundle candidate = new SavedModelBundle(described)) {
      checks.forEach(check -> check.accept(candidate));
    }
  }

  static GatewayException checkFailed(Throwable cause) {
    return new GatewayException(
        StatusCode.FAILED_PRECONDITION,
        Reason.CHECK_FAILED,
        "The model failed its check: " + cause,
        cause);
  }

  @Override
  protected Map<String, ?> answer(String name, Wire request) {
    switch (name) {
      case "log" -> Log.relay(request);
      case "check" -> runChecks(request.get("candidate"));
      case "interrupt_check" -> {
        Thread thread = checking.remove(request.get("ref").number());
        if (thread != null) {
          thread.interrupt();
        }
      }
      case "loading" ->
          loads.compute(request.get("version").number(), (key, old) -> Recorder.beginLoad());
      case "loaded" -> {
        long version = request.get("version").number();
        Recorder.Timing timing = loads.remove(version);
        if (timing != null) {
          String failure = request.optionalText("failure").orElse(null);
          timing.finish(request.get("name").text(), OptionalLong.of(version), null, failure);
        }
      }
      case "swapped" ->
          Recorder.swapped(
              request.get("name").text(),
              request.get("version").number(),
              request.get("previous").number());
      default -> {
        return super.answer(name, request);
      }
    }
    return Map.of();
  }

  private void runChecks(Wire candidate) {
    long ref = candidate.get("ref").number();
    checking.put(ref, Thread.currentThread());
    try {
      check(candidate, checks);
    } catch (OutOfMemoryError e) { // which is no verdict, so the version is tried again
      throw new GatewayException(StatusCode.UNAVAILABLE, e.toString());
    } catch (Throwable e) {
      throw checkFailed(e);
    } finally {
      checking.remove(ref);
    }
  }

  void addCheck(Consumer<SavedModelBundle> check) {
    checks.addIfAbsent(check);
  }

  void addListener(long ref, Consumer<RolloutEvent> listener) {
    Callback callback =
        new Callback() {
          @Override
          protected Map<String, ?> answer(String name, Wire request) {
            tell(listener, new RolloutEvent(request));
            return Map.of();
          }
        };
    listeners.add(callback);
    request(ref, "listen", Map.of("callback", callback.register()));
  }

  private static void tell(Consumer<RolloutEvent> listener, RolloutEvent event) {
    try {
      listener.accept(event);
    } catch (Throwable e) {
      Log.log(Level.WARNING, "A listener failed on " + event + ": " + e);
    }
  }

  /** Waits until that version is served, or else the newest. */
  static void pin(long ref, OptionalLong version) {
    request(ref, "pin", version.isPresent() ? Map.of("version", version.getAsLong()) : Map.of());
  }

  static long rollBack(long ref) {
    return request(ref, "pin", Map.of("rolls_back", true)).get("version").number();
  }

  private static Wire request(long ref, String name, Map<String, ?> fields) {
    Native.serial(ref); // refuses if this reference is closed
    Map<String, Object> request = new HashMap<>(fields);
    request.put("ref", Long.toUnsignedString(ref));
    return Host.request(name, request);
  }

  /** Ends the watch once its reference is closed, and frees a version that is being loaded. */
  void stop(long ref) {
    if (isOwn) {
      Host.request("unwatch", Map.of("ref", Long.toUnsignedString(ref)));
    }
  }
}
