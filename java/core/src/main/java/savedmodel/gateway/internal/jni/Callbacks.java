package savedmodel.gateway.internal.jni;

import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Numbers the functions that Python may call. It keeps none of them alive, and is thread-safe. */
public final class Callbacks {
  private static final AtomicLong LAST = new AtomicLong();
  private static final Map<Long, WeakReference<UnaryOperator<byte[]>>> ALL =
      new ConcurrentHashMap<>();
  private static volatile @Nullable Answerer elsewhere;

  /** Answers for the function with an id, or returns null if that function has gone. */
  public interface Answerer {
    byte @Nullable [] answer(long id, byte[] request);
  }

  private Callbacks() {}

  public static long register(UnaryOperator<byte[]> function) {
    ALL.values().removeIf(each -> each.refersTo(null));
    long id = LAST.incrementAndGet();
    ALL.put(id, new WeakReference<>(function));
    return id;
  }

  public static byte @Nullable [] answer(long id, byte[] request) {
    WeakReference<UnaryOperator<byte[]>> found = ALL.get(id);
    UnaryOperator<byte[]> function = found == null ? null : found.get();
    return function == null ? null : function.apply(request);
  }

  /** Says that this JVM only serves another, which has the functions. */
  public static void forwardTo(Answerer other) {
    elsewhere = other;
  }

  static byte @Nullable [] route(long id, byte[] request) {
    Answerer other = elsewhere;
    return other == null ? answer(id, request) : other.answer(id, request);
  }
}
