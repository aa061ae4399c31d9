package savedmodel.gateway.bench;

import java.io.IOException;
import java.lang.reflect.Array;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Reads a model's path, inputs and the right answer from a folder that bench/export.py wrote. */
final class Workload {
  final String model;
  final List<Input> inputs = new ArrayList<>();
  final String[] fetches;
  private final List<String> expected;
  private double[] numbers; // those lines, once they have been needed as numbers

  /** Reads a folder. The system property "model" can name another model, such as a tuned copy. */
  Workload(Path folder) throws IOException {
    model = System.getProperty("model", Files.readString(folder.resolve("model")));
    fetches = Files.readString(folder.resolve("fetches")).split(" ", -1);
    expected = Files.readAllLines(folder.resolve("expected"));
    for (Path each = folder; Files.exists(each); each = each.resolve("next")) {
      inputs.add(new Input(each));
    }
  }

  private Workload(Workload whole, int row) {
    model = whole.model;
    fetches = whole.fetches;
    int size = whole.expected.size() / (int) whole.inputs.get(0).shape[0];
    expected = whole.expected.subList(row * size, (row + 1) * size);
    whole.inputs.forEach(input -> inputs.add(new Input(input, row)));
    parse();
  }

  private void parse() {
    numbers = new double[expected.size()];
    for (int i = 0; i < numbers.length; i++) {
      numbers[i] = Double.parseDouble(expected.get(i));
    }
  }

  /** Loads the model, and checks a first call. The supplier gives the output as a plain array. */
  Supplier<Object> start(String contender) {
    Supplier<Object> caller =
        contender.equals("gateway")
            ? GatewayCaller.of(this)
            : contender.startsWith("onnx")
                ? OnnxCaller.of(this, contender)
                : TensorFlowJavaCaller.of(this, contender);
    check(caller.get());
    return caller;
  }

  /** Throws unless a plain array has the right answer. */
  void check(Object got) {
    if (numbers == null && !(got instanceof String[])) {
      parse();
    }
    boolean right = Array.getLength(got) == expected.size();
    for (int i = 0; right && i < expected.size(); i++) {
      if (got instanceof String[] texts) {
        right = texts[i].equals(expected.get(i));
      } else {
        double value = got instanceof float[] floats ? floats[i] : (double) ((long[]) got)[i];
        right = Math.abs(value - numbers[i]) <= 1e-3 * (1 + Math.abs(value));
      }
    }
    if (!right) {
      throw new IllegalStateException("A wrong answer came from " + model);
    }
  }

  /** Divides a workload of numbers into one for each of its rows. */
  List<Workload> rows() {
    return IntStream.range(0, (int) inputs.get(0).shape[0])
        .mapToObj(row -> new Workload(this, row))
        .toList();
  }
}
