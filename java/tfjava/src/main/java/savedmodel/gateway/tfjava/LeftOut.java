package savedmodel.gateway.tfjava;

/** Refuses what the bridge does not do. It is public only for this module's other packages. */
public final class LeftOut {
  private LeftOut() {}

  /**
   * {@return the exception for a method that exists only so that compiled libraries link}
   *
   * @param method its class and name
   */
  public static UnsupportedOperationException refusal(String method) {
    return new UnsupportedOperationException(
        method
            + " is not available: gateway-tfjava runs models, and cannot build, train or export a"
            + " graph, or run eager ops. Do that step in Python, or in a separate JVM that has"
            + " TensorFlow Java, and load its SavedModel or GraphDef here.");
  }
}
