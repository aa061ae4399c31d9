package savedmodel.gateway.internal.load;

import java.util.HashMap;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Wire;
import savedmodel.gateway.internal.jfr.Recorder;

/**
 * Has one version of a watch loaded, checks it, and tells Python the verdict. It has a daemon
 * thread of its own, so that the poller goes on whatever the load or the check does.
 */
final class Attempt {
  final long id;
  private final Poller poller;
  private final Map<String, String> fields;
  private final Consumer<Wire> check;
  private final Thread thread = new Thread(this::run, "gateway-load");
  private boolean isChecking;

  Attempt(Poller poller, String hold, long id, Consumer<Wire> check) {
    this.id = id;
    this.poller = poller;
    this.fields = Map.of("hold", hold, "attempt", Long.toString(id));
    this.check = check;
  }

  Attempt start() {
    thread.setDaemon(true);
    thread.start();
    return this;
  }

  /** Interrupts the check, if that is running. Python has stopped the rest. */
  synchronized void giveUp() {
    if (isChecking) {
      thread.interrupt();
    }
  }

  private synchronized void setChecking(boolean checking) {
    isChecking = checking;
    Thread.interrupted();
  }

  private void run() {
    Throwable failure = null;
    boolean isVerdict = false;
    try {
      Wire loaded = prepare();
      if (loaded.has("candidate")) {
        isVerdict = true;
        setChecking(true);
        check.accept(loaded.get("candidate"));
      }
    } catch (Throwable e) {
      failure = e;
    }
    setChecking(false);
    while (!poller.isOver()) {
      try {
        conclude(failure, isVerdict && !(failure instanceof OutOfMemoryError));
        break;
      } catch (Throwable e) {
        LockSupport.parkNanos(Poller.RETRY_NANOS);
      }
    }
    poller.wake();
  }

  private Wire prepare() {
    Recorder.Timing timing = Recorder.beginLoad();
    Wire reply = OpPacks.request("prepare", fields);
    if (timing != null && reply.has("name")) {
      OptionalLong version = OptionalLong.of(reply.get("version").number());
      String failure = reply.has("failure") ? reply.get("failure").text() : null;
      timing.finish(reply.get("name").text(), version, null, failure);
    }
    return reply;
  }

  private void conclude(@Nullable Throwable failure, boolean isVerdict) {
    Map<String, String> request = new HashMap<>(fields);
    if (failure != null) {
      request.put(isVerdict ? "refusal" : "mishap", failure.toString());
    }
    Wire reply = Host.request("conclude", request);
    if (reply.has("swap")) {
      Wire swap = reply.get("swap");
      Recorder.swapped(
          reply.get("name").text(), swap.get("version").number(), swap.get("previous").number());
    }
  }
}
