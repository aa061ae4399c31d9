package savedmodel.gateway.internal.host;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.jni.Native;
import savedmodel.gateway.internal.runtime.Care;
import savedmodel.gateway.internal.runtime.RuntimeJar;

/**
 * Is the host in this process. It starts on demand, and a failure to start is not final. Each
 * request is answered on a new thread, while its sender waits.
 */
public final class EmbeddedHost implements Host {
  public static final EmbeddedHost ONE = new EmbeddedHost();

  private static volatile @Nullable Installation bound;
  private static volatile @Nullable Function<byte[], byte[]> function;
  private long callbackAddress;

  private EmbeddedHost() {}

  /** Loads the JNI binding for this class loader. */
  private static Installation bind(Care care, boolean wantsTools) {
    Installation found = bound;
    if (found != null) {
      return found;
    }
    RuntimeJar jar = new RuntimeJar(Thread.currentThread().getContextClassLoader());
    return OwnThread.get(() -> installation(jar, care, wantsTools));
  }

  private static Installation bind() {
    return bind(Care.USUAL, false);
  }

  @Override
  public Optional<Wire> runtime(Care care) {
    return bind(care, true).runtime();
  }

  @Override
  public byte[] exchange(byte[] request) {
    Installation installation = bind();
    return OwnThread.get(() -> function(installation).apply(request));
  }

  @Override
  public long callbackAddress() {
    bind();
    synchronized (this) {
      if (callbackAddress == 0) {
        callbackAddress = Native.callbackAddress();
      }
      return callbackAddress;
    }
  }

  @Override
  public ModelRef adopt(long id, ModelRef.@Nullable Reload reload) {
    bind();
    return new EmbeddedModel(id);
  }

  @Override
  public void repeatAfterRestart(Consumer<Host> step) {
    // It ends only with this JVM.
  }

  @Override
  public boolean isAlive() {
    return true;
  }

  @Override
  public long[] stats() {
    bind();
    return Native.stats();
  }

  @Override
  public boolean sharesFiles() {
    return true;
  }

  @Override
  public InputStream open(URI file) throws IOException {
    return Files.newInputStream(Path.of(file));
  }

  @Override
  public OutputStream create(URI file) throws IOException {
    return Files.newOutputStream(Path.of(file));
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
      Requests.outcome(host.apply(Requests.encode("settle", surroundings(installation))));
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
