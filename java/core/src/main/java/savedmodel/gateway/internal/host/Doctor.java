package savedmodel.gateway.internal.host;

import savedmodel.gateway.GatewayException;

/** {@code gateway doctor} runs this, to see whether a JVM can start the runtime. */
final class Doctor {
  private Doctor() {}

  public static void main(String[] arguments) {
    try {
      System.out.println(EmbeddedHost.ONE.tensorFlowVersion());
    } catch (GatewayException e) {
      System.err.println(e.getMessage());
      System.exit(1);
    }
  }
}
