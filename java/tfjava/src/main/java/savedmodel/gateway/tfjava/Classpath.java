package savedmodel.gateway.tfjava;

import java.net.URL;
import org.jspecify.annotations.Nullable;

/** Internal. Notices the real TensorFlow Java, whose classes would be mixed with this module's. */
public final class Classpath {
  /** Null if there is none. */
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

  /** It throws from here, since a static initializer would give its message only once. */
  public static void check() {
    if (CONFLICT != null) {
      throw new IllegalStateException(CONFLICT);
    }
  }
}
