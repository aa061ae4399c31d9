import java.io.IOException;
import java.lang.ref.Reference;
import java.util.List;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.internal.runtime.Care;
import savedmodel.gateway.internal.runtime.Layer;
import savedmodel.gateway.internal.runtime.Machine;
import savedmodel.gateway.internal.runtime.RuntimeJar;
import savedmodel.gateway.internal.runtime.Store;

/** CARE [wait]: has the runtime unpacked, prints its folder or the failure, and starts nothing. */
public final class Unpacks {
  private Unpacks() {}

  public static void main(String[] arguments) throws IOException {
    try {
      List<Layer> layers = new RuntimeJar(null).layers(Machine.platform());
      Store store = Store.open(layers, Care.valueOf(arguments[0]));
      System.out.println(store.folder(layers.get(0)));
      if (arguments.length > 1) {
        System.in.readAllBytes();
      }
      Reference.reachabilityFence(store);
    } catch (GatewayException e) {
      System.out.println(e.code() + ": " + e.getMessage());
    }
  }
}
