package savedmodel.gateway;

import java.lang.System.Logger.Level;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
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
  private static final int MOST_CRASHES = 2;

  private final CopyOnWriteArrayList<Consumer<SavedModelBundle>> checks;

  /** This is null for a watch that Python began, and exported to Java. */
  private final @Nullable LoadRequest own;

  /** Python keeps no callback alive, since a listener may refer to the model. */
  private final List<Callback> listeners = new CopyOnWriteArrayList<>();

  private final Map<Long, Thread> checking = new ConcurrentHashMap<>();
  private final Map<Long, Recorder.Timing> loads = new ConcurrentHashMap<>();

  /** A host in another process may read the folder through this. */
  @SuppressWarnings("UnusedVariable")
  private volatile @Nullable Place folder;

  // A new host takes the watch up from these.
  private final AtomicLong served = new AtomicLong(-1);
  private volatile byte[] servedSignatures = {};
  private volatile boolean isPinned;
  private volatile boolean isResuming;

  // These describe the last version to pass its checks.
  private volatile long passedVersion;
  private volatile byte[] passedSignatures = {};

  /** This counts, for each version, the loads that began and were cut short by a crash. */
  private final Map<Long, Integer> unfinished = new ConcurrentHashMap<>();

  Rollout(List<Consumer<SavedModelBundle>> checks, @Nullable LoadRequest own) {
    this.checks = new CopyOnWriteArrayList<>(checks);
    this.own = own;
  }

  /** Has Python begin the watch, and returns the id of the reference to its model. */
  long begin(Host host, OptionalLong pinned) {
    isPinned = pinned.isPresent();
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
    if (served.compareAndSet(-1, version)) {
      servedSignatures = passedSignatures;
    }
  }

  /**
   * Takes the watch up on a new host. It begins with the version that was served, since a newer one
   * must be compared with that.
   */
  long resume(Host host) {
    long id = watchAgain(host);
    String ref = Long.toUnsignedString(id);
    for (Callback listener : listeners) {
      host.request("listen", Map.of("ref", ref, "callback", listener.register(host)));
    }
    if (!isPinned) {
      host.request("unpin_later", Map.of("ref", ref));
    }
    return id;
  }

  private long watchAgain(Host host) {
    isResuming = true;
    try {
      return watch(host, OptionalLong.of(served.get()));
    } catch (GatewayException e) {
      if (isPinned || e.code() != StatusCode.NOT_FOUND) {
        throw e;
      }
      long id = watch(host, OptionalLong.empty()); // that version has been removed meanwhile
      noteServed(passedVersion);
      return id;
    } finally {
      isResuming = false;
    }
  }

  /**
   * Python cannot check compatibility with a version that is gone, so the signatures must be equal.
   */
  private void requireSameSignatures(byte[] signatures) {
    Object option = Objects.requireNonNull(own).options().get("require_compatible");
    if (!Boolean.FALSE.equals(option) && !Arrays.equals(signatures, servedSignatures)) {
      throw new GatewayException(
          StatusCode.FAILED_PRECONDITION,
          Reason.INCOMPATIBLE_VERSION,
          "It has other signatures than version " + served + ", which has been removed.",
          null);
    }
  }

  private void noteServed(long version) {
    served.set(version);
    servedSignatures = passedSignatures;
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
        if (request.has("failure") || version == served.get()) {
          unfinished.remove(version); // no check follows
        }
        Recorder.Timing timing = loads.remove(version);
        if (timing != null) {
          String failure = request.optionalText("failure").orElse(null);
          timing.finish(request.get("name").text(), OptionalLong.of(version), null, failure);
        }
      }
      case "swapped" -> {
        long version = request.get("version").number();
        noteServed(version);
        unfinished.remove(version);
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
    return unfinished.merge(version, 1, Integer::sum) > MOST_CRASHES
        ? Map.of(
            "refusal",
            "The process ended twice while it loaded or checked this version. Export it again.")
        : Map.of();
  }

  private void runChecks(Host host, Wire candidate) {
    long ref = candidate.get("ref").number();
    long version = candidate.get("version").get("number").number();
    byte[] signatures = Wire.encode(candidate.get("version").get("signatures"));
    // The served version is not checked again: a check that called the model would deadlock.
    boolean hasPassed = isResuming && version == served.get();
    if (isResuming && !hasPassed) {
      requireSameSignatures(signatures);
    }
    checking.put(ref, Thread.currentThread());
    try {
      check(host, candidate, hasPassed ? List.of() : checks);
      passedVersion = version;
      passedSignatures = signatures;
    } catch (OutOfMemoryError e) { // which is no verdict, so the version is tried again
      throw new GatewayException(StatusCode.UNAVAILABLE, e.toString());
    } catch (Throwable e) {
      throw checkFailed(e);
    } finally {
      checking.remove(ref);
      if (host.isAlive()) {
        unfinished.remove(version);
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
    isPinned = version.isPresent();
  }

  long rollBack(ModelRef ref) {
    long version = request(ref, "pin", host -> Map.of("rolls_back", true)).get("version").number();
    isPinned = true;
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
