package savedmodel.gateway.tfjava;

import java.net.URL;
import java.util.List;
import java.util.stream.Collectors;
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
    ClassLoader loader = Classpath.class.getClassLoader();
    // Every release of the real library has this class, and this module does not.
    List<URL> copies = loader.resources("org/tensorflow/Graph$Reference.class").distinct().toList();
    return copies.isEmpty()
        ? null
        : "Both gateway-tfjava and TensorFlow Java are on the classpath, and they define the same"
            + " classes."
            + copies.stream().map(Classpath::cure).collect(Collectors.joining());
  }

  /** Says what to do about one copy. Build tools name a jar after its artifact. */
  private static String cure(URL copy) {
    String place = copy.toString().replaceFirst("!?/org/tensorflow/Graph.*", "");
    String file = place.substring(place.lastIndexOf('/') + 1);
    String found = "\nTensorFlow Java was found in " + place + ". ";
    if (file.contains("tensorflow-api-")) {
      return found
          + "That is DJL's copy. Remove or exclude ai.djl.tensorflow:tensorflow-api, and"
          + " ai.djl.tensorflow:tensorflow-engine, which brings it in and cannot run on the bridge."
          + " To keep that engine, use gateway-core with -Dgateway.process=child in place of"
          + " gateway-tfjava.";
    }
    if (file.contains("libtensorflow-")) {
      return found
          + "Remove or exclude org.tensorflow:tensorflow and org.tensorflow:libtensorflow.";
    }
    String usual = "org.tensorflow:tensorflow-core-platform and org.tensorflow:tensorflow-core-api";
    return file.contains("tensorflow-core-api")
        ? found + "Remove or exclude " + usual + "."
        : found
            + "Remove it, or build it without "
            + usual
            + ", and without DJL's copy, ai.djl.tensorflow:tensorflow-api.";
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
