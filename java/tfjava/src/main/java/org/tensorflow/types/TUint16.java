package org.tensorflow.types;

import java.util.function.Consumer;
import org.tensorflow.Tensor;
import org.tensorflow.ndarray.NdArray;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.ndarray.ShortNdArray;
import org.tensorflow.ndarray.buffer.DataBuffers;
import org.tensorflow.ndarray.buffer.ShortDataBuffer;
import org.tensorflow.types.family.TIntegral;

/** Stores a tensor of unsigned 16-bit integers, each as the bits of a {@code short}. */
public interface TUint16 extends ShortNdArray, TIntegral {
  /**
   * {@return a tensor with no dimensions}
   *
   * @param value its one element, where -1 stands for 65535
   */
  static TUint16 scalarOf(short value) {
    return tensorOf(Shape.scalar(), tensor -> tensor.setShort(value));
  }

  /**
   * {@return a tensor with one dimension}
   *
   * @param values the elements to copy, where -1 stands for 65535
   */
  static TUint16 vectorOf(short... values) {
    return tensorOf(Vectors.shapeOf(values), DataBuffers.of(values, true, false));
  }

  /**
   * {@return a copy of an array, in the same shape}
   *
   * @param source the elements, whose later changes the tensor does not see
   */
  static TUint16 tensorOf(NdArray<Short> source) {
    return tensorOf(source.shape(), source::copyTo);
  }

  /**
   * {@return a tensor of zeros}
   *
   * @param shape the size of every dimension, none of them unknown
   */
  static TUint16 tensorOf(Shape shape) {
    return Tensor.of(TUint16.class, shape);
  }

  /**
   * {@return a tensor that is filled from a flat buffer}
   *
   * @param shape the size of every dimension, none of them unknown
   * @param data the elements to copy, in row-major order
   */
  static TUint16 tensorOf(Shape shape, ShortDataBuffer data) {
    return tensorOf(shape, tensor -> tensor.copyFrom(data));
  }

  /**
   * {@return a tensor that starts as zeros, and is then filled in place}
   *
   * @param shape the size of every dimension, none of them unknown
   * @param initializer what fills it, called once on this thread
   */
  static TUint16 tensorOf(Shape shape, Consumer<TUint16> initializer) {
    return Tensor.of(TUint16.class, shape, initializer);
  }
}
