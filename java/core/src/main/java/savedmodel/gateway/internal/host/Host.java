package savedmodel.gateway.internal.host;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.Reason;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.internal.runtime.Care;
import savedmodel.gateway.internal.runtime.RuntimeJar;

/**
 * Sends requests to the host: the Python in this process that makes every decision about a model.
 * {@code gateway/_java/host.py} is the other end. Any thread may send one, and it is answered on a
 * new thread while the sender waits.
 */
public final class Host {
  private static volatile @Nullable Installation bound;
  private static volatile @Nullable Function<byte[], byte[]> function;

  private Host() {}

  /** Loads the JNI binding for this class loader. A failure is not final: it may be tried again. */
  public static void bind() {
    bind(Care.USUAL, false);
  }

  private static Installation bind(Care care, boolean wantsTools) {
    Installation found = bound;
    if (found != null) {
      return found;
    }
    RuntimeJar jar = new RuntimeJar(Thread.currentThread().getContextClassLoader());
    return OwnThread.get(() -> installation(jar, care, wantsTools));
  }

  /**
   * Binds for a command: with that much care for the cache, and with the tools, which a load does
   * not unpack. Describes the runtime jar, if one is used.
   */
  public static Optional<Wire> bindRuntime(Care care) {
    return bind(care, true).runtime();
  }

  /**
   * Sends a request, and returns the reply or throws its error. The values of its fields are what
   * {@link Wire#encode} takes.
   */
  public static Wire request(String name, Map<String, ?> fields) {
    Installation installation = bind(Care.USUAL, false);
    byte[] message = encode(name, fields);
    return outcome(OwnThread.get(() -> function(installation).apply(message)));
  }

  private static byte[] encode(String name, Map<String, ?> fields) {
    Map<String, Object> request = new HashMap<>(fields);
    request.put("request", name);
    return Wire.encode(request);
  }

  private static Wire outcome(byte[] answer) {
    Wire reply = Wire.decode(answer);
    for (Wire line : reply.get("log").items()) {
      Log.relay(line);
    }
    if (reply.has("error")) {
      Wire error = reply.get("error");
      throw new GatewayException(
          StatusCode.valueOf(error.get("code").text()),
          Reason.valueOf(error.get("reason").text()),
          error.get("message").text(),
          null);
    }
    return reply;
  }

  /** Starts the runtime, and returns the version of TensorFlow. */
  public static String tensorFlowVersion() {
    return request("tensorflow_version", Map.of()).get("version").text();
  }

  // An interned string is the one lock that all class loaders share, and they must agree on one
  // Python.
  private static Installation installation(RuntimeJar jar, Care care, boolean wantsTools) {
    synchronized (Installation.PROPERTY) {
      if (bound == null) {
        Installation found =
            Installation.running().orElseGet(() -> PythonFinder.find(jar, care, wantsTools));
        found.loadBinding();
        found.announce();
        bound = found;
      }
      return bound;
    }
  }

  /** The native side starts Python once, and gives every caller the same function. */
  @SuppressWarnings("unchecked")
  private static Function<byte[], byte[]> function(Installation installation) {
    if (function == null) {
      Function<byte[], byte[]> host = (Function<byte[], byte[]>) installation.connect();
      outcome(host.apply(encode("settle", surroundings(installation))));
      function = host;
    }
    return function;
  }

  /** Lists what Python cannot see for itself: this JVM's properties, and the runtime jar. */
  private static Map<String, ?> surroundings(Installation installation) {
    Map<String, Object> fields = new HashMap<>();
    fields.put("cache", System.getProperty("gateway.cache", ""));
    fields.put("temporary", System.getProperty("java.io.tmpdir", ""));
    installation.runtime().ifPresent(runtime -> fields.put("runtime", runtime));
    return fields;
  }
}
