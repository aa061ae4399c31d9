package savedmodel.gateway.internal.process;

import org.jspecify.annotations.Nullable;

/** Gives an interrupt to the thread that answers one request, and to nothing that it does later. */
final class Answering {
  private boolean isInterrupted;
  private @Nullable Thread thread;

  Answering(boolean isInterrupted) {
    this.isInterrupted = isInterrupted;
  }

  synchronized void begin() {
    thread = Thread.currentThread();
    if (isInterrupted) {
      interrupt();
    }
  }

  synchronized void interrupt() {
    isInterrupted = true;
    if (thread != null) {
      thread.interrupt();
    }
  }

  synchronized void end() {
    thread = null;
    Thread.interrupted();
  }
}
