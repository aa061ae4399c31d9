package org.tensorflow;

import java.util.function.Consumer;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.ndarray.Shaped;
import org.tensorflow.ndarray.buffer.ByteDataBuffer;
import org.tensorflow.proto.DataType;
import org.tensorflow.types.family.TType;

/**
 * Stores dense values on the Java heap. Cast it to its type, such as {@code TFloat32}, to read it.
 *
 * <p>Every factory copies what it is given. A tensor has no lock: any number of threads may read or
 * feed it, so long as none writes to it.
 */
public interface Tensor extends Shaped, AutoCloseable {
  /**
   * {@return a tensor of zeros}
   *
   * @param <T> the tensor's type
   * @param type an interface of {@code org.tensorflow.types}, other than {@code TString}
   * @param shape the size of every dimension, none of them unknown
   */
  static <T extends TType> T of(Class<T> type, Shape shape) {
    return of(type, shape, -1);
  }

  /**
   * {@return a tensor of zeros, or of empty strings} It takes no more memory than its shape needs.
   *
   * @param <T> the tensor's type
   * @param type an interface of {@code org.tensorflow.types}
   * @param shape the size of every dimension, none of them unknown
   * @param size at least the bytes that the shape needs, or -1 for just those; strings take any
   *     size that is not negative
   */
  static <T extends TType> T of(Class<T> type, Shape shape, long size) {
    ElementType elements = ElementType.of(type);
    return type.cast(elements.view(RawTensor.allocate(elements, shape, size)));
  }

  /**
   * {@return a tensor that starts as zeros, and is then filled in place}
   *
   * @param <T> the tensor's type
   * @param type an interface of {@code org.tensorflow.types}, other than {@code TString}
   * @param shape the size of every dimension, none of them unknown
   * @param initializer what fills it, called once on this thread
   */
  static <T extends TType> T of(Class<T> type, Shape shape, Consumer<T> initializer) {
    return of(type, shape, -1, initializer);
  }

  /**
   * {@return a tensor that starts as zeros or empty strings, and is then filled in place}
   *
   * @param <T> the tensor's type
   * @param type an interface of {@code org.tensorflow.types}
   * @param shape the size of every dimension, none of them unknown
   * @param size at least the bytes that the shape needs, or -1 for just those; strings take any
   *     size that is not negative
   * @param initializer what fills it, called once on this thread
   */
  static <T extends TType> T of(Class<T> type, Shape shape, long size, Consumer<T> initializer) {
    T tensor = of(type, shape, size);
    initializer.accept(tensor);
    return tensor;
  }

  /**
   * {@return a tensor whose elements are copied from their bytes}
   *
   * @param <T> the tensor's type
   * @param type an interface of {@code org.tensorflow.types}, other than {@code TString}
   * @param shape the size of every dimension, none of them unknown
   * @param rawData the elements in row-major order and the machine's byte order; bytes beyond the
   *     shape are ignored
   */
  static <T extends TType> T of(Class<T> type, Shape shape, ByteDataBuffer rawData) {
    T tensor = of(type, shape, rawData.size());
    byte[] bytes = new byte[Math.toIntExact(tensor.numBytes())];
    ByteDataBuffer target = tensor.asRawTensor().data();
    rawData.read(bytes);
    target.write(bytes);
    return tensor;
  }

  /** {@return the type of the elements, as a graph's protobuf messages name it} */
  DataType dataType();

  /** {@return the bytes that the elements take, where a string counts as 24 whatever its length} */
  long numBytes();

  /** {@return the size of each dimension, none of which is unknown} */
  @Override
  Shape shape();

  /** {@return the same elements without their type, and not a copy} Closing either closes both. */
  RawTensor asRawTensor();

  /** {@return false, since a sparse tensor is fed and fetched here as its dense parts} */
  default boolean isSparse() {
    return false;
  }

  /** Bars it from being fed. Closing is optional: the garbage collector frees the memory. */
  @Override
  void close();
}
