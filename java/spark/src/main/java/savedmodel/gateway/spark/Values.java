package savedmodel.gateway.spark;

import java.lang.reflect.Array;
import java.math.BigDecimal;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.IntegerType;
import org.apache.spark.sql.types.LongType;
import org.apache.spark.sql.types.ShortType;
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
   * Appends a cell of a row or of an array. A string goes as its bytes, since neither Spark nor
   * TensorFlow promises UTF-8.
   *
   * @param kind the cell's type in Spark, for which {@link InputColumn} chose this array's type
   * @throws ArithmeticException for a decimal that is not a long
   */
  void add(SpecializedGetters cells, int index, org.apache.spark.sql.types.DataType kind) {
    reserve(1);
    if (array instanceof float[] floats) {
      floats[size] = cells.getFloat(index);
    } else if (array instanceof double[] doubles) {
      doubles[size] = doubleAt(cells, index, kind);
    } else if (array instanceof long[] longs) {
      longs[size] = longAt(cells, index, kind);
    } else if (array instanceof boolean[] booleans) {
      booleans[size] = cells.getBoolean(index);
    } else {
      byte[] bytes =
          kind instanceof BinaryType
              ? cells.getBinary(index)
              : cells.getUTF8String(index).getBytes();
      ((byte[][]) array)[size] = bytes;
      stringBytes += bytes.length;
    }
    size++;
  }

  /** Appends a length or an index to an array of longs. */
  void add(long number) {
    reserve(1);
    ((long[]) array)[size++] = number;
  }

  private static double doubleAt(
      SpecializedGetters cells, int index, org.apache.spark.sql.types.DataType kind) {
    if (kind instanceof DecimalType decimal) {
      return decimalAt(cells, index, decimal).doubleValue();
    }
    return kind instanceof DoubleType
        ? cells.getDouble(index)
        : (double) longAt(cells, index, kind);
  }

  private static long longAt(
      SpecializedGetters cells, int index, org.apache.spark.sql.types.DataType kind) {
    if (kind instanceof DecimalType decimal) {
      return decimalAt(cells, index, decimal).longValueExact();
    }
    if (kind instanceof LongType) {
      return cells.getLong(index);
    }
    if (kind instanceof IntegerType) {
      return cells.getInt(index);
    }
    return kind instanceof ShortType ? cells.getShort(index) : cells.getByte(index);
  }

  private static BigDecimal decimalAt(SpecializedGetters cells, int index, DecimalType kind) {
    return cells.getDecimal(index, kind.precision(), kind.scale()).toJavaBigDecimal();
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
