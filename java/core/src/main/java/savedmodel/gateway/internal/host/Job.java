package savedmodel.gateway.internal.host;

import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;

/** Stands for a call that was handed over. It must be collected or discarded, once. */
public interface Job {
  /**
   * Has the action run once the call has ended, on a thread that may block. If this throws, the
   * caller must {@link #discard} the call.
   */
  void whenEnded(Runnable action);

  /** Ends the call at once, unless it has ended. */
  void cancel();

  /** Describes the version that has answered, or returns null if it is the known one. */
  Object @Nullable [] layout();

  /** Returns the results of a call that has ended, or throws its error. */
  Object[] collect(Object @Nullable [] into);

  /** Ends a call that nobody will wait for, and frees its results. */
  void discard();

  /** Parks until the call has ended. An interrupt cancels it, and stays set. */
  default void park() {
    try {
      CountDownLatch ended = new CountDownLatch(1);
      whenEnded(ended::countDown);
      ended.await();
    } catch (InterruptedException e) {
      cancel();
      Thread.currentThread().interrupt();
    } catch (OutOfMemoryError e) {
      discard();
      throw e;
    }
  }
}
