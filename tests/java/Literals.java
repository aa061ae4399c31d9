import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import savedmodel.gateway.DataType;
import savedmodel.gateway.Tensor;

/** What the generated table of cases spells its inputs with. */
public final class Literals {
  private Literals() {}

  public static List<Object> list(Object... items) {
    return Arrays.asList(items);
  }

  public static Map<String, Object> map(Object... keysAndValues) {
    Map<String, Object> map = new LinkedHashMap<>();
    for (int i = 0; i < keysAndValues.length; i += 2) {
      map.put((String) keysAndValues[i], keysAndValues[i + 1]);
    }
    return map;
  }

  public static byte[] hex(String digits) {
    return HexFormat.of().parseHex(digits);
  }

  /** A list that holds itself twice. */
  public static List<Object> endless() {
    List<Object> list = list(null, null);
    list.replaceAll(ignored -> list);
    return list;
  }

  /** Makes a list that holds an empty one, and then itself so many times. */
  public static List<Object> endlessAfterEmpty(int times) {
    List<Object> list = new ArrayList<>(List.of(List.of()));
    list.addAll(Collections.nCopies(times, list));
    return list;
  }

  /** From the bytes of a numpy array. */
  public static Tensor tensor(DataType type, String digits, long... shape) {
    ByteBuffer bytes = ByteBuffer.wrap(hex(digits)).order(ByteOrder.LITTLE_ENDIAN);
    int size = bytes.capacity();
    Object flat =
        switch (type) {
          case FLOAT32, COMPLEX64 ->
              FloatBuffer.allocate(size / 4).put(bytes.asFloatBuffer()).array();
          case FLOAT64, COMPLEX128 ->
              DoubleBuffer.allocate(size / 8).put(bytes.asDoubleBuffer()).array();
          case INT32, UINT32 -> IntBuffer.allocate(size / 4).put(bytes.asIntBuffer()).array();
          case INT64, UINT64 -> LongBuffer.allocate(size / 8).put(bytes.asLongBuffer()).array();
          case INT8, UINT8 -> bytes.array();
          case BOOL -> booleans(bytes.array());
          default -> ShortBuffer.allocate(size / 2).put(bytes.asShortBuffer()).array();
        };
    return Tensor.of(type, flat, shape);
  }

  private static boolean[] booleans(byte[] bytes) {
    boolean[] values = new boolean[bytes.length];
    for (int i = 0; i < bytes.length; i++) {
      values[i] = bytes[i] != 0;
    }
    return values;
  }
}
