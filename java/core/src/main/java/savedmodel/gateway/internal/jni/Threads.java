package savedmodel.gateway.internal.jni;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import org.jspecify.annotations.Nullable;

/** Waits for threads, and tells a virtual one from a platform one in a jar built for Java 17. */
public final class Threads {
  private static final @Nullable MethodHandle IS_VIRTUAL =
      Runtime.version().feature() < 21 ? null : findIsVirtual();

  private Threads() {}

  private static MethodHandle findIsVirtual() {
    try {
      return MethodHandles.publicLookup()
          .findVirtual(Thread.class, "isVirtual", MethodType.methodType(boolean.class));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("This JDK lacks Thread.isVirtual", e);
    }
  }

  /**
   * Waits until the thread has ended, and keeps an interrupt for later. A future would not do: it
   * allocates to complete, so it never does if the heap is full just then.
   */
  public static void join(Thread thread) {
    boolean isInterrupted = false;
    while (thread.isAlive()) {
      try {
        thread.join();
      } catch (InterruptedException e) {
        isInterrupted = true;
      }
    }
    if (isInterrupted) {
      Thread.currentThread().interrupt();
    }
  }

  public static boolean isVirtual() {
    try {
      return IS_VIRTUAL != null && (boolean) IS_VIRTUAL.invokeExact(Thread.currentThread());
    } catch (RuntimeException | Error e) {
      throw e;
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }
}
