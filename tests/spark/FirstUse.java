import java.util.List;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.spark.SavedModelTransformer;

/**
 * Tries each way to come by a transformer, and prints what became of it, for releases_suite.py. It
 * has no session, so a refusal shows that the release is checked before any work.
 */
public class FirstUse {
  public static void main(String[] args) {
    List<Runnable> ways =
        List.of(
            () -> new SavedModelTransformer(),
            () -> new SavedModelTransformer("uid"),
            () -> SavedModelTransformer.read());
    for (Runnable way : ways) {
      try {
        way.run();
        System.out.println("accepted");
      } catch (GatewayException e) {
        System.out.println(e.code() + ": " + e.getMessage());
      }
    }
  }
}
