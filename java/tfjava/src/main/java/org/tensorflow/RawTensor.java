package org.tensorflow;

import java.lang.reflect.Array;
import org.tensorflow.ndarray.FloatNdArray;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.ndarray.buffer.ByteDataBuffer;
import org.tensorflow.ndarray.buffer.DataBuffers;
import org.tensorflow.proto.DataType;
import org.tensorflow.types.family.TType;
import savedmodel.gateway.tfjava.Classpath;

/**
 * Stores a tensor's elements in a Java array, without a type to read them by. A typed tensor is a
 * view of one, so a change through either is seen by both. It has no lock.
 */
public final class RawTensor implements Tensor {
  private static final int MOST_ELEMENTS = Integer.MAX_VALUE - 8;

  final ElementType type;

  /**
   * These are the elements in row-major order, in the kind of array that the core takes and gives.
   */
  final Object array;

  private final Shape shape;
  private boolean closed;

  private RawTensor(ElementType type, Shape shape, Object array) {
    this.type = type;
    this.shape = shape;
    this.array = array;
  }

  /**
   * Makes a tensor of zeros or empty strings. {@code size} is the bytes that the caller has
   * allowed, or negative for as many as it takes.
   */
  static RawTensor allocate(ElementType type, Shape shape, long size) {
    Classpath.check();
    int count = count(shape);
    if (size < 0 && type == ElementType.STRING) {
      throw new IllegalArgumentException(
          "A shape alone does not size a tensor of strings. Use TString.tensorOf.");
    }
    long needed = (long) count * type.bytes;
    if (size >= 0 && size < needed && type != ElementType.STRING) {
      throw new IllegalArgumentException(
          String.format(
              "A %s of shape %s takes %d bytes, but was given %d.",
              type.face.getSimpleName(), shape, needed, size));
    }
    return new RawTensor(type, shape, type.newArray(count));
  }

  private static int count(Shape shape) {
    boolean known = !shape.isUnknown();
    double count = 1; // A double cannot overflow, and is exact far beyond the limit.
    for (int axis = 0; axis < shape.numDimensions(); axis++) {
      known &= shape.get(axis) >= 0;
      count *= (double) shape.get(axis);
    }
    if (!known) {
      throw new IllegalArgumentException(
          "A tensor cannot have the shape " + shape + ". Give the size of every dimension.");
    }
    if (count > MOST_ELEMENTS) {
      throw new IllegalArgumentException(
          "A tensor of shape " + shape + " has more elements than an array. Use smaller batches.");
    }
    return (int) count;
  }

  static TType fromCore(savedmodel.gateway.Tensor tensor) {
    ElementType type = ElementType.of(tensor.dataType());
    return type.view(new RawTensor(type, Shape.of(tensor.shape()), type.arrayOf(tensor)));
  }

  savedmodel.gateway.Tensor toCore() {
    if (closed) {
      throw new IllegalStateException(
          "The " + this + " is closed. Close a tensor, or its Result, only after its last use.");
    }
    return shape.isScalar()
        ? savedmodel.gateway.Tensor.scalar(onlyValue())
        : savedmodel.gateway.Tensor.of(type.core, array, shape.asArray());
  }

  /** Boxes a scalar's value, from which the core makes a scalar of the graph's type. */
  private Object onlyValue() {
    return switch (type) {
      case HALF, BFLOAT16 -> ((FloatNdArray) type.view(this)).getFloat();
      case UINT8 -> Byte.toUnsignedInt(Array.getByte(array, 0));
      case UINT16 -> Short.toUnsignedInt(Array.getShort(array, 0));
      default -> Array.get(array, 0);
    };
  }

  /**
   * {@return the elements' bytes, in the machine's order} Writing to them changes the tensor.
   *
   * @throws UnsupportedOperationException for strings, which are not one block of bytes
   */
  public ByteDataBuffer data() {
    if (type == ElementType.STRING) {
      throw new UnsupportedOperationException(
          "A tensor of strings has no raw data. Read it with TString.asBytes().");
    }
    return array instanceof byte[] bytes
        ? DataBuffers.of(bytes, false, false)
        : new RawBytes(this, 0, numBytes());
  }

  @Override
  public DataType dataType() {
    return DataType.valueOf("DT_" + type.name());
  }

  @Override
  public long numBytes() {
    return (long) Array.getLength(array) * type.bytes;
  }

  @Override
  public Shape shape() {
    return shape;
  }

  @Override
  public RawTensor asRawTensor() {
    return this;
  }

  @Override
  public void close() {
    closed = true;
  }

  /** {@return the type and the shape, without the elements} */
  @Override
  public String toString() {
    return dataType() + " tensor with shape " + shape;
  }
}
