package savedmodel.gateway;

import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Map;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Wire;
import savedmodel.gateway.internal.load.ModelSource;
import savedmodel.gateway.internal.load.OpPacks;
import savedmodel.gateway.internal.load.Place;
import savedmodel.gateway.internal.process.Hosts;

/**
 * Imports and loads graphs that are in memory. It is public only for gateway-tfjava, and may change
 * in any release. {@code gateway/_java/graphs.py} is the other end.
 */
public final class GraphImport {
  private static final String NAME = "imported graph";

  /** Writes a serialized {@code SavedModel} message, as often as it is asked to. */
  public interface Message {
    /**
     * Writes the message.
     *
     * @param out a temporary file, which the caller closes
     * @throws IOException if the file cannot be written
     */
    void writeTo(OutputStream out) throws IOException;
  }

  private final Wire reply;

  private GraphImport(Wire reply) {
    this.reply = reply;
  }

  /**
   * Has TensorFlow import GraphDefs into one graph, after finding their ops as a load does.
   *
   * @param graphs a SavedModel that has a meta graph for each, in order
   * @param prefix what to put before the names of the last one's nodes, or an empty string
   * @return the outcome, which holds nothing native
   */
  public static GraphImport of(Message graphs, String prefix) {
    try (Place place = ModelSource.ofGraphFile(NAME, graphs::writeTo)) {
      Host host = Hosts.current();
      Map<String, ?> fields = Map.of("path", place.on(host), "label", NAME, "prefix", prefix);
      return new GraphImport(OpPacks.request(host, "import_graph", fields));
    }
  }

  /**
   * {@return a loader whose temporary copy of the model lasts only as long as each load}
   *
   * @param model a SavedModel that has no variables and no assets
   */
  public static SavedModelBundle.Loader loader(Message model) {
    return new SavedModelBundle.Loader(NAME, () -> ModelSource.ofGraphFile(NAME, model::writeTo));
  }

  /** {@return the whole graph, as a serialized {@code GraphDef}} */
  public byte[] graphDef() {
    return reply.get("graph").bytes();
  }

  /**
   * {@return a serialized {@code GraphDef} that describes the last meta graph's nodes} The list in
   * a node's attribute "outputs" has their types and shapes. The attributes "input NAME" and
   * "output NAME" have the number of tensors in each argument of its op.
   */
  public byte[] outline() {
    return reply.get("outline").bytes();
  }

  /**
   * {@return the nodes that the last meta graph asks to be run after its variables are restored}
   */
  public List<String> initOps() {
    return reply.get("init_ops").texts();
  }
}
