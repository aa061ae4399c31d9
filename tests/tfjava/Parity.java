import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import org.tensorflow.Result;
import org.tensorflow.Tensor;
import org.tensorflow.ndarray.NdArray;
import org.tensorflow.types.family.TType;

/** Prints "name, tab, outcome" for each case. It is compiled against either library. */
public final class Parity {
  private Parity() {}

  /** Takes the folder of the test models, an empty one to write in, and ExportFromJava's model. */
  public static void main(String[] args) throws IOException {
    Path models = Path.of(args[0]);
    Path scratch = Path.of(args[1]);
    Path fromJava = Path.of(args[2]);
    TensorCases.run();
    ModelCases.run(models, scratch);
    GraphCases.run(models, fromJava);
    ImportCases.run(models, scratch.resolve("imports"), fromJava);
    MleapCases.run(models, scratch);
    PathCases.run(models, scratch.resolve("paths"));
    CheckpointCases.run(models, scratch.resolve("checkpoints"));
    Exchange.write(models, scratch, fromJava);
    DifferenceCases.run(models);
  }

  /** A case that must succeed. */
  static void gives(String name, Callable<Object> body) {
    try {
      print(name, show(body.call()));
    } catch (Exception e) {
      print(name, "BROKEN " + e);
    }
  }

  /** A case whose outcome is the class of its exception. The message follows in a third column. */
  static void fails(String name, Callable<Object> body) {
    try {
      print(name, "gave " + show(body.call()));
    } catch (Exception | LinkageError e) {
      print(name, "threw " + e.getClass().getName() + "\t" + e.getMessage());
    }
  }

  private static void print(String name, String outcome) {
    StringBuilder line = new StringBuilder();
    for (char c : (name + "\t" + outcome).toCharArray()) {
      line.append(c == '\t' || (c >= ' ' && c < 127) ? c : String.format("\\u%04x", (int) c));
    }
    System.out.println(line);
  }

  static String show(Object value) {
    if (value instanceof Result result) {
      try (result) {
        StringBuilder text = new StringBuilder();
        result.forEach(entry -> text.append(entry.getKey() + "=" + show(entry.getValue()) + ";"));
        return text.toString();
      }
    }
    if (value instanceof NdArray<?> array) {
      String type = value instanceof TType typed ? describe(typed) : "";
      Object elements = array.size() == 0 ? List.of() : array.streamOfObjects().toList();
      return type + array.shape() + " " + show(elements);
    }
    if (value instanceof List<?> list) {
      return list.stream().map(Parity::show).toList().toString();
    }
    if (value instanceof Tensor) {
      return "raw";
    }
    String nested = Arrays.deepToString(new Object[] {value});
    return nested.substring(1, nested.length() - 1);
  }

  private static String describe(TType tensor) {
    return String.format(
        "%s %s %dB ", tensor.type().getSimpleName(), tensor.dataType(), tensor.numBytes());
  }
}
