import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.tensorflow.Graph;
import org.tensorflow.SavedModelBundle;
import org.tensorflow.Session;
import org.tensorflow.Tensor;
import org.tensorflow.ndarray.NdArray;
import org.tensorflow.ndarray.NdArrays;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.ndarray.buffer.DataBuffers;
import org.tensorflow.proto.GraphDef;
import org.tensorflow.types.TFloat32;
import org.tensorflow.types.TFloat64;
import org.tensorflow.types.TInt32;
import org.tensorflow.types.TInt64;
import org.tensorflow.types.TString;
import org.tensorflow.types.TUint8;

/** Makes the calls that the source of MLeap's TensorFlow module makes. */
final class MleapCases {
  private MleapCases() {}

  static void run(Path models, Path scratch) {
    Parity.gives("MLeap's tensors", () -> tensors().map(MleapCases::read).toList());
    Parity.gives("MLeap's graph format", () -> fromGraph(models.resolve("frozen/table/graph.pb")));
    Parity.gives(
        "MLeap's saved_model format",
        () -> fromBundle(models.resolve("frozen/unsigned"), scratch.resolve("unzipped")));
  }

  private static Stream<Tensor> tensors() {
    Shape two = Shape.of(2, 1);
    NdArray<byte[]> bytes = NdArrays.ofObjects(byte[].class, two);
    bytes.scalars().forEachIndexed((at, cell) -> cell.setObject(new byte[] {(byte) at[0]}));
    return Stream.of(
        TUint8.tensorOf(two, DataBuffers.of(new byte[] {1, 2}, true, false)),
        TInt32.tensorOf(two, DataBuffers.of(new int[] {3, 4}, true, false)),
        TInt64.tensorOf(two, DataBuffers.of(new long[] {5, 6}, true, false)),
        TFloat32.tensorOf(Shape.of(), DataBuffers.of(new float[] {7}, true, false)),
        TFloat64.tensorOf(two, DataBuffers.of(new double[] {8, 9}, true, false)),
        TString.tensorOfBytes(bytes));
  }

  /** Reads numbers in both ways that its releases have used: into a buffer, and as raw data. */
  private static Object read(Tensor tensor) {
    int size = (int) tensor.shape().size();
    if (tensor instanceof TString strings) {
      List<Object> found = new ArrayList<>();
      strings.asBytes().scalars().forEachIndexed((at, cell) -> found.add(cell.getObject()));
      return found;
    }
    var raw = tensor.asRawTensor().data();
    if (tensor instanceof TUint8 typed) {
      byte[][] both = new byte[2][size];
      typed.copyTo(DataBuffers.of(ByteBuffer.wrap(both[0])));
      raw.read(both[1]);
      return both;
    } else if (tensor instanceof TInt32 typed) {
      int[][] both = new int[2][size];
      typed.copyTo(DataBuffers.of(IntBuffer.wrap(both[0])));
      raw.asInts().read(both[1]);
      return both;
    } else if (tensor instanceof TInt64 typed) {
      long[][] both = new long[2][size];
      typed.copyTo(DataBuffers.of(LongBuffer.wrap(both[0])));
      raw.asLongs().read(both[1]);
      return both;
    } else if (tensor instanceof TFloat32 typed) {
      float[][] both = new float[2][size];
      typed.copyTo(DataBuffers.of(FloatBuffer.wrap(both[0])));
      raw.asFloats().read(both[1]);
      return both;
    }
    double[][] both = new double[2][size];
    ((TFloat64) tensor).copyTo(DataBuffers.of(DoubleBuffer.wrap(both[0])));
    raw.asDoubles().read(both[1]);
    return both;
  }

  private static Object fromGraph(Path file) throws IOException {
    Graph graph = new Graph();
    graph.importGraphDef(GraphDef.parseFrom(Files.readAllBytes(file)));
    Session session = new Session(graph);
    session.runner().addTarget("init_all_tables").run();
    NdArray<String> words = NdArrays.ofObjects(String.class, Shape.of(1)).setObject("b", 0);
    return answerAndClose(session, graph, TString.tensorOf(words));
  }

  /** MLeap removes the folder after the load, and keeps only the session and the graph. */
  private static Object fromBundle(Path model, Path copy) throws IOException {
    try (Stream<Path> files = Files.walk(model)) {
      for (Path file : files.toList()) {
        Files.copy(file, copy.resolve(model.relativize(file).toString()));
      }
    }
    SavedModelBundle bundle = SavedModelBundle.load(copy.toString());
    try (Stream<Path> files = Files.walk(copy)) {
      files.sorted(Comparator.reverseOrder()).forEach(file -> file.toFile().delete());
    }
    Session session = bundle.session();
    Graph graph = bundle.graph();
    bundle = null;
    System.gc();
    return answerAndClose(session, graph, TFloat32.vectorOf(2));
  }

  private static Object answerAndClose(Session session, Graph graph, Tensor input) {
    List<Object> found = new ArrayList<>();
    for (Map.Entry<String, Tensor> entry : session.runner().feed("x", input).fetch("y").run()) {
      found.add(read(entry.getValue()));
      entry.getValue().close();
    }
    found.add(graph.operation("y").type());
    for (int time = 0; time < 2; time++) { // its finalizer closes both again
      session.close();
      graph.close();
    }
    return found;
  }
}
