package savedmodel.gateway.internal.values;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import savedmodel.gateway.Complex;
import savedmodel.gateway.DataType;

/** Reads single elements from the array of a dense tensor, and nests them in lists. */
public final class Elements {
  /** A JVM may refuse an array that is longer than this. */
  public static final int MAX_LENGTH = Integer.MAX_VALUE - 8;

  private Elements() {}

  /** Reads an element of an integer type. A uint64 gives its bits. */
  public static long integer(DataType type, Object data, int i) {
    return switch (type) {
      case INT8 -> ((byte[]) data)[i];
      case INT16 -> ((short[]) data)[i];
      case INT32 -> ((int[]) data)[i];
      case UINT8 -> Byte.toUnsignedLong(((byte[]) data)[i]);
      case UINT16 -> Short.toUnsignedLong(((short[]) data)[i]);
      case UINT32 -> Integer.toUnsignedLong(((int[]) data)[i]);
      default -> ((long[]) data)[i];
    };
  }

  /** Reads an element of a floating-point type, or one part of a complex number. */
  public static double real(DataType type, Object data, int i) {
    return switch (type) {
      case FLOAT16 -> float16(((short[]) data)[i]);
      case BFLOAT16 -> Float.intBitsToFloat(((short[]) data)[i] << 16);
      case FLOAT32, COMPLEX64 -> ((float[]) data)[i];
      default -> ((double[]) data)[i];
    };
  }

  private static float float16(short bits) {
    int exponent = (bits >> 10) & 0x1f;
    int fraction = bits & 0x3ff;
    float size;
    if (exponent == 0x1f) {
      size = fraction == 0 ? Float.POSITIVE_INFINITY : Float.NaN;
    } else {
      size = Math.scalb((float) (exponent == 0 ? 2 * fraction : fraction + 0x400), exponent - 25);
    }
    return bits < 0 ? -size : size;
  }

  public static Object boxed(DataType type, Object data, int i) {
    return switch (type) {
      case FLOAT16, BFLOAT16, FLOAT32 -> Float.valueOf((float) real(type, data, i));
      case FLOAT64 -> Double.valueOf(real(type, data, i));
      case INT8, INT16, INT32, UINT8, UINT16 -> Integer.valueOf((int) integer(type, data, i));
      case INT64, UINT32 -> Long.valueOf(integer(type, data, i));
      case UINT64 -> new BigInteger(Long.toUnsignedString(integer(type, data, i)));
      case COMPLEX64, COMPLEX128 ->
          new Complex(real(type, data, 2 * i), real(type, data, 2 * i + 1));
      case BOOL -> Boolean.valueOf(((boolean[]) data)[i]);
      case STRING, OTHER -> ((Texts) data).text(i);
    };
  }

  /**
   * Compares the arrays of two dense tensors of one type and shape. Floats compare as {@link
   * Double#equals} does.
   */
  public static boolean equal(DataType type, Object data, Object other) {
    if (type == DataType.FLOAT16 || type == DataType.BFLOAT16) {
      // Their bits can differ although both are NaN.
      return IntStream.range(0, ((short[]) data).length)
          .allMatch(i -> Double.compare(real(type, data, i), real(type, other, i)) == 0);
    }
    return data instanceof Texts texts
        ? texts.contentEquals((Texts) other)
        : Objects.deepEquals(data, other);
  }

  /** Nests flat elements. A scalar stays a list of one. */
  public static List<Object> nest(List<Object> flat, long[] shape) {
    List<Object> level = flat;
    for (int axis = shape.length - 1; axis > 0; axis--) {
      int rows = Math.toIntExact(product(shape, axis));
      int length = Math.toIntExact(shape[axis]);
      List<Object> above = new ArrayList<>(rows);
      for (int row = 0; row < rows; row++) {
        above.add(new ArrayList<>(level.subList(row * length, (row + 1) * length)));
      }
      level = above;
    }
    return level;
  }

  /** Multiplies the first {@code rank} sizes. It gives -1 if one is negative, or on overflow. */
  public static long product(long[] shape, int rank) {
    long product = 1;
    boolean empty = false;
    for (int axis = 0; axis < rank; axis++) {
      long size = Math.max(shape[axis], 1);
      if (shape[axis] < 0 || product > Long.MAX_VALUE / size) {
        return -1;
      }
      empty |= shape[axis] == 0;
      product *= size;
    }
    return empty ? 0 : product;
  }
}
