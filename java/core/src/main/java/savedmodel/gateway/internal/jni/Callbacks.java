package savedmodel.gateway.internal.jni;

import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Numbers the functions that Python may call. It keeps none of them alive, and is thread-safe. */
public final class Callbacks {
  private static final long METHOD = Native.callbackAddress();
  private static final AtomicLong LAST = new AtomicLong();
  private static final Map<Long, WeakReference<UnaryOperator<byte[]>>> ALL =
      new ConcurrentHashMap<>();

  private Callbacks() {}

  /** Returns the address that {@code gateway/_java/callback.py} takes. */
  public static Map<String, Long> register(UnaryOperator<byte[]> function) {
    ALL.values().removeIf(each -> each.refersTo(null));
    long id = LAST.incrementAndGet();
    ALL.put(id, new WeakReference<>(function));
    return Map.of("method", METHOD, "id", id);
  }

  static byte @Nullable [] answer(long id, byte[] request) {
    WeakReference<UnaryOperator<byte[]>> found = ALL.get(id);
    UnaryOperator<byte[]> function = found == null ? null : found.get();
    return function == null ? null : function.apply(request);
  }
}
