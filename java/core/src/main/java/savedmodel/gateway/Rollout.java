package savedmodel.gateway;

import java.lang.System.Logger.Level;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.host.Callback;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Log;
import savedmodel.gateway.internal.host.ModelRef;
import savedmodel.gateway.internal.host.Wire;
import savedmodel.gateway.internal.jfr.Recorder;
import savedmodel.gateway.internal.load.OpPacks;
import savedmodel.gateway.internal.load.Place;

/**
 * Is Java's side of one watch, which Python drives. It sends pins, and answers Python's requests to
 * run the checks, to log and to record. {@code gateway/_java/watches.py} is the other end. It is
 * thread-safe.
 */
final class Rollout extends OpPacks {
  private final CopyOnWriteArrayList<Consumer<SavedModelBundle>> checks;

  /** This is null for a watch that Python began, and exported to Java. */
  private final @Nullable LoadRequest own;

  /** Python keeps no callback alive, since a listener may refer to the model. */
  private final List<Callback> listeners = new CopyOnWriteArrayList<>();

  private final Map<Long, Thread> checking = new ConcurrentHashMap<>();
  private final Map<Long, Recorder.Timing> loads = new ConcurrentHashMap<>();

  /** Python may read the folder through this. */
  @SuppressWarnings("UnusedVariable")
  private volatile @Nullable Place folder;

  private final Resumption resumption;

  Rollout(List<Consumer<SavedModelBundle>> checks, @Nullable LoadRequest own) {
    this.checks = new CopyOnWriteArrayList<>(checks);
    this.own = own;
    resumption =
        new Resumption(
            own == null || !Boolean.FALSE.equals(own.options().get("require_compatible")));
  }

  /** Has Python begin the watch, and returns the id of the reference to its model. */
  long begin(Host host, OptionalLong pinned) {
    resumption.isPinned = pinned.isPresent();
    return watch(host, pinned);
  }

  private long watch(Host host, OptionalLong pinned) {
    LoadRequest request = Objects.requireNonNull(own);
    try (Place place = request.source().get()) {
      folder = place;
      return send(host, "watch", request.fields(host, place, pinned)).get("ref").number();
    }
  }

  void beganWith(long version) {
    resumption.beganWith(version);
  }

  /** Takes the watch up on a new host. */
  long resume(Host host) {
    long id = resumption.resume(version -> watch(host, version));
    String ref = Long.toUnsignedString(id);
    for (Callback listener : listeners) {
      host.request("listen", Map.of("ref", ref, "callback", listener.register(host)));
    }
    if (!resumption.isPinned) {
      host.request("unpin_later", Map.of("ref", ref));
    }
    return id;
  }

  /** Gives the checks the model that is described, and then closes that reference to it. */
  static void check(Host host, Wire described, List<Consumer<SavedModelBundle>> checks) {
    try (SavedModelBundle candidate = new SavedModelBundle(new Versions(host, described, null))) {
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
  protected Map<String, ?> answer(Host host, String name, Wire request) {
    switch (name) {
      case "log" -> Log.relay(request);
      case "check" -> runChecks(host, request.get("candidate"));
      case "interrupt_check" -> {
        Thread thread = checking.remove(request.get("ref").number());
        if (thread != null) {
          thread.interrupt();
        }
      }
      case "loading" -> {
        return loading(request.get("version").number());
      }
      case "loaded" -> {
        long version = request.get("version").number();
        resumption.loaded(version, request.has("failure"));
        Recorder.Timing timing = loads.remove(version);
        if (timing != null) {
          String failure = request.optionalText("failure").orElse(null);
          timing.finish(request.get("name").text(), OptionalLong.of(version), null, failure);
        }
      }
      case "swapped" -> {
        long version = request.get("version").number();
        resumption.swappedTo(version);
        Recorder.swapped(request.get("name").text(), version, request.get("previous").number());
      }
      default -> {
        return super.answer(host, name, request);
      }
    }
    return Map.of();
  }

  /** Rejects a version that keeps crashing the process, so that the older one can be served. */
  private Map<String, ?> loading(long version) {
    loads.compute(version, (key, old) -> Recorder.beginLoad());
    return !resumption.mayLoad(version)
        ? Map.of(
            "refusal",
            "The process ended twice while it loaded or checked this version. Export it again.")
        : Map.of();
  }

  private void runChecks(Host host, Wire candidate) {
    long ref = candidate.get("ref").number();
    long version = candidate.get("version").get("number").number();
    byte[] signatures = Wire.encode(candidate.get("version").get("signatures"));
    boolean needsChecks = resumption.needsChecks(version, signatures);
    checking.put(ref, Thread.currentThread());
    try {
      check(host, candidate, needsChecks ? checks : List.of());
      resumption.passed(version, signatures);
    } catch (OutOfMemoryError e) { // which is no verdict, so the version is tried again
      throw new GatewayException(StatusCode.UNAVAILABLE, e.toString());
    } catch (Throwable e) {
      throw checkFailed(e);
    } finally {
      checking.remove(ref);
      if (host.isAlive()) {
        resumption.survived(version);
      }
    }
  }

  void addCheck(Consumer<SavedModelBundle> check) {
    checks.addIfAbsent(check);
  }

  void addListener(ModelRef ref, Consumer<RolloutEvent> listener) {
    Callback callback =
        new Callback() {
          @Override
          protected Map<String, ?> answer(Host host, String name, Wire request) {
            tell(listener, new RolloutEvent(request));
            return Map.of();
          }
        };
    request(ref, "listen", host -> Map.of("callback", callback.register(host)));
    listeners.add(callback);
  }

  private static void tell(Consumer<RolloutEvent> listener, RolloutEvent event) {
    try {
      listener.accept(event);
    } catch (Throwable e) {
      Log.log(Level.WARNING, "A listener failed on " + event + ": " + e);
    }
  }

  /** Waits until that version is served, or else the newest. */
  void pin(ModelRef ref, OptionalLong version) {
    Map<String, ?> fields = version.isPresent() ? Map.of("version", version.getAsLong()) : Map.of();
    request(ref, "pin", host -> fields);
    resumption.isPinned = version.isPresent();
  }

  long rollBack(ModelRef ref) {
    long version = request(ref, "pin", host -> Map.of("rolls_back", true)).get("version").number();
    resumption.isPinned = true;
    return version;
  }

  private static Wire request(ModelRef ref, String name, Function<Host, Map<String, ?>> fields) {
    ref.serial(); // refuses if this reference is closed
    return ref.request(name, fields);
  }

  /** Ends the watch once its reference is closed. */
  void stop(ModelRef ref) {
    if (own != null) {
      ref.unwatch();
    }
  }
}
