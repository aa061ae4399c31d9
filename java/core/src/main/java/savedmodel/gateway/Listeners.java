package savedmodel.gateway;

import java.lang.System.Logger.Level;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import savedmodel.gateway.internal.host.Log;
import savedmodel.gateway.internal.host.Wire;
import savedmodel.gateway.internal.jni.Native;

/**
 * Tells a model's listeners of the events that its watch posts in the core. It is thread-safe, and
 * has a daemon thread from the first listener on.
 *
 * <p>That thread looks at intervals, since one that waited in the core would delay the JVM's exit.
 * It refers to this only weakly, since a listener may refer to the model.
 */
final class Listeners {
  private static final long LOOK_NANOS = 50_000_000;

  private record Delivery(RolloutEvent event, List<Consumer<RolloutEvent>> listeners) {}

  private final long hold;
  private final List<Consumer<RolloutEvent>> all = new ArrayList<>();
  private final Queue<Delivery> waiting = new ConcurrentLinkedQueue<>();
  private long next;

  Listeners(long hold) {
    this.hold = hold;
  }

  synchronized void add(Consumer<RolloutEvent> listener) {
    if (all.isEmpty()) {
      next = Native.countEvents(hold);
      WeakReference<Listeners> self = new WeakReference<>(this);
      Thread thread = new Thread(() -> run(self), "gateway-listeners");
      thread.setDaemon(true);
      thread.start();
    }
    fetch();
    all.add(listener);
  }

  /** Takes the new events from the core, and returns false once the model is closed. */
  synchronized boolean fetch() {
    try {
      for (long count = Native.countEvents(hold); next < count && !all.isEmpty(); next++) {
        byte[] event = Native.event(hold, next);
        if (event.length > 0) {
          waiting.add(new Delivery(new RolloutEvent(Wire.decode(event)), List.copyOf(all)));
        }
      }
      return true;
    } catch (GatewayException closed) {
      return false;
    }
  }

  private static void run(WeakReference<Listeners> self) {
    while (deliver(self)) {
      Thread.interrupted(); // or it would not park
      LockSupport.parkNanos(LOOK_NANOS);
    }
  }

  /** Returns whether to go on. */
  private static boolean deliver(WeakReference<Listeners> self) {
    try {
      Listeners listeners = self.get();
      if (listeners == null) {
        return false;
      }
      boolean isOpen = listeners.fetch();
      for (Delivery each; (each = listeners.waiting.poll()) != null; ) {
        // An iterator could not be made on a full heap, and the event would be lost.
        for (int i = 0; i < each.listeners().size(); i++) {
          tell(each.listeners().get(i), each.event());
        }
      }
      return isOpen;
    } catch (Throwable e) {
      return true; // the heap is full
    }
  }

  private static void tell(Consumer<RolloutEvent> listener, RolloutEvent event) {
    try {
      listener.accept(event);
    } catch (Throwable e) {
      try {
        Log.log(Level.WARNING, "A listener failed on " + event + ": " + e);
      } catch (Throwable unlogged) {
        // The other listeners are still told.
      }
    }
  }
}
