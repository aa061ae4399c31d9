package savedmodel.gateway.internal.process;

import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;

/**
 * Keeps the state of one model reference, and has callers wait while the model is loaded again. It
 * is thread-safe.
 *
 * <pre>
 * HERE <-> AWAY        both -> LOST        all -> CLOSED
 * </pre>
 */
final class Whereabouts {
  /** If the next start is further off than this, a caller fails at once. */
  private static final long PATIENCE_MILLIS = 2000;

  private static final String CLOSED = "The model is closed. Load it again to call it.";

  private enum Phase {
    HERE,
    AWAY,
    LOST,
    CLOSED
  }

  /** {@code changed} opens when the next state replaces this one. */
  private record State(Phase phase, Residence last, String why, CountDownLatch changed) {}

  private final Supervisor supervisor;
  private volatile State state;

  Whereabouts(Supervisor supervisor, Residence first) {
    this.supervisor = supervisor;
    state = new State(Phase.HERE, first, "", new CountDownLatch(1));
  }

  Residence last() {
    return state.last;
  }

  boolean isAway() {
    return state.phase == Phase.AWAY;
  }

  boolean isOver() {
    Phase phase = state.phase;
    return phase == Phase.LOST || phase == Phase.CLOSED;
  }

  Optional<String> outage() {
    State now = state;
    return now.phase == Phase.AWAY || now.phase == Phase.LOST
        ? Optional.of(String.valueOf(refusal(now).getMessage()))
        : Optional.empty();
  }

  private synchronized void become(Phase phase, Residence at, String why) {
    State before = state;
    state = new State(phase, at, why, new CountDownLatch(1));
    before.changed.countDown();
  }

  synchronized void leave(String why) {
    if (!isOver()) {
      become(Phase.AWAY, last(), why);
    }
  }

  synchronized void giveUp(String why) {
    if (!isOver()) {
      become(Phase.LOST, last(), why);
    }
  }

  void arrive(Residence at) {
    synchronized (this) {
      if (!isOver()) {
        become(Phase.HERE, at, "");
        return;
      }
    }
    at.host.link.tell("release", at.id);
  }

  /** Closes the reference without waiting for its calls. */
  void release() {
    synchronized (this) {
      become(Phase.CLOSED, last(), CLOSED);
    }
    Residence at = last();
    at.host.link.tell("release", at.id);
  }

  private static GatewayException refusal(State state) {
    return state.phase == Phase.AWAY
        ? new GatewayException(
            StatusCode.UNAVAILABLE,
            "The model is waiting to be loaded in a new process. Try again shortly. " + state.why)
        : new GatewayException(StatusCode.FAILED_PRECONDITION, state.why);
  }

  /** Returns where the model is, or throws. */
  Residence now() {
    return of(state);
  }

  private static Residence of(State state) {
    if (state.phase != Phase.HERE) {
      throw refusal(state);
    }
    return state.last;
  }

  /** Waits for one try at loading the model again, for up to that long unless that is zero. */
  Residence await(long timeoutMillis) {
    State now = state;
    if (now.phase != Phase.AWAY || supervisor.millisToNextStart() > PATIENCE_MILLIS) {
      return of(now);
    }
    try {
      long millis = timeoutMillis == 0 ? Long.MAX_VALUE : timeoutMillis;
      if (now.changed.await(millis, TimeUnit.MILLISECONDS)) {
        return now();
      }
      throw new GatewayException(
          StatusCode.DEADLINE_EXCEEDED,
          "The call has passed its deadline of "
              + timeoutMillis
              + " ms, while the model was loaded in a new process. "
              + now.why);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new GatewayException(
          StatusCode.CANCELLED, "The call was interrupted while it waited for a new process.");
    }
  }
}
