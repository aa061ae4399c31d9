package savedmodel.gateway.internal.host;

import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.internal.jni.Callbacks;

/**
 * Answers requests from Python, for as long as Java keeps it reachable. They come on Python's
 * threads, which get the context class loader of the thread that made this.
 */
public abstract class Callback {
  private final @Nullable ClassLoader loader = Thread.currentThread().getContextClassLoader();

  /** This keeps the function of the last host that it was registered with. */
  private volatile @Nullable Bound bound;

  private final class Bound implements UnaryOperator<byte[]> {
    final Host host;
    final long id;

    Bound(Host host) {
      this.host = host;
      this.id = Callbacks.register(this);
    }

    @Override
    public byte[] apply(byte[] message) {
      return reply(host, message);
    }
  }

  /** Returns the reply's fields. A {@link GatewayException} becomes the same error in Python. */
  protected abstract Map<String, ?> answer(Host host, String name, Wire request);

  /** Returns the address that {@code gateway/_java/callback.py} takes. */
  public final Map<String, Long> register(Host host) {
    Bound last = bound;
    if (last == null || !last.host.equals(host)) {
      bound = last = new Bound(host);
    }
    return Map.of("method", host.callbackAddress(), "id", last.id);
  }

  /** Returns the reply that makes Python raise this error. */
  public static byte[] encoded(GatewayException error) {
    String said = String.valueOf(error.getMessage());
    return Wire.encode(
        Map.of("error", Map.of("code", error.code(), "reason", error.reason(), "message", said)));
  }

  private byte[] reply(Host host, byte[] message) {
    Thread thread = Thread.currentThread();
    ClassLoader before = thread.getContextClassLoader();
    thread.setContextClassLoader(loader);
    try {
      Wire request = Wire.decode(message);
      return Wire.encode(answer(host, request.get("request").text(), request));
    } catch (GatewayException e) {
      return encoded(e);
    } finally {
      thread.setContextClassLoader(before);
    }
  }
}
