package savedmodel.gateway.bench;

import java.io.IOException;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;

/** Reads a model's path, an input and the right answer from a folder that bench/export.py wrote. */
final class Workload {
  final String model;
  final String input;
  final String feed;
  final String[] fetches;
  final long[] shape;

  /** The input is here if it is numbers, and otherwise this is null. */
  final float[] floats;

  /** The input is here if it is strings, and otherwise this is null. */
  final String[] texts;

  private final List<String> expected;

  /** Reads a folder. The system property "model" can name another model, such as a tuned copy. */
  Workload(Path folder) throws IOException {
    model = System.getProperty("model", Files.readString(folder.resolve("model")));
    input = Files.readString(folder.resolve("input"));
    feed = Files.readString(folder.resolve("feed"));
    fetches = Files.readString(folder.resolve("fetches")).split(" ", -1);
    shape =
        Arrays.stream(Files.readString(folder.resolve("shape")).split(" ", -1))
            .mapToLong(Long::parseLong)
            .toArray();
    expected = Files.readAllLines(folder.resolve("expected"));
    if (Files.exists(folder.resolve("texts"))) {
      texts = Files.readAllLines(folder.resolve("texts")).toArray(new String[0]);
      floats = null;
    } else {
      FloatBuffer read =
          ByteBuffer.wrap(Files.readAllBytes(folder.resolve("floats")))
              .order(ByteOrder.LITTLE_ENDIAN)
              .asFloatBuffer();
      floats = FloatBuffer.allocate(read.capacity()).put(read).array();
      texts = null;
    }
  }

  /** Loads the model, and checks a first call. The supplier gives the output as a plain array. */
  Supplier<Object> start(String contender) {
    Supplier<Object> caller =
        contender.equals("gateway")
            ? GatewayCaller.of(this)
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
