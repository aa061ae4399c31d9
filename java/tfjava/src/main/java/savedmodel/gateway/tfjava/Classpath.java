package savedmodel.gateway.tfjava;

import java.net.URL;
import org.jspecify.annotations.Nullable;

/**
 * Notices the real TensorFlow Java, whose classes would be mixed with this module's. It is public
 * only for this module's other packages.
 */
public final class Classpath {
  /** This is the error to report, or null if the real library is absent. */
  static final @Nullable String CONFLICT = conflict();

  private Classpath() {}

  private static @Nullable String conflict() {
    // Every release of the real library has this class, and this module does not.
    URL real = Classpath.class.getClassLoader().getResource("org/tensorflow/Graph.class");
    return real == null
        ? null
        : "Both gateway-tfjava and TensorFlow Java are on the classpath, and they define the same "
            + "classes. Remove or exclude org.tensorflow:tensorflow-core-platform and "
            + "org.tensorflow:tensorflow-core-api. TensorFlow Java was found at "
            + real;
  }

  /**
   * Refuses to go on beside the real library. A static initializer would give the message only
   * once, so each entry point calls this instead.
   *
   * @throws IllegalStateException if both libraries are on the classpath
   */
  public static void check() {
    if (CONFLICT != null) {
      throw new IllegalStateException(CONFLICT);
    }
  }
}
