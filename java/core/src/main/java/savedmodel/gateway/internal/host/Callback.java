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
public abstract class Callback implements UnaryOperator<byte[]> {
  private final @Nullable ClassLoader loader = Thread.currentThread().getContextClassLoader();

  /** Returns the reply's fields. A {@link GatewayException} becomes the same error in Python. */
  protected abstract Map<String, ?> answer(String name, Wire request);

  /** Returns the value for a request's field "callback". */
  public final Map<String, Long> register() {
    Host.bind();
    return Callbacks.register(this);
  }

  @Override
  public final byte[] apply(byte[] message) {
    Thread thread = Thread.currentThread();
    ClassLoader before = thread.getContextClassLoader();
    thread.setContextClassLoader(loader);
    try {
      Wire request = Wire.decode(message);
      return Wire.encode(answer(request.get("request").text(), request));
    } catch (GatewayException e) {
      String said = String.valueOf(e.getMessage());
      return Wire.encode(
          Map.of("error", Map.of("code", e.code(), "reason", e.reason(), "message", said)));
    } finally {
      thread.setContextClassLoader(before);
    }
  }
}
