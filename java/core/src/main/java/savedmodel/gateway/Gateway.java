package savedmodel.gateway;

import java.util.List;
import savedmodel.gateway.internal.process.Hosts;
import savedmodel.gateway.internal.process.Server;

/** Reports on what belongs to the whole process. Any thread may ask. */
public final class Gateway {
  private Gateway() {}

  /**
   * Counts what is alive in the native core, for Java and Python together.
   *
   * @param models the loaded graphs, with each version of a watched model that is still in use
   * @param handles TensorFlow's objects: sessions, graphs, tensors and the like
   * @param nativeBytes the saved size of each live model's graph and variables, plus input tensors
   */
  public record Stats(long models, long handles, long nativeBytes) {}

  /**
   * {@return what is alive in the native core now} All is zero once every model has been closed.
   */
  public static Stats stats() {
    long[] counts = Hosts.current().stats();
    return new Stats(counts[0], counts[1], counts[2]);
  }

  /**
   * {@return the version of the TensorFlow that runs models, such as "2.21.0"} Asking starts the
   * runtime.
   */
  public static String tensorFlowVersion() {
    return Hosts.current().tensorFlowVersion();
  }

  /**
   * Runs a command for whoever deploys the application, and ends the JVM with its status.
   *
   * @param arguments {@code doctor}, with any models to load, checks all that this classpath needs;
   *     {@code unpack} fills the cache, so that it can then be used read-only; {@code inspect},
   *     {@code run}, {@code profile} and {@code tune} are those of the command {@code gateway}, and
   *     need gateway-fast beside a runtime jar; {@code stdio} runs models for the JVM that has
   *     started this one
   */
  public static void main(String[] arguments) {
    List<String> words = List.of(arguments);
    System.exit(
        words.equals(List.of("stdio")) ? Server.run() : new Commands(System.out).run(words));
  }
}
