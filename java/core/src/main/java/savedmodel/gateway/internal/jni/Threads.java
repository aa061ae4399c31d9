package savedmodel.gateway.internal.jni;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import org.jspecify.annotations.Nullable;

/** Tells a virtual thread from a platform thread, in a jar that is built for Java 17. */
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
