package savedmodel.gateway.bench;

import java.io.IOException;
import java.lang.reflect.Array;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** Reads a model's path, inputs and the right answer from a folder that bench/export.py wrote. */
final class Workload {
  final String model;
  final List<Input> inputs = new ArrayList<>();
  final String[] fetches;
  private final List<String> expected;

  /** Reads a folder. The system property "model" can name another model, such as a tuned copy. */
  Workload(Path folder) throws IOException {
    model = System.getProperty("model", Files.readString(folder.resolve("model")));
    fetches = Files.readString(folder.resolve("fetches")).split(" ", -1);
    expected = Files.readAllLines(folder.resolve("expected"));
    for (Path each = folder; Files.exists(each); each = each.resolve("next")) {
      inputs.add(new Input(each));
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
    Object got = caller.get();
    boolean right = Array.getLength(got) == expected.size();
    for (int i = 0; right && i < expected.size(); i++) {
      Object item = Array.get(got, i);
      right =
          item instanceof Number number
              ? Math.abs(number.doubleValue() - Double.parseDouble(expected.get(i)))
                  <= 1e-3 * (1 + Math.abs(number.doubleValue()))
              : item.equals(expected.get(i));
    }
    if (!right) {
      throw new IllegalStateException(contender + " gave a wrong answer for " + model);
    }
    return caller;
  }
}
