package savedmodel.gateway.internal.host;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.internal.jni.Threads;

/**
 * Does some work on a new thread, since the caller's may be virtual, interrupted or short of stack.
 */
final class OwnThread<T> extends Thread {
  /** Deep recursion kills Python 3.12 on the usual 1 MB. */
  private static final long STACK_BYTES = 16 << 20;

  private final Supplier<T> work;
  private @Nullable T result;
  private @Nullable Throwable failure;

  private OwnThread(Supplier<T> work) {
    super(null, null, "gateway-host", STACK_BYTES, false);
    this.work = work;
    setDaemon(true);
    setContextClassLoader(null);
  }

  /** The wait cannot be interrupted, since a model would then be loaded for nobody. */
  static <T> T get(Supplier<T> work) {
    OwnThread<T> thread = new OwnThread<>(work);
    thread.start();
    Threads.join(thread);
    if (thread.result != null) {
      return thread.result;
    }
    if (thread.failure instanceof GatewayException known) {
      known.fillInStackTrace();
      throw known;
    }
    throw new GatewayException(
        StatusCode.INTERNAL, "The gateway failed: " + thread.failure, thread.failure);
  }

  @Override
  public void run() {
    try {
      result = work.get();
    } catch (Throwable e) {
      failure = e;
    }
  }
}
