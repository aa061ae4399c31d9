package org.tensorflow.types;

import java.util.function.Consumer;
import org.tensorflow.Tensor;
import org.tensorflow.ndarray.LongNdArray;
import org.tensorflow.ndarray.NdArray;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.ndarray.buffer.DataBuffers;
import org.tensorflow.ndarray.buffer.LongDataBuffer;
import org.tensorflow.types.family.TIntegral;

/** Stores a tensor of signed 64-bit integers. */
public interface TInt64 extends LongNdArray, TIntegral {
  /**
   * {@return a tensor with no dimensions}
   *
   * @param value its one element
   */
  static TInt64 scalarOf(long value) {
    return tensorOf(Shape.scalar(), tensor -> tensor.setLong(value));
  }

  /**
   * {@return a tensor with one dimension}
   *
   * @param values the elements to copy
   */
  static TInt64 vectorOf(long... values) {
    return tensorOf(Vectors.shapeOf(values), DataBuffers.of(values, true, false));
  }

  /**
   * {@return a copy of an array, in the same shape}
   *
   * @param source the elements, whose later changes the tensor does not see
   */
  static TInt64 tensorOf(NdArray<Long> source) {
    return tensorOf(source.shape(), source::copyTo);
  }

  /**
   * {@return a tensor of zeros}
   *
   * @param shape the size of every dimension, none of them unknown
   */
  static TInt64 tensorOf(Shape shape) {
    return Tensor.of(TInt64.class, shape);
  }

  /**
   * {@return a tensor that is filled from a flat buffer}
   *
   * @param shape the size of every dimension, none of them unknown
   * @param data the elements to copy, in row-major order
   */
  static TInt64 tensorOf(Shape shape, LongDataBuffer data) {
    return tensorOf(shape, tensor -> tensor.copyFrom(data));
  }

  /**
   * {@return a tensor that starts as zeros, and is then filled in place}
   *
   * @param shape the size of every dimension, none of them unknown
   * @param initializer what fills it, called once on this thread
   */
  static TInt64 tensorOf(Shape shape, Consumer<TInt64> initializer) {
    return Tensor.of(TInt64.class, shape, initializer);
  }
}
