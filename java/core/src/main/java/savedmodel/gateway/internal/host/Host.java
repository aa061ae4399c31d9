package savedmodel.gateway.internal.host;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.runtime.Care;

/**
 * Stands for the Python that makes every decision about a model, and for the core beside it. They
 * are in this process or in one other, and the ids that they give out mean nothing to another host.
 * {@code gateway/_java/host.py} is the other end. Any thread may use it.
 */
public interface Host {
  /** Answers an encoded request. The wait cannot be interrupted. */
  byte[] exchange(byte[] request);

  /**
   * Sends a request, and returns the reply or throws its error. The values of its fields are what
   * {@link Wire#encode} takes.
   */
  default Wire request(String name, Map<String, ?> fields) {
    return Requests.outcome(exchange(Requests.encode(name, fields)));
  }

  /** Starts Python, and returns the version of TensorFlow. */
  default String tensorFlowVersion() {
    return request("tensorflow_version", Map.of()).get("version").text();
  }

  /**
   * Finds the runtime for a command: with that much care for the cache, and with the tools, which a
   * load does not unpack. Describes the runtime jar, if one is used.
   */
  Optional<Wire> runtime(Care care);

  /** Returns the address through which its Python calls a {@link Callback}. */
  long callbackAddress();

  /**
   * Takes over a reference that Python has handed over.
   *
   * @param reload null if the model cannot be loaded again
   */
  ModelRef adopt(long id, ModelRef.@Nullable Reload reload);

  /** Has the step done on each host that replaces this one, before anything is loaded there. */
  void repeatAfterRestart(Consumer<Host> step);

  /** Returns false once its process has ended. */
  boolean isAlive();

  /** Counts the live models, TensorFlow handles and bytes. */
  long[] stats();

  /** Says whether a path means the same file to it as to this JVM. */
  boolean sharesFiles();

  /** Reads one of its files. */
  InputStream open(URI file) throws IOException;

  /** Writes one of its files. */
  OutputStream create(URI file) throws IOException;
}
