package savedmodel.gateway;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Wire;
import savedmodel.gateway.internal.jni.Native;
import savedmodel.gateway.internal.load.Poller;

/**
 * Reads and steers the watch of one model. {@code gateway/_java/watches.py} is the other end. It is
 * thread-safe, and has no hold on the model.
 */
final class Rollout {
  private final long hold;
  private final CopyOnWriteArrayList<Consumer<SavedModelBundle>> checks;

  /** This is null for a watch that Python began, and gives its turns. */
  private final @Nullable Poller poller;

  final Listeners listeners;

  /** Follows a watch that Python began. */
  Rollout(long hold) {
    this.hold = hold;
    this.checks = new CopyOnWriteArrayList<>();
    this.poller = null;
    this.listeners = new Listeners(hold);
  }

  /** Drives a watch that has no version yet, from its first {@link #order} on. */
  Rollout(long hold, List<Consumer<SavedModelBundle>> given) {
    // The poller must not refer to the listeners, which may refer to the model.
    var all = new CopyOnWriteArrayList<>(given);
    this.hold = hold;
    this.checks = all;
    this.poller = new Poller(hold, candidate -> check(candidate, all));
    this.listeners = new Listeners(hold);
  }

  /** Lends the checks the model that is described, and then closes that hold on it. */
  static void check(Wire described, List<Consumer<SavedModelBundle>> checks) {
    try (SavedModelBundle candidate = new SavedModelBundle(described)) {
      checks.forEach(check -> check.accept(candidate));
    }
  }

  void addCheck(Consumer<SavedModelBundle> check) {
    checks.addIfAbsent(check);
  }

  ModelStatus status() {
    return new ModelStatus(Wire.decode(Native.status(hold)));
  }

  /** Waits until that version is served, or else the newest. */
  void order(OptionalLong pinned) {
    send(pinned.isPresent() ? Map.of("pinned", pinned.getAsLong()) : Map.of());
  }

  long rollBack() {
    return send(Map.of("rolls_back", true)).get("pinned").number();
  }

  private Wire send(Map<String, ?> fields) {
    Native.countEvents(hold); // refuses if this hold is closed
    Map<String, Object> request = new HashMap<>(fields);
    request.put("hold", Long.toUnsignedString(hold));
    Wire placed = Host.request("order", request);
    if (poller != null) {
      poller.wake();
    }
    Host.request("await_order", Map.of("order", placed.get("order")));
    return placed;
  }

  /** This comes once the hold is closed. */
  void stop() {
    if (poller != null) {
      poller.stop();
    }
  }
}
