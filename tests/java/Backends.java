import savedmodel.gateway.GatewayException;
import savedmodel.gateway.SavedModelBundle;

/** TUNED STALE VERSIONS: prints the backends of each, and what requiring the stale tuning does. */
public final class Backends {
  private Backends() {}

  private static void show(SavedModelBundle loaded) {
    try (SavedModelBundle model = loaded) {
      System.out.println(model.status().backends() + " " + model.status().fallback().orElse("-"));
    }
  }

  public static void main(String[] arguments) {
    show(SavedModelBundle.loader(arguments[0]).requireTuned().load());
    show(SavedModelBundle.load(arguments[1]));
    try {
      show(SavedModelBundle.loader(arguments[1]).requireTuned().load());
    } catch (GatewayException e) {
      System.out.println(e.reason());
    }
    show(SavedModelBundle.loader(arguments[2]).requireTuned().watch());
  }
}
