package savedmodel.gateway.bench;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** Reads one input of a workload from its folder. Of its three arrays, two are null. */
final class Input {
  final String name;
  final String feed;
  final long[] shape;
  final float[] floats;
  final int[] ints;
  final String[] texts;

  Input(Path folder) throws IOException {
    name = Files.readString(folder.resolve("input"));
    feed = Files.readString(folder.resolve("feed"));
    shape =
        Arrays.stream(Files.readString(folder.resolve("shape")).split(" ", -1))
            .mapToLong(Long::parseLong)
            .toArray();
    int size = (int) Arrays.stream(shape).reduce(1, (a, b) -> a * b);
    Path file = folder.resolve("floats");
    floats =
        Files.exists(file)
            ? FloatBuffer.allocate(size).put(bytes(file).asFloatBuffer()).array()
            : null;
    file = folder.resolve("ints");
    ints =
        Files.exists(file) ? IntBuffer.allocate(size).put(bytes(file).asIntBuffer()).array() : null;
    file = folder.resolve("texts");
    texts = Files.exists(file) ? Files.readAllLines(file).toArray(new String[0]) : null;
  }

  /** Takes one row of an input of numbers. */
  Input(Input whole, int row) {
    name = whole.name;
    feed = whole.feed;
    shape = whole.shape.clone();
    shape[0] = 1;
    int size = (int) Arrays.stream(shape).reduce(1, (a, b) -> a * b);
    floats =
        whole.floats == null
            ? null
            : Arrays.copyOfRange(whole.floats, row * size, (row + 1) * size);
    ints = whole.ints == null ? null : Arrays.copyOfRange(whole.ints, row * size, (row + 1) * size);
    texts = null;
  }

  private static ByteBuffer bytes(Path file) throws IOException {
    return ByteBuffer.wrap(Files.readAllBytes(file)).order(ByteOrder.LITTLE_ENDIAN);
  }
}
