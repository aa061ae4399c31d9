package savedmodel.gateway;

import static savedmodel.gateway.DataType.BFLOAT16;
import static savedmodel.gateway.DataType.BOOL;
import static savedmodel.gateway.DataType.COMPLEX128;
import static savedmodel.gateway.DataType.COMPLEX64;
import static savedmodel.gateway.DataType.FLOAT16;
import static savedmodel.gateway.DataType.FLOAT32;
import static savedmodel.gateway.DataType.FLOAT64;
import static savedmodel.gateway.DataType.INT16;
import static savedmodel.gateway.DataType.INT32;
import static savedmodel.gateway.DataType.INT64;
import static savedmodel.gateway.DataType.INT8;
import static savedmodel.gateway.DataType.STRING;
import static savedmodel.gateway.DataType.UINT16;
import static savedmodel.gateway.DataType.UINT32;
import static savedmodel.gateway.DataType.UINT8;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.values.Elements;
import savedmodel.gateway.internal.values.Flaw;
import savedmodel.gateway.internal.values.Texts;

/**
 * Holds a dense tensor, and is the supertype of ragged and sparse ones. It needs no closing, and
 * any number of threads may read it. It {@code equals} only itself: {@link #contentEquals} compares
 * values.
 *
 * <p>The factories take the elements flat, in row-major order, and then the shape. With no shape
 * they make a vector. A tensor of numbers shares its array with the caller, going in and coming
 * out, and never with a model: each call copies its inputs, and each result is a new copy. One over
 * a direct buffer has no array of its own, and is read out into a new one each time.
 */
public sealed class Tensor permits RaggedTensor, SparseTensor {
  private final DataType dataType;
  private final long[] shape;

  /** This is a primitive array, a direct buffer or {@link Texts}. It is null in a subclass. */
  private final @Nullable Object data;

  Tensor(DataType dataType, long[] shape, @Nullable Object data) {
    this.dataType = dataType;
    this.shape = shape;
    this.data = data;
  }

  /**
   * Makes a float32 tensor over the array, which it does not copy.
   *
   * @param flat the elements, in row-major order
   * @param shape the size of each dimension, or none for a vector
   * @return the tensor
   */
  public static Tensor of(float[] flat, long... shape) {
    return of(FLOAT32, flat, shape);
  }

  /**
   * Makes a float64 tensor over the array, which it does not copy.
   *
   * @param flat the elements, in row-major order
   * @param shape the size of each dimension, or none for a vector
   * @return the tensor
   */
  public static Tensor of(double[] flat, long... shape) {
    return of(FLOAT64, flat, shape);
  }

  /**
   * Makes an int32 tensor over the array, which it does not copy.
   *
   * @param flat the elements, in row-major order
   * @param shape the size of each dimension, or none for a vector
   * @return the tensor
   */
  public static Tensor of(int[] flat, long... shape) {
    return of(INT32, flat, shape);
  }

  /**
   * Makes an int64 tensor over the array, which it does not copy.
   *
   * @param flat the elements, in row-major order
   * @param shape the size of each dimension, or none for a vector
   * @return the tensor
   */
  public static Tensor of(long[] flat, long... shape) {
    return of(INT64, flat, shape);
  }

  /**
   * Makes a bool tensor over the array, which it does not copy.
   *
   * @param flat the elements, in row-major order
   * @param shape the size of each dimension, or none for a vector
   * @return the tensor
   */
  public static Tensor of(boolean[] flat, long... shape) {
    return of(BOOL, flat, shape);
  }

  /**
   * Makes a tensor of text, which it encodes as UTF-8.
   *
   * @param flat the strings, in row-major order
   * @param shape the size of each dimension, or none for a vector
   * @return the tensor
   */
  public static Tensor of(String[] flat, long... shape) {
    return of(STRING, flat, shape);
  }

  /**
   * Makes a tensor of binary strings, which it copies.
   *
   * @param flat the strings, in row-major order
   * @param shape the size of each dimension, or none for a vector
   * @return the tensor
   */
  public static Tensor of(byte[][] flat, long... shape) {
    return of(STRING, flat, shape);
  }

  /**
   * Makes a buffer that is aligned so that TensorFlow can read it in place.
   *
   * @param bytes its capacity
   * @return a direct buffer in native byte order
   */
  public static ByteBuffer allocateDirect(int bytes) {
    return DirectBuffers.allocate(bytes);
  }

  /**
   * Makes a tensor of any type. A buffer from {@link #allocateDirect} is read in place by a
   * signature that cannot keep its input, so leave it unchanged during a call.
   *
   * @param type the type of the elements
   * @param flat the array that {@link DataType} names for the type or, for numbers, a direct {@link
   *     ByteBuffer} whose remaining bytes they are
   * @param shape the size of each dimension, or none for a vector
   * @return the tensor
   * @throws GatewayException if the elements do not fit the type or the shape
   */
  public static Tensor of(DataType type, Object flat, long... shape) {
    Object data = flat;
    if (type == STRING && (flat instanceof String[] || flat instanceof byte[][])) {
      try {
        data = Texts.of((Object[]) flat);
      } catch (Flaw flaw) {
        throw GatewayException.invalid(
            "The strings have " + flaw.what + " at [" + flaw.index + "].");
      }
    } else if (flat instanceof ByteBuffer buffer) {
      data = DirectBuffers.view(type, buffer);
    } else if (!type.storage.isInstance(flat)) {
      throw GatewayException.invalid(
          "A tensor of "
              + type.label()
              + " is made from "
              + (type == STRING ? "String[] or byte[][]" : type.storage.getSimpleName())
              + ", not from "
              + (flat == null ? "null" : flat.getClass().getSimpleName())
              + ".");
    }
    int length = length(type, data);
    long[] dims = shape.length == 0 ? new long[] {length / type.width()} : shape.clone();
    long count = Elements.product(dims, dims.length);
    if (count < 0) {
      throw GatewayException.invalid(
          "No tensor can have shape "
              + Arrays.toString(dims)
              + ". Sizes must not be negative, and their product must fit a long.");
    }
    if (count > length || count * type.width() != length) {
      throw GatewayException.invalid(
          "Shape "
              + Arrays.toString(dims)
              + " holds "
              + count
              + " values of "
              + type.label()
              + ", but the array's length is "
              + length
              + ".");
    }
    return new Tensor(type, dims, data);
  }

  private static int length(DataType type, Object data) {
    if (data instanceof ByteBuffer buffer) {
      return buffer.capacity() / DirectBuffers.elementBytes(type);
    }
    return data instanceof Texts texts ? texts.size() : Array.getLength(data);
  }

  /**
   * Makes a tensor of rank 0.
   *
   * @param value a boxed number or boolean, a string or a {@code byte[]}
   * @return the tensor
   */
  public static Tensor scalar(Object value) {
    Tensor one;
    if (value instanceof Float number) {
      one = of(new float[] {number});
    } else if (value instanceof Integer number) {
      one = of(new int[] {number});
    } else {
      try {
        one = Leaves.of(new Object[] {value});
      } catch (Flaw flaw) {
        throw GatewayException.invalid("A scalar cannot be " + flaw.what + ".");
      }
    }
    return one.asScalar();
  }

  final Tensor asScalar() {
    return new Tensor(dataType, new long[0], data);
  }

  /** {@return the type of its elements, which says how to read them} */
  public final DataType dataType() {
    return dataType;
  }

  /** {@return a copy of the size of each dimension, with -1 for a ragged one} */
  public final long[] shape() {
    return shape.clone();
  }

  /**
   * Copies the elements into nested lists. They are Float, Double, Integer, Long (int64, uint32),
   * BigInteger (uint64), {@link Complex}, Boolean or String.
   *
   * @return a list for each dimension, or a list of one for a scalar
   * @throws GatewayException for a string that is not UTF-8: use {@link #toByteArrays}
   */
  public List<Object> toList() {
    int count = count();
    Object own = dense();
    List<Object> flat = new ArrayList<>(count);
    for (int i = 0; i < count; i++) {
      flat.add(Elements.boxed(dataType, own, i));
    }
    return Elements.nest(flat, shape);
  }

  /**
   * {@return the elements, flat} For float32 and complex64 this is the tensor's own array. It
   * widens float16 and bfloat16, and refuses other types.
   */
  public final float[] toFloatArray() {
    return floats("toFloatArray");
  }

  private float[] floats(String method) {
    if (dataType.storage == float[].class) {
      return (float[]) dense();
    }
    Object own = require(method, FLOAT16, BFLOAT16);
    float[] values = new float[count()];
    for (int i = 0; i < values.length; i++) {
      values[i] = (float) Elements.real(dataType, own, i);
    }
    return values;
  }

  /**
   * {@return the elements, flat} For float64 and complex128 this is the tensor's own array. It
   * widens the narrower floats, and refuses other types.
   */
  public final double[] toDoubleArray() {
    return doubles("toDoubleArray");
  }

  private double[] doubles(String method) {
    if (dataType.storage == double[].class) {
      return (double[]) dense();
    }
    Object own = require(method, FLOAT16, BFLOAT16, FLOAT32, COMPLEX64, COMPLEX128);
    double[] values = new double[count() * dataType.width()];
    Arrays.setAll(values, i -> Elements.real(dataType, own, i));
    return values;
  }

  /**
   * {@return the elements, flat} For int32, and the bits of uint32, this is the tensor's own array.
   * It widens narrower integers, and refuses other types.
   */
  public final int[] toIntArray() {
    return ints("toIntArray");
  }

  private int[] ints(String method) {
    if (dataType.storage == int[].class) {
      return (int[]) dense();
    }
    Object own = require(method, INT8, INT16, UINT8, UINT16);
    int[] values = new int[count()];
    Arrays.setAll(values, i -> (int) Elements.integer(dataType, own, i));
    return values;
  }

  /**
   * {@return the elements, flat} For int64, and the bits of uint64, this is the tensor's own array.
   * It widens narrower integers, and refuses other types.
   */
  public final long[] toLongArray() {
    return longs("toLongArray");
  }

  private long[] longs(String method) {
    if (dataType.storage == long[].class) {
      return (long[]) dense();
    }
    Object own = require(method, INT8, INT16, INT32, UINT8, UINT16, UINT32);
    long[] values = new long[count()];
    Arrays.setAll(values, i -> Elements.integer(dataType, own, i));
    return values;
  }

  /** {@return the tensor's own array, of int16 or of the bits of uint16, float16 or bfloat16} */
  public final short[] toShortArray() {
    return (short[]) require("toShortArray", INT16, UINT16, FLOAT16, BFLOAT16);
  }

  /** {@return the tensor's own array, of int8 or of the bits of uint8} */
  public final byte[] toByteArray() {
    return (byte[]) require("toByteArray", INT8, UINT8);
  }

  /** {@return the tensor's own array, if it is of bool} */
  public final boolean[] toBooleanArray() {
    return (boolean[]) require("toBooleanArray", BOOL);
  }

  /**
   * Decodes the strings.
   *
   * @return the text of each, flat
   * @throws GatewayException for one that is not UTF-8: use {@link #toByteArrays}
   */
  public final String[] toStringArray() {
    return strings("toStringArray");
  }

  private String[] strings(String method) {
    Texts texts = (Texts) require(method, STRING);
    String[] values = new String[texts.size()];
    Arrays.setAll(values, texts::text);
    return values;
  }

  /** {@return a copy of the exact bytes of each string, flat} */
  public final byte[][] toByteArrays() {
    Texts texts = (Texts) require("toByteArrays", STRING);
    byte[][] values = new byte[texts.size()][];
    Arrays.setAll(values, texts::bytes);
    return values;
  }

  /**
   * Copies the rows of a matrix, such as a batch of embeddings. The tensor may be ragged.
   *
   * @return an array for each row, with the elements that {@link #toFloatArray} gives
   * @throws GatewayException if the tensor is sparse, or does not have two dimensions
   */
  public final float[][] toFloatRows() {
    return rows("toFloatRows", Tensor::floats, float[][]::new);
  }

  /** {@return a copy of each row, as {@link #toFloatRows} and {@link #toDoubleArray} describe} */
  public final double[][] toDoubleRows() {
    return rows("toDoubleRows", Tensor::doubles, double[][]::new);
  }

  /** {@return a copy of each row, as {@link #toFloatRows} and {@link #toIntArray} describe} */
  public final int[][] toIntRows() {
    return rows("toIntRows", Tensor::ints, int[][]::new);
  }

  /** {@return a copy of each row, as {@link #toFloatRows} and {@link #toLongArray} describe} */
  public final long[][] toLongRows() {
    return rows("toLongRows", Tensor::longs, long[][]::new);
  }

  /** {@return a copy of each row of bool, as {@link #toFloatRows} describes} */
  public final boolean[][] toBooleanRows() {
    return rows("toBooleanRows", (all, method) -> all.require(method, BOOL), boolean[][]::new);
  }

  /** {@return each row as text, as {@link #toFloatRows} and {@link #toStringArray} describe} */
  public final String[][] toStringRows() {
    return rows("toStringRows", Tensor::strings, String[][]::new);
  }

  private <R> R[] rows(String method, BiFunction<Tensor, String, ?> read, IntFunction<R[]> make) {
    if (shape.length != 2 || this instanceof SparseTensor || shape[0] > Elements.MAX_LENGTH) {
      throw GatewayException.invalid(
          method
              + "() reads a dense or ragged tensor of two dimensions, and this is a "
              + this
              + ". Use "
              + (data == null ? "" : method.replace("Rows", "Array") + "() or ")
              + "toList().");
    }
    Tensor values = this instanceof RaggedTensor ragged ? ragged.flatValues() : this;
    Object flat = read.apply(values, method);
    long[] splits = rowSplits();
    R[] rows = make.apply(splits.length - 1);
    for (int row = 0; row < rows.length; row++) {
      int length = (int) (splits[row + 1] - splits[row]) * dataType.width();
      Object copy = Array.newInstance(flat.getClass().componentType(), length);
      System.arraycopy(flat, (int) splits[row] * dataType.width(), copy, 0, length);
      Array.set(rows, row, copy);
    }
    return rows;
  }

  /** Says where each row of a matrix begins among its elements, and then the end. */
  long[] rowSplits() {
    return LongStream.rangeClosed(0, shape[0]).map(row -> row * shape[1]).toArray();
  }

  /**
   * Compares two tensors by value, wherever their elements lie. As in {@link Arrays#equals(float[],
   * float[])}, NaN equals NaN, and 0.0 differs from -0.0. Ragged tensors must have the same rows,
   * and sparse ones the same entries in the same order.
   *
   * @param other the tensor to compare with
   * @return whether both are of one class, type and shape, and have the same elements
   */
  public final boolean contentEquals(@Nullable Tensor other) {
    return other != null
        && getClass() == other.getClass()
        && dataType == other.dataType
        && Arrays.equals(shape, other.shape)
        && hasPartsOf(other);
  }

  /** Compares the elements with those of a tensor of the same class, type and shape. */
  boolean hasPartsOf(Tensor other) {
    return Elements.equal(dataType, dense(), other.dense());
  }

  /** Compares row splits or sparse indices, which mean the same in int32 as in int64. */
  final boolean hasIndicesOf(Tensor other) {
    List<DataType> widths = List.of(INT32, INT64);
    boolean areIntegers = widths.contains(dataType) && widths.contains(other.dataType);
    return areIntegers
        ? Arrays.equals(shape, other.shape) && Arrays.equals(toLongArray(), other.toLongArray())
        : contentEquals(other);
  }

  final Object dense() {
    if (data == null) {
      throw GatewayException.invalid(
          "This is a "
              + getClass().getSimpleName()
              + ". Read it with toList(), or cast it and read its parts.");
    }
    return data instanceof ByteBuffer buffer
        ? DirectBuffers.toArray(dataType, buffer, count() * dataType.width())
        : data;
  }

  final boolean liesIn(Object memory) {
    return data == memory;
  }

  private Object require(String method, DataType... types) {
    Object own = dense();
    if (Arrays.asList(types).contains(dataType)) {
      return own;
    }
    String array = dataType.storage.getSimpleName().replace("[]", "");
    String cure =
        switch (dataType) {
          case STRING -> "toStringArray() or toByteArrays()";
          case FLOAT16, BFLOAT16 -> "toFloatArray()";
          default -> "to" + Character.toUpperCase(array.charAt(0)) + array.substring(1) + "Array()";
        };
    if (method.endsWith("Rows")) {
      cure = cure.replaceAll("Short|Byte", "Int").replaceFirst("Array.*", "Rows()");
    }
    throw GatewayException.invalid(
        method + "() cannot read a tensor of " + dataType.label() + ". Use " + cure + ".");
  }

  final int count() {
    return (int) Elements.product(shape, shape.length);
  }

  /** Returns this tensor, once it has been found dense, as a part of another must be. */
  final Tensor asPart() {
    if (data == null) {
      throw GatewayException.invalid("The parts of a ragged or sparse tensor must be dense.");
    }
    return this;
  }

  final void writePart(Packet packet) {
    packet.part(dataType, shape, data);
  }

  void write(Packet packet) {
    packet.begin(Packet.ROWS, 1);
    writePart(packet);
  }

  @Override
  public final String toString() {
    return getClass().getSimpleName()
        + "("
        + dataType.label()
        + " "
        + TensorSpec.shapeText(shape)
        + ")";
  }
}
