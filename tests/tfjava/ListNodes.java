import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.tensorflow.Graph;
import org.tensorflow.proto.GraphDef;

/** Prints the nodes of a GraphDef file. */
public final class ListNodes {
  private ListNodes() {}

  public static void main(String[] args) throws IOException {
    try (Graph graph = new Graph()) {
      graph.importGraphDef(GraphDef.parseFrom(Files.readAllBytes(Path.of(args[0]))));
      graph.operations().forEachRemaining(System.out::println);
    }
  }
}
