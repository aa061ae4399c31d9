package savedmodel.gateway.spark;

import java.lang.reflect.Array;
import java.math.BigDecimal;
import savedmodel.gateway.DataType;
import savedmodel.gateway.Tensor;

/**
 * Collects elements of one type in a flat array, which grows and serves batch after batch. It
 * belongs to one task's thread.
 */
final class Values {
  /** Names the kinds of array, each with the bytes that an element counts for in a batch. */
  enum Type {
    FLOATS(DataType.FLOAT32, float.class, 4),
    DOUBLES(DataType.FLOAT64, double.class, 8),
    LONGS(DataType.INT64, long.class, 8),
    BOOLEANS(DataType.BOOL, boolean.class, 1),
    /** The width is that of TensorFlow's cell for a string. */
    BYTES(DataType.STRING, byte[].class, 24);

    private final DataType dataType;
    private final Class<?> element;
    private final int width;

    Type(DataType dataType, Class<?> element, int width) {
      this.dataType = dataType;
      this.element = element;
      this.width = width;
    }
  }

  private final Type type;
  private Object array;
  private int capacity;
  private int size;
  private long stringBytes;

  Values(Type type) {
    this.type = type;
    this.array = Array.newInstance(type.element, 0);
  }

  int size() {
    return size;
  }

  long bytes() {
    return (long) size * type.width + stringBytes;
  }

  /**
   * Appends a boxed number, a boolean or a string's bytes, as the type requires.
   *
   * @throws ArithmeticException for a decimal that is not a long
   */
  void add(Object value) {
    reserve(1);
    if (array instanceof float[] floats) {
      floats[size] = (Float) value;
    } else if (array instanceof double[] doubles) {
      doubles[size] = ((Number) value).doubleValue();
    } else if (array instanceof long[] longs) {
      longs[size] =
          value instanceof BigDecimal exact ? exact.longValueExact() : ((Number) value).longValue();
    } else if (array instanceof boolean[] booleans) {
      booleans[size] = (Boolean) value;
    } else {
      ((byte[][]) array)[size] = (byte[]) value;
      stringBytes += ((byte[]) value).length;
    }
    size++;
  }

  void addAll(double[] doubles) {
    reserve(doubles.length);
    System.arraycopy(doubles, 0, array, size, doubles.length);
    size += doubles.length;
  }

  void truncate(int length) {
    if (array instanceof byte[][] strings) {
      for (int i = length; i < size; i++) {
        stringBytes -= strings[i].length;
        strings[i] = null;
      }
    }
    size = length;
  }

  /** Returns the elements as a tensor. It may use the same array, so the next change spoils it. */
  Tensor toTensor(long... shape) {
    return Tensor.of(type.dataType, size == capacity ? array : copy(size), shape);
  }

  private void reserve(int more) {
    if (more > capacity - size) {
      capacity = Math.max(Math.addExact(size, more), 2 * capacity);
      array = copy(capacity);
    }
  }

  private Object copy(int length) {
    Object copy = Array.newInstance(type.element, length);
    System.arraycopy(array, 0, copy, 0, size);
    return copy;
  }
}
