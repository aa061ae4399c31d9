package savedmodel.gateway;

import java.util.Locale;
import savedmodel.gateway.internal.values.Texts;

/** Names the type of a tensor's elements. Each constant says which array holds them. */
public enum DataType {
  /** Half-precision floats lie as their bits in a {@code short[]}. */
  FLOAT16(19, short[].class),
  /** Brain floats lie as their bits in a {@code short[]}. */
  BFLOAT16(14, short[].class),
  /** The values lie in a {@code float[]}. */
  FLOAT32(1, float[].class),
  /** The values lie in a {@code double[]}. */
  FLOAT64(2, double[].class),
  /** The values lie in a {@code byte[]}. */
  INT8(6, byte[].class),
  /** The values lie in a {@code short[]}. */
  INT16(5, short[].class),
  /** The values lie in an {@code int[]}. */
  INT32(3, int[].class),
  /** The values lie in a {@code long[]}. */
  INT64(9, long[].class),
  /** The bits lie in a {@code byte[]}, where large values look negative. */
  UINT8(4, byte[].class),
  /** The bits lie in a {@code short[]}, where large values look negative. */
  UINT16(17, short[].class),
  /** The bits lie in an {@code int[]}, where large values look negative. */
  UINT32(22, int[].class),
  /** The bits lie in a {@code long[]}, where large values look negative. */
  UINT64(23, long[].class),
  /** Real and imaginary parts lie in turn in a {@code float[]}. */
  COMPLEX64(8, float[].class),
  /** Real and imaginary parts lie in turn in a {@code double[]}. */
  COMPLEX128(18, double[].class),
  /** The values lie in a {@code boolean[]}. */
  BOOL(10, boolean[].class),
  /** The values are byte strings, which need not be text. */
  STRING(7, Texts.class),
  /** This stands for a resource, a variant or another type that cannot enter or leave a graph. */
  OTHER(0, Void.class);

  private static final DataType[] BY_NUMBER = new DataType[24];

  static {
    for (DataType type : values()) {
      BY_NUMBER[type.number] = type;
    }
  }

  /** This is its number in TensorFlow's {@code DataType}. */
  final int number;

  final Class<?> storage;

  DataType(int number, Class<?> storage) {
    this.number = number;
    this.storage = storage;
  }

  static DataType of(long number) {
    DataType found = number < BY_NUMBER.length ? BY_NUMBER[(int) number] : null;
    return found == null ? OTHER : found;
  }

  /** Says how many elements of its array make one value. */
  int width() {
    return this == COMPLEX64 || this == COMPLEX128 ? 2 : 1;
  }

  String label() {
    return name().toLowerCase(Locale.ROOT);
  }
}
